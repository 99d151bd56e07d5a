// Builds stub-driver.c. Any other function that the addon binds succeeds and does nothing.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { root } from '../kernel/client.js'

const BINDINGS = ['native/driver.h', 'native/nvrtc.cc'].map((path) => join(root, path))
const DRIVER = 'libcuda.so.1'

/** The offline archive has no C++ sources, and its host may have no compiler. */
export const canBuildStub = existsSync(BINDINGS[0]) && spawnSync('cc', ['--version']).status === 0

/** Gives the environment in which a process finds it, and the real libraries named in STUB_MISSING are hidden. */
export function buildStubDriver(folder, { withNvrtc = true } = {}) {
  const source = readFileSync(new URL('stub-driver.c', import.meta.url), 'utf8')
  const wanted = BINDINGS.flatMap((path) =>
    readFileSync(path, 'utf8').match(/(?<=X\()cu\w+|(?<=bind\(\w+, ")nvrtc\w+/g),
  )
  const idle = wanted.filter((name) => !source.includes(` ${name}(`)).map((name) => `int ${name}() { return 0; }`)
  mkdirSync(folder, { recursive: true })
  const input = [source, ...idle].join('\n')
  execFileSync('cc', ['-shared', '-fPIC', '-x', 'c', '-', '-o', join(folder, DRIVER), '-ldl'], { input })
  if (withNvrtc)
    for (const name of ['libnvrtc.so.13', 'libnvrtc-builtins.so.13.0']) symlinkSync(DRIVER, join(folder, name))
  return {
    WARPBOOK_LIBRARY_PATH: folder,
    WARPBOOK_CACHE_DIR: join(folder, 'cache'),
    LD_PRELOAD: join(folder, DRIVER),
    // The real one would need a real driver.
    STUB_MISSING: 'libcublasLt.so.13',
    WARPBOOK_GPU_KERNELS: 'compiled',
    CUDA_VISIBLE_DEVICES: undefined,
  }
}
