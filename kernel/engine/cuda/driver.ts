// Finds and opens the GPU, and says how to mend it when that fails.
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { candidates, loadFirst } from '../libraries.js'
import { addon } from '../native.js'
import type { DeviceInfo } from '../work.js'

const LEAST_DRIVER = 13000
const LEAST_CAPABILITY = 75
const FIRST_WITH_CLUSTERS = 90
const ON_CPU = 'To work without the GPU, set WARPBOOK_DEVICE=cpu.'

/** From CUdevice_attribute in cuda.h. */
const ATTRIBUTES = { multiprocessors: 16, memoryKilohertz: 36, busBits: 37, major: 75, minor: 76 }

/** What a kernel's source and launch shape may depend on. */
export interface Target {
  /** 90 for sm_90. */
  readonly capability: number
  readonly multiprocessors: number
}

export const hasClusters = (target: Target): boolean => target.capability >= FIRST_WITH_CLUSTERS

export const cudaToolkits = (): string[] =>
  [process.env.CUDA_HOME, process.env.CUDA_PATH, '/usr/local/cuda'].filter((path) => path !== undefined)

/** Where CUDA's own libraries may be: NVIDIA's wheels, a conda environment, a toolkit, or the loader's path. */
export function cudaLibrary(file: string): string[] {
  const folders = cudaToolkits().map((toolkit) => join(toolkit, 'lib64'))
  return candidates(file, 'nvidia/cu13/lib', folders)
}

const hasDeviceFile = (): boolean => existsSync('/dev') && readdirSync('/dev').some((name) => /^nvidia\d+$/.test(name))

function countGpus(): number {
  const native = addon()
  const version = loadFirst(
    candidates('libcuda.so.1', ''),
    native.cudaLoad,
    `Cannot load NVIDIA's driver library. Install driver 580 or later; in a container, pass the GPU in. ${ON_CPU}`,
  )
  let count = 0
  try {
    count = native.cudaCountDevices()
  } catch (error) {
    const { message } = error as Error
    if (!/^CUDA_ERROR_(NO_DEVICE|STUB_LIBRARY)/.test(message))
      throw new Error(
        `CUDA did not start (${message}). See whether nvidia-smi works; a new driver needs a reboot. ${ON_CPU}`,
      )
  }
  if (count > 0 && version < LEAST_DRIVER) {
    const runs = `${Math.floor(version / 1000)}.${(version % 1000) / 10}`
    throw new Error(
      `NVIDIA's driver runs CUDA ${runs}, and Warpbook needs 13.0: install driver 580 or later. ${ON_CPU}`,
    )
  }
  return count
}

export function hasDriver(): boolean {
  try {
    loadFirst(candidates('libcuda.so.1', ''), addon().openLibrary, '')
    return true
  } catch {
    return false
  }
}

/** False if there is no GPU or all are hidden. A GPU that is there but cannot be used is an error. */
export const hasUsableGpu = (): boolean => (hasDeviceFile() || hasDriver()) && countGpus() > 0

export function openGpu(ordinal: number): { info: DeviceInfo; target: Target } {
  const native = addon()
  const count = countGpus()
  if (ordinal >= count) {
    const visible = process.env.CUDA_VISIBLE_DEVICES
    const cause = visible === undefined ? 'See whether nvidia-smi lists it.' : `CUDA_VISIBLE_DEVICES is '${visible}'.`
    throw new Error(
      `There is no cuda:${ordinal}: the driver sees ${count} GPU${count === 1 ? '' : 's'}. ${cause} ${ON_CPU}`,
    )
  }
  const name = native.cudaOpen(ordinal)
  const read = (attribute: keyof typeof ATTRIBUTES): number => native.cudaAttribute(ATTRIBUTES[attribute])
  const target = { capability: 10 * read('major') + read('minor'), multiprocessors: read('multiprocessors') }
  if (target.capability < LEAST_CAPABILITY)
    throw new Error(`${name} is sm_${target.capability}, and CUDA 13 needs sm_${LEAST_CAPABILITY} or later. ${ON_CPU}`)
  const info = {
    device: `cuda:${ordinal}`,
    name,
    totalMemory: native.cudaMemory().total,
    processors: target.multiprocessors,
    architecture: `sm_${target.capability}`,
    // The memory moves data on both edges of its clock.
    peakBandwidth: (2 * 1000 * read('memoryKilohertz') * read('busBits')) / 8,
  }
  return { info, target }
}
