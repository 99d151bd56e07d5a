// The addon under AddressSanitizer. Its build is kept in build/asan.
import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { delimiter, join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { venv } from '../../../kernel/setup/python.js'
import { finished } from '../../cli/command.js'
import { argumentsFor } from '../../engine/script.js'
import { root } from '../../kernel/client.js'
import { FAMILIES } from './every-kernel.js'

const SUITES = ['oracle', 'cpu', 'tensor', 'engine/bulk', 'engine/reductions', 'faults/arguments', 'faults/random']
const CMAKE_JS = join(root, 'node_modules/.bin/cmake-js')
const BUILD_MILLISECONDS = 1_200_000

function checked(args, env = {}) {
  const library = execFileSync(process.env.CXX ?? 'c++', ['-print-file-name=libasan.so'], { encoding: 'utf8' })
  const settings = {
    LD_PRELOAD: library.trim(),
    // Node frees little at exit, and tests ask for more memory than there is.
    ASAN_OPTIONS: 'detect_leaks=0:allocator_may_return_null=1',
    NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, 'load-checked-addon.cjs'))}`,
    WARPBOOK_DEVICE: 'cpu',
    WARPBOOK_EXACT_MEMORY: '1',
  }
  return finished(process.execPath, args, { cwd: root, env: { ...process.env, ...settings, ...env } })
}

// The offline archive cannot build the addon.
describe.runIf(existsSync(CMAKE_JS))('AddressSanitizer', () => {
  beforeAll(async () => {
    const options = ['--out', 'build/asan', '--parallel', `${availableParallelism()}`]
    const { status, output } = await finished(
      CMAKE_JS,
      ['compile', ...options, '--CDCMAKE_CXX_FLAGS_RELEASE=-fsanitize=address -g1'],
      { cwd: root, env: { ...process.env, PATH: [process.env.PATH, join(venv, 'bin')].join(delimiter) } },
    )
    expect(status, output).toBe(0)
  }, BUILD_MILLISECONDS)

  test('finds a loop that runs past its block', async () => {
    const script = `
      const { variableOf } = await import('${new URL('../../../dist/tensor/tensor.js', import.meta.url)}')
      const [long, short] = [300_000, 299_000].map((size) => wb.tensor(new Float32Array(size)))
      variableOf('', long).node.storage = variableOf('', short).node.storage
      long.sum().item()`
    expect((await checked(argumentsFor(script))).output).toMatch(/heap-buffer-overflow.*\nREAD.*\n +#0 .*native\/cpu\//)
  })

  test.each(['', 'avx2', 'portable'])("finds nothing in any kernel, with the instructions '%s'", async (set) => {
    const families = Object.keys(FAMILIES).filter((name) => name !== 'user CUDA')
    const program = join(import.meta.dirname, 'every-kernel.js')
    const { status, output } = await checked([program, ...families], { WARPBOOK_CPU_INSTRUCTIONS: set })
    expect(status, output).toBe(0)
  })

  test.each(SUITES)('finds nothing in test/%s', async (suite) => {
    const { status, output } = await checked([
      'node_modules/vitest/vitest.mjs',
      'run',
      '--project=core',
      `test/${suite}`,
    ])
    expect(status, output).toBe(0)
  })
})
