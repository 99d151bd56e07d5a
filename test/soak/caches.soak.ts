// A synchronous loop that never repeats itself must not grow, although the event loop never turns to run a finalizer.
import { readdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { buildStubDriver, canBuildStub } from '../cli/stub-driver.js'
import { startScript } from '../engine/script.js'
import { scratchFolder } from '../io/scratch.js'

const inScratch = scratchFolder()

/** From a log with + for each thing made and - for each destroyed. */
function censusOf(log) {
  let [made, alive, most] = [0, 0, 0]
  for (const change of readFileSync(log, 'utf8')) {
    made += Number(change === '+')
    alive += change === '+' ? 1 : -1
    most = Math.max(most, alive)
  }
  return { made, most }
}

test('100,000 different shapes keep host memory flat', async () => {
  const resident = await startScript(`
    const resident = []
    for (let rows = 1; rows <= 400; rows++) {
      for (let columns = 1; columns <= 250; columns++) {
        const total = wb.ones([rows, 2]).matmul(wb.ones([2, columns])).sum().item()
        if (total !== 2 * rows * columns) throw new Error(\`\${rows} by \${columns} gave \${total}\`)
      }
      resident.push(process.memoryUsage.rss() / MiB)
    }
    console.log(JSON.stringify(resident))`).result()
  const peaks = [0, 100, 200, 300].map((from) => Math.round(Math.max(...resident.slice(from, from + 100))))
  console.log(`MiB resident: ${peaks.join(' ')}`)
  expect(peaks[3]).toBeLessThan(peaks[1] + 64)
})

test.runIf(canBuildStub)('40,000 different kernels fill neither the GPU nor the disk', async () => {
  const script = `
    const x = wb.tensor([1, 2, 3])
    for (let i = 0; i < 40_000; i++) wb.eval(wb.cudaKernel({ inputs: ['a'], expression: 'a + ' + i })(x))
    wb.synchronize()
    console.log(process.memoryUsage.rss() / MiB)`
  const env = { ...buildStubDriver(inScratch()), WARPBOOK_DEVICE: 'cuda', STUB_MODULE_LOG: inScratch('log') }
  const resident = await startScript(script, env).result()
  const { made, most } = censusOf(env.STUB_MODULE_LOG)
  console.log(`${most} kernels loaded at most, ${Math.round(resident)} MiB resident`)
  expect(made).toBeGreaterThanOrEqual(40_000)
  // Those of the cached plans, of as many evicted ones, and of some that were collected but not yet noticed.
  expect(most).toBeLessThan(2.5 * 4096)
  expect(readdirSync(inScratch('cache/kernels')).length).toBeLessThanOrEqual(8192 + 256)
})

test.runIf(canBuildStub)('30,000 different loops leave a bounded number of graphs', async () => {
  const script = `
    const w = wb.parameter(wb.ones([2, 2]), { requiresGrad: false })
    for (let rows = 2; rows < 30_002; rows++)
      for (let pass = 0; pass < 5; pass++) wb.eval(wb.ones([rows, 2]).matmul(w).relu().matmul(w))
    wb.synchronize()
    console.log(0)`
  const env = { ...buildStubDriver(inScratch()), WARPBOOK_DEVICE: 'cuda', STUB_GRAPH_LOG: inScratch('log') }
  await startScript(script, env).result()
  const { made, most } = censusOf(env.STUB_GRAPH_LOG)
  expect(made).toBeGreaterThan(29_000)
  expect(most).toBeLessThan(2.5 * 4096)
})
