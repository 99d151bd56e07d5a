import { readdirSync, readFileSync, statSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { dirname, isAbsolute, join } from 'node:path'
import { stopIfAsked } from '../interrupt.js'
import { loadFirst, packageRoot } from '../libraries.js'
import { addon } from '../native.js'
import { digestOf, readCached, writeCached } from './disk-cache.js'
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

/** Compiles side by side, and gives each source's machine code. It needs no GPU. */
export function compile(sources: readonly string[], capability: number): Buffer[] {
  if (sources.length === 0) return []
  loadNvrtc()
  const { names, headers } = currentToolchain()
  const options = [...OPTIONS, `--gpu-architecture=sm_${capability}`]
  const threads = availableParallelism()
  const cubins: Buffer[] = []
  while (cubins.length < sources.length) {
    stopIfAsked()
    const batch = sources.slice(cubins.length, cubins.length + threads)
    for (const { cubin, log } of addon().nvrtcCompile(batch, names, headers, options)) {
      if (!cubin) throw new CompileError(log.trim())
      cubins.push(cubin)
    }
  }
  return cubins
}

export function compileCached(sources: readonly string[], capability: number): Buffer[] {
  const keys = sources.map((source) => digestOf(currentToolchain().digest, String(capability), source).toString('hex'))
  const cubins = keys.map(readCached)
  const missing = sources.flatMap((_, i) => (cubins[i] ? [] : [i]))
  const compiled = compile(
    missing.map((i) => sources[i]),
    capability,
  )
  for (const [order, i] of missing.entries()) {
    cubins[i] = compiled[order]
    writeCached(keys[i], compiled[order])
  }
  return cubins as Buffer[]
}
