// Fills the caches of plans and of loaded kernels past the bounds that docs/limits.md gives.
import { expect, test } from 'vitest'
import { deviceNamed } from '../../kernel/engine/devices.js'
import * as wb from '../../kernel/index.js'
import { buildStubDriver, canBuildStub } from '../cli/stub-driver.js'
import { resultOf } from '../engine/script.js'
import { scratchFolder } from '../io/scratch.js'

const inScratch = scratchFolder()

/** Whether a graph of this size and depth had to be scheduled. On the CPU, where a deep one costs no compile. */
function isScheduled(size, depth = 1) {
  const before = deviceNamed('cpu').scheduled
  let x = wb.arange(size, { dtype: 'float64', device: 'cpu' })
  for (let i = 0; i < depth; i++) x = x.neg()
  expect(x.sum().item() + 0).toBe(((-1) ** depth * size * (size - 1)) / 2)
  return deviceNamed('cpu').scheduled > before
}

test.each([
  { bound: '4,096 plans', depth: 1, within: 4000, beyond: 4200 },
  { bound: '200,000 nodes', depth: 1000, within: 180, beyond: 210 },
])('plans are kept up to $bound, and then the least recently used go', ({ depth, within, beyond }) => {
  const [used, unused, first] = [2, 3, 4]
  const runAll = (from, to) => Array.from({ length: to - from }, (_, i) => isScheduled(from + i, depth))
  expect(runAll(used, within)).not.toContain(false)
  expect(isScheduled(used, depth)).toBe(false)
  expect(runAll(within, beyond)).not.toContain(false)
  expect([used, beyond - 1, unused, first].map((size) => isScheduled(size, depth))).toEqual([false, false, true, true])
})

// The stub fails the launch of a kernel that has been unloaded.
test.runIf(canBuildStub)('512 kernels stay loaded beside those that a plan uses, and the others load again', () => {
  const script = `
    const { readFileSync } = await import('node:fs')
    function modules() {
      wb.synchronize()
      const log = readFileSync(process.env.STUB_MODULE_LOG, 'utf8')
      const loads = log.replaceAll('-', '').length
      return { loads, loaded: 2 * loads - log.length }
    }
    const x = wb.tensor([1, 2, 3])
    const kernels = []
    function addKernels(count) {
      for (let i = 0; i < count; i++) {
        kernels.push(wb.cudaKernel({ inputs: ['a'], expression: 'a + ' + kernels.length }))
        wb.eval(kernels.at(-1)(x))
      }
    }
    function loadsFor(kernel) {
      const before = modules().loads
      wb.eval(kernel(x))
      return modules().loads - before
    }
    addKernels(1500)
    for (let size = 4; size < 4300; size++) {
      wb.eval(wb.arange(size).neg())
      if (size % 1000 === 0) wb.eval(kernels[0](x))
    }
    // Kernels that nothing uses are unloaded as new ones arrive, once they have been collected.
    wb.memory()
    addKernels(300)
    const { loaded } = modules()
    console.log(JSON.stringify({ loaded, loads: [0, 1499, 1].map((i) => loadsFor(kernels[i])) }))`
  const env = { ...buildStubDriver(inScratch()), WARPBOOK_DEVICE: 'cuda', STUB_MODULE_LOG: inScratch('log') }
  const { loaded, loads } = resultOf(script, env)
  expect(loaded).toBeGreaterThanOrEqual(512)
  expect(loaded).toBeLessThan(512 + 300 + 10)
  expect(loads).toEqual([0, 0, 1])
})
