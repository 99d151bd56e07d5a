// Chooses and opens devices. A process has the CPU and at most one GPU.
import { openCpu } from './cpu/backend.js'
import { openCuda } from './cuda/backend.js'
import { hasUsableGpu } from './cuda/driver.js'
import { Device } from './device.js'
import { onInterrupt } from './interrupt.js'

let cpu: Device | undefined
let gpu: Device | undefined
let preferred: Device | undefined

const opened: Device[] = []

export const openDevices = (): readonly Device[] => opened

/** Computes what is pending on every device, and waits for it. */
export function synchronizeDevices(): void {
  for (const device of opened) device.synchronize()
}

// The next cell must not have to compute what an interrupted one left pending.
onInterrupt(() => {
  for (const device of openDevices()) {
    device.backlog.abandon()
    device.observer = null
    device.memory.noteActivity()
  }
})

// A bad label must not go unreported just because the script ended without reading anything, and the driver must
// not be torn down under the thread that launches kernels.
function register(device: Device): Device {
  opened.push(device)
  process.once('exit', () => {
    try {
      if (device.faults.unconfirmed > 0) device.synchronize()
      else device.awaitLaunched()
    } catch (error) {
      console.error(error)
      process.exitCode ||= 1
    }
  })
  return device
}

const configuredOrdinal = (): string | undefined => /^cuda:(\d+)$/.exec(process.env.WARPBOOK_DEVICE ?? '')?.[1]

export function deviceNamed(name: string): Device {
  if (name === 'cpu') {
    cpu ??= register(new Device(openCpu()))
    return cpu
  }
  const match = /^cuda(?::(\d+))?$/.exec(name)
  if (!match) throw new RangeError(`a device is 'cpu', 'cuda' or 'cuda:N', not '${String(name)}'`)
  gpu ??= register(new Device(openCuda(Number(match[1] ?? configuredOrdinal() ?? 0))))
  if (match[1] !== undefined && gpu.name !== `cuda:${Number(match[1])}`)
    throw new RangeError(`one process uses one GPU: this one has ${gpu.name}, so it cannot use ${name}`)
  return gpu
}

export function defaultDevice(): Device {
  preferred ??= deviceNamed(process.env.WARPBOOK_DEVICE || (hasUsableGpu() ? 'cuda' : 'cpu'))
  return preferred
}
