// The GPU's kernels under compute-sanitizer.
import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { cudaToolkits, hasUsableGpu } from '../../../kernel/engine/cuda/driver.js'
import { finished } from '../../cli/command.js'
import { argumentsFor } from '../../engine/script.js'
import { FAMILIES } from './every-kernel.js'

const PROGRAM = new URL('every-kernel.js', import.meta.url).pathname
/** Without a gap between blocks, an overrun could land in the next one. */
const TOOLS = { memcheck: ['--padding', '256'], racecheck: [], initcheck: [] }

const sanitizer = ['', ...cudaToolkits().map((toolkit) => join(toolkit, 'bin'))]
  .map((folder) => join(folder, 'compute-sanitizer'))
  .find((path) => spawnSync(path, ['--version']).status === 0)
const exact = { ...process.env, WARPBOOK_EXACT_MEMORY: '1' }

function under(tool, args, env = exact) {
  const options = ['--tool', tool, ...TOOLS[tool], '--error-exitcode', '1', '--print-limit', '5']
  return finished(sanitizer, [...options, '--show-backtrace', 'device', process.execPath, ...args], { env })
}

const launching = (body, input) => `
  const kernel = wb.cudaKernel({
    name: 'planted',
    source: '__global__ void planted(float* out, const float* x) { const int i = threadIdx.x; ${body} }',
    launch: () => ({ shape: [64], grid: 1, block: 64 }),
  })
  wb.eval(kernel(${input}))
  wb.synchronize()`

const UNWRITTEN_AFTER_REUSE = `
  const { defaultDevice } = await import('${new URL('../../../dist/engine/devices.js', import.meta.url)}')
  const { Variable } = await import('${new URL('../../../dist/tensor/variable.js', import.meta.url)}')
  ;(() => wb.rand([64]).data())()
  wb.memory()
  const unwritten = new wb.Tensor(new Variable(defaultDevice().upload('float32', 64, () => {}), [64]))`

describe.runIf(sanitizer && process.env.WARPBOOK_DEVICE !== 'cpu' && hasUsableGpu())('compute-sanitizer', () => {
  // This fills the disk cache, on all cores and once for the three tools.
  beforeAll(async () => {
    const runs = Object.keys(FAMILIES).map((family) => finished(process.execPath, [PROGRAM, family], { env: exact }))
    for (const { status, output } of await Promise.all(runs)) expect(status, output).toBe(0)
  })

  test.concurrent.for(Object.keys(TOOLS))('%s finds nothing in any kernel', async (tool, { expect }) => {
    const { status, output } = await under(tool, [PROGRAM])
    console.log(`${tool}\n${output}`)
    expect(output).toMatch(/SUMMARY: 0 (errors|hazards)/)
    expect(status).toBe(0)
  })

  test.concurrent.for(Object.keys(TOOLS))('%s finds nothing in the interpreter', async (tool, { expect }) => {
    const { status, output } = await under(tool, [PROGRAM], { ...exact, WARPBOOK_GPU_KERNELS: 'interpreted' })
    expect(output).toMatch(/SUMMARY: 0 (errors|hazards)/)
    expect(status).toBe(0)
  })

  // Each free waits for the GPU, so only here do launches queue up and replay as they do for users.
  test.concurrent('memcheck finds nothing in training with the usual allocator', async ({ expect }) => {
    const { status, output } = await under('memcheck', [PROGRAM, 'training'], process.env)
    expect(status, output).toBe(0)
  })

  test.concurrent.for([
    {
      tool: 'memcheck',
      fault: 'a read of one element past a small tensor',
      script: launching('out[i] = x[i];', 'wb.rand([63])'),
      report: /Invalid __global__ read of size 4/,
    },
    {
      tool: 'racecheck',
      fault: 'a missing barrier',
      script: launching('__shared__ float all[64]; all[i] = x[i]; out[i] = all[63 - i];', 'wb.rand([64])'),
      report: /Race reported between/,
    },
    {
      tool: 'initcheck',
      fault: 'a read of a block that only an earlier tensor wrote',
      script: UNWRITTEN_AFTER_REUSE + launching('out[i] = x[i];', 'unwritten'),
      report: /Uninitialized __global__ memory read of size 4/,
    },
  ])('$tool finds $fault', async ({ tool, script, report }, { expect }) => {
    expect((await under(tool, argumentsFor(script))).output).toMatch(report)
  })
})
