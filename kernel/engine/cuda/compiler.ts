import { readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, isAbsolute, join } from 'node:path'
import { loadFirst, packageRoot } from '../libraries.js'
import { addon } from '../native.js'
import { digestOf, readCached, writeCached } from './disk-cache.js'
import { cudaLibrary } from './driver.js'

const LIBRARY = 'libnvrtc.so.13'
// No contraction: fusing a multiplication with an addition would change its result.
const OPTIONS = ['--std=c++17', '--fmad=false', '--diag-suppress=177,550,186,128']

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

/** Needs no GPU. */
export function compile(source: string, capability: number): Buffer {
  loadNvrtc()
  const { names, headers } = currentToolchain()
  const { cubin, log } = addon().nvrtcCompile(source, names, headers, [
    ...OPTIONS,
    `--gpu-architecture=sm_${capability}`,
  ])
  if (!cubin) throw new CompileError(log.trim())
  return cubin
}

export function compileCached(source: string, capability: number): Buffer {
  const key = digestOf(currentToolchain().digest, String(capability), source).toString('hex')
  const cached = readCached(key)
  if (cached) return cached
  const cubin = compile(source, capability)
  writeCached(key, cubin)
  return cubin
}
