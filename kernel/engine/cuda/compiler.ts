import { readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, isAbsolute, join } from 'node:path'
import { loadFirst, packageRoot } from '../libraries.js'
import { addon } from '../native.js'
import { digestOf } from './disk-cache.js'
import { cudaLibrary } from './driver.js'

const LIBRARY = 'libnvrtc.so.13'
// No contraction: fusing a multiplication with an addition would change its result.
// NVRTC's own cache would only keep a second copy of what ours has.
const OPTIONS = ['--std=c++17', '--fmad=false', '--minimal', '--no-cache', '--diag-suppress=177,550,186,128']

export class CompileError extends Error {
  override name = 'CompileError'
}

let version: string | undefined
let toolchain: { names: string[]; headers: string[]; digest: Buffer } | undefined

/** NVRTC opens its second library by name alone, which the loader would not find inside a wheel. */
function loadWithBuiltins(path: string): string {
  const found = addon().nvrtcLoad(path)
  if (isAbsolute(path)) addon().openLibrary(join(dirname(path), `libnvrtc-builtins.so.${found}`))
  return found
}

/** Gives its version. */
export function loadNvrtc(): string {
  version ??= loadFirst(
    cudaLibrary(LIBRARY),
    loadWithBuiltins,
    'The GPU needs NVRTC 13: run `npx warpbook install`, or set CUDA_HOME to a CUDA 13 toolkit.',
  )
  return version
}

/** Loading NVRTC takes longer than the rest of start-up, so where its file is known, that stands for its version. */
function compilerIdentity(): string {
  const [path] = cudaLibrary(LIBRARY)
  if (!isAbsolute(path)) return loadNvrtc()
  const { size, mtimeMs } = statSync(path)
  return `${path} ${size} ${mtimeMs}`
}

function currentToolchain(): NonNullable<typeof toolchain> {
  if (toolchain) return toolchain
  const folder = join(packageRoot, 'cuda')
  const names = readdirSync(folder).sort()
  const headers = names.map((name) => readFileSync(join(folder, name), 'utf8'))
  toolchain = { names, headers, digest: digestOf(compilerIdentity(), ...OPTIONS, ...headers) }
  return toolchain
}

export function headerText(name: string): string {
  const { names, headers } = currentToolchain()
  return headers[names.indexOf(name)]
}

/** Differs whenever the machine code could. */
export const cacheKeyOf = (source: string, capability: number): string =>
  digestOf(currentToolchain().digest, String(capability), source).toString('hex')

/** Gives the number of a job that runs on another thread. It needs no GPU. */
export function startCompiling(source: string, capability: number): number {
  loadNvrtc()
  const { names, headers } = currentToolchain()
  return addon().nvrtcStart(source, names, headers, [...OPTIONS, `--gpu-architecture=sm_${capability}`])
}

/** Waits for the job's machine code. */
export function finishCompiling(job: number): Buffer {
  const { cubin, log } = addon().nvrtcFinish(job)
  if (!cubin) throw new CompileError(log.trim())
  return cubin
}
