// Starting and waiting for work, and measuring it.
import { defaultDevice, openDevices, synchronizeDevices } from '../engine/devices.js'
import type { Node } from '../engine/graph.js'
import { uninterrupted } from '../engine/interrupt.js'
import type { DeviceInfo } from '../engine/work.js'
import { deviceOf, optionsOf } from './arguments.js'
import { download, downloadInChunks, type TensorData } from './host.js'
import { tagged } from './report.js'
import { requireInteger } from './shape.js'
import { type Tensor, variableOf } from './tensor.js'

/** Bytes of a device's memory. */
export interface MemoryUsage {
  /** Held by tensors that the program can still reach. */
  live: number
  /** Kept for reuse. */
  cached: number
  /** The most that has been in use at once. */
  peak: number
}

/** The time that each kind of kernel took. */
export interface Profile {
  kernels: Array<{
    name: string
    calls: number
    /** Over all calls. */
    microseconds: number
    /** The least that all calls must read and write. */
    bytes: number
    /** Of the device's peak bandwidth, from 0 to 1. */
    bandwidthShare: number
  }>
}

/** The time of one call, in microseconds. */
export interface Timing {
  median: number
  min: number
  max: number
  /** Calls in each timed batch. */
  calls: number
}

const BATCH_MILLISECONDS = 20
const BANDWIDTH_PROBE_BYTES = 2 ** 26

/** Starts computing these tensors, and keeps them in memory. It does not wait. */
export function evaluate(...tensors: Tensor[]): void {
  const nodes = tensors.map((tensor) => variableOf('eval', tensor).node)
  for (const node of nodes) node.device.faults.review(node)
  if (nodes.length === 0) for (const device of openDevices()) device.flush(nodes)
  for (let rest = nodes; rest.length > 0; ) {
    const { device } = rest[0]
    const isOwn = (node: Node): boolean => node.device === device
    const own = rest.every(isOwn) ? rest : rest.filter(isOwn)
    device.flush(own)
    rest = own === rest ? [] : rest.filter((node) => !isOwn(node))
  }
}

/**
 * Computes all pending results and waits for them. A bad label or index found on the device throws here. It also waits
 * for kernels that are still being compiled, so what is timed after it runs at full speed.
 */
export function synchronize(): void {
  synchronizeDevices()
  for (const { backend } of openDevices()) backend.awaitCompiles?.()
}

/** The `data()` of many tensors, computed together. */
export const readAll = (tensors: readonly Tensor[]): TensorData[] =>
  download(Array.from(tensors, (tensor) => variableOf('readAll', tensor)))

/** Passes a tensor's raw bytes to `consume` in order. Each chunk is valid only during its call. */
export function readBytes(tensor: Tensor, consume: (chunk: Uint8Array) => void): void {
  downloadInChunks(variableOf('readBytes', tensor), (chunk) => consume(chunk))
}

/** A device's memory use, after pending work has run and dead tensors have been collected. */
export function memory(device?: string): MemoryUsage {
  const chosen = deviceOf(device)
  chosen.flush([])
  uninterrupted(() => chosen.memory.sweepAll())
  const { live, cached, peak } = chosen.memory
  return tagged('MemoryUsage', { live, cached, peak })
}

/** The name, memory and processors of a device, by default the one that new tensors use. */
export const deviceInfo = (device?: string): DeviceInfo => ({ ...deviceOf(device).backend.info })

let hostBandwidth: number | undefined

/** A CPU does not report its bandwidth, so a copy stands in for it. */
function measureHostBandwidth(): number {
  const { backend } = deviceOf('cpu')
  const bytes = new Uint8Array(BANDWIDTH_PROBE_BYTES).fill(1)
  const address = backend.allocate(bytes.length)
  if (!address) return Number.NaN
  const microseconds = Math.min(...[1, 2, 3].map(() => backend.time(() => backend.write(address, bytes))))
  backend.free(address, bytes.length)
  return (2e6 * bytes.length) / microseconds
}

/** Runs `fn` and its pending work one kernel at a time, and lists the kernels from the slowest. */
export function profile(fn: () => unknown): Profile {
  const device = defaultDevice()
  synchronize()
  const totals = new Map<string, Profile['kernels'][number]>()
  device.observer = ({ name, bytes }, microseconds) => {
    const key = `${name} ${bytes}`
    const total = totals.get(key) ?? { name, calls: 0, microseconds: 0, bytes: 0, bandwidthShare: 0 }
    totals.set(key, total)
    total.calls++
    total.microseconds += microseconds
    total.bytes += bytes
  }
  try {
    fn()
    synchronize()
  } finally {
    device.observer = null
  }
  let peak = device.backend.info.peakBandwidth
  if (!peak) peak = hostBandwidth ??= measureHostBandwidth()
  const kernels = [...totals.values()].sort((a, b) => b.microseconds - a.microseconds)
  for (const kernel of kernels) kernel.bandwidthShare = (1e6 * kernel.bytes) / kernel.microseconds / peak
  return tagged('Profile', { kernels })
}

/** Times `fn` by the wall clock, with the work that it leaves pending, in `batches` (by default 7) after warming up. */
export function timeit(fn: () => unknown, options?: { batches?: number }): Timing {
  const batches = requireInteger('timeit', 'batches', optionsOf('timeit', options, ['batches']).batches ?? 7, 1)
  const millisecondsFor = (calls: number): number => {
    const start = performance.now()
    for (let call = 0; call < calls; call++) {
      fn()
      evaluate()
    }
    synchronize()
    return performance.now() - start
  }
  // The first two calls may each compile.
  millisecondsFor(2)
  let calls = 1
  // So may a later one, and a single slow batch must not pass for a full one.
  while (millisecondsFor(calls) < BATCH_MILLISECONDS || millisecondsFor(calls) < BATCH_MILLISECONDS) calls *= 2
  const times = Array.from({ length: batches }, () => (1000 * millisecondsFor(calls)) / calls).sort((a, b) => a - b)
  return { median: times[batches >> 1], min: times[0], max: times[batches - 1], calls }
}
