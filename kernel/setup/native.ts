// Builds the addon, and fetches whichever of its libraries this machine lacks.
import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { availableParallelism } from 'node:os'
import { delimiter, join } from 'node:path'
import { loadBlas } from '../engine/cpu/backend.js'
import { loadNvrtc } from '../engine/cuda/compiler.js'
import { cudaLibrary, hasDriver } from '../engine/cuda/driver.js'
import { loadFirst } from '../engine/libraries.js'
import { addon, addonPath } from '../engine/native.js'
import { run, succeeds } from './programs.js'
import { installWheels, venv } from './python.js'

export const isAddonBuilt = (): boolean => existsSync(addonPath)

/** CMake rebuilds only what has changed. */
export function buildAddon({ download = true } = {}): void {
  if (download && !succeeds('cmake', '--version')) installWheels(['cmake'])
  if (!isAddonBuilt()) console.error('Building the native addon, which takes a minute or two')
  const cmakeJs = createRequire(import.meta.url).resolve('cmake-js/bin/cmake-js')
  const args = [cmakeJs, 'compile', '--out', 'build/native', '--parallel', String(availableParallelism())]
  const env = { ...process.env, PATH: [process.env.PATH, join(venv, 'bin')].join(delimiter) }
  run('build the native addon; it needs a C++17 compiler and make or ninja', process.execPath, args, env)
}

function isMissing(load: () => unknown): boolean {
  try {
    load()
    return false
  } catch {
    return true
  }
}

/** The engine's loader also starts cuBLAS, which would hold memory on the GPU for as long as `warpbook lab` runs. */
const findCublas = (): void => loadFirst(cudaLibrary('libcublasLt.so.13'), addon().openLibrary, '')

/** `compiles` asks for NVRTC even with no GPU, as the tests do. */
export function fetchLibraries(compiles: boolean): void {
  const hasGpu = process.env.WARPBOOK_DEVICE !== 'cpu' && hasDriver()
  if (isMissing(loadBlas)) installWheels(['openblas'])
  if ((hasGpu || compiles) && isMissing(loadNvrtc)) installWheels(['nvrtc'])
  if (hasGpu && isMissing(findCublas)) installWheels(['cublas'])
}
