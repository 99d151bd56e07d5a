// A libcuda.so.1 that reports a version and some GPUs, and can do nothing else.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { root } from '../kernel/client.js'

const BINDINGS = join(root, 'native/driver.cc')

/** The offline archive has no C++ sources, and its host may have no compiler. */
export const canBuildStub = existsSync(BINDINGS) && spawnSync('cc', ['--version']).status === 0

const SOURCE = `
#include <stdlib.h>
#include <string.h>
static int setting(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }
int cuDriverGetVersion(int* version) { *version = setting("STUB_VERSION", 13000); return 0; }
int cuInit(unsigned flags) {
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  return visible && !*visible ? 100 : setting("STUB_INIT_STATUS", 0);
}
int cuDeviceGetCount(int* count) { *count = 2; return 0; }
int cuGetErrorName(int status, const char** name) {
  *name = status == 100 ? "CUDA_ERROR_NO_DEVICE" : status == 803 ? "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" : "CUDA_ERROR_NOT_SUPPORTED";
  return 0;
}
`

/** Builds it in `folder`, which is then a value for WARPBOOK_LIBRARY_PATH. */
export function buildStubDriver(folder) {
  const wanted = readFileSync(BINDINGS, 'utf8').match(/(?<=X\()cu\w+/g)
  const unsupported = wanted.filter((name) => !SOURCE.includes(`${name}(`))
  const input = SOURCE + unsupported.map((name) => `int ${name}() { return 801; }`).join('\n')
  mkdirSync(folder, { recursive: true })
  execFileSync('cc', ['-shared', '-fPIC', '-x', 'c', '-', '-o', join(folder, 'libcuda.so.1')], { input })
  return folder
}
