import { expect, test } from 'vitest'
import { resultOf } from './script.js'

const REPORT =
  'console.log(JSON.stringify({ resident: process.resourceUsage().maxRSS / 1024, peak: wb.memory().peak / MiB }))'

const LOOPS = {
  'reads each': 'for (let i = 0; i < 1280; i++) wb.full([2 * MiB], i).add(1).slice(0).item()',
  'evaluates each': 'for (let i = 0; i < 160; i++) wb.eval(wb.full([16 * MiB], i))',
  'reads none': 'for (let i = 0; i < 2560; i++) wb.full([MiB], i).add(1); wb.synchronize()',
  'uploads each':
    'const data = new Float32Array(2 * MiB); for (let i = 0; i < 640; i++) wb.tensor(data).add(i); wb.synchronize()',
  'feeds each to the next':
    'let x = wb.zeros([2 * MiB]); for (let i = 0; i < 1280; i++) { x = x.add(1); x.max().item() }',
}

test.each(Object.keys(LOOPS))('a synchronous loop that makes 10 GiB and %s stays under 600 MiB', (loop) => {
  expect(resultOf(`${LOOPS[loop]}\n${REPORT}`, { WARPBOOK_DEVICE: 'cpu' }).resident).toBeLessThan(600)
})

test.each(Object.keys(LOOPS))('a loop that makes 10 GiB and %s fits a limit of 256 MiB', (loop) => {
  expect(resultOf(`${LOOPS[loop]}\n${REPORT}`, { WARPBOOK_MEMORY_LIMIT: '256MiB' }).peak).toBeLessThanOrEqual(256)
})

test('a kept loss holds one number, not its step', () => {
  const grown = resultOf(`
    const w = wb.randn([256, 256], { requiresGrad: true })
    const losses = []
    let total = wb.zeros([])
    function train(steps) {
      for (let step = 0; step < steps; step++) {
        const loss = wb.crossEntropy(wb.randn([256, 256]).matmul(w), wb.randint(0, 256, [256]))
        loss.backward()
        w.assign(w.sub(w.grad.mul(0.1)))
        w.zeroGrad()
        losses.push(loss)
        total = total.add(loss.detach())
      }
      return wb.memory().live
    }
    const early = train(10)
    console.log((train(200) - early) / 200)`)
  expect(grown).toBeLessThanOrEqual(512)
})

test.each([
  // Each result is a sixteenth of the table, so it is stored in place of a recipe that would pin the table.
  ['results that it has dropped', 'x = table.add(x).max(0)', 100],
  ['the terms of a running sum', 'x = x.add(table.slice(0).cumsum(0))', 100 * 2 ** 18],
  ['gradients that nobody reads', 'w.zeroGrad(); w.mul(i).sum().backward(); x = w.grad', 99],
])('a long unread loop does not hold %s', (_, step, last) => {
  const script = `
    const table = wb.ones([16, MiB / 4]); wb.eval(table)
    const w = wb.ones([MiB / 4], { requiresGrad: true })
    let x = wb.zeros([MiB / 4])
    for (let i = 0; i < 100; i++) { ${step} }
    console.log(x.max().item())`
  expect(resultOf(script, { WARPBOOK_MEMORY_LIMIT: '32MiB' })).toBe(last)
})

test('running out of memory is an error that loses nothing', () => {
  const { message, kept, next } = resultOf(
    `const kept = wb.ones([10 * MiB]); wb.eval(kept)
    let message
    try { wb.eval(kept.add(1)) } catch (error) { message = error.message }
    console.log(JSON.stringify({ message, kept: kept.sum().item(), next: wb.ones([4 * MiB]).cumsum(0).max().item() }))`,
    { WARPBOOK_MEMORY_LIMIT: '75MiB' },
  )
  expect(message).toMatch(/out of memory on .*asked for 40 MiB, with 35 MiB free/)
  expect([kept, next]).toEqual([10 * 2 ** 20, 4 * 2 ** 20])
})

test('a loss and its gradient need only the input, the gradient and a few values a row', () => {
  const peak = resultOf(`
    const x = wb.randn([2048, 4096], { requiresGrad: true })
    const loss = wb.crossEntropy(x, wb.randint(0, 4096, [2048]))
    loss.backward()
    loss.item()
    console.log(wb.memory().peak / MiB)`)
  expect(peak).toBeLessThan(64.1)
})

test.each([64, 128])('one major sweep does not lead to the next in a loop over results of %i MiB', (size) => {
  const majors = resultOf(
    `const { GCProfiler } = await import('node:v8')
    const x = wb.ones([${size / 4} * MiB], { requiresGrad: true })
    function step() {
      x.zeroGrad()
      const loss = x.square().sum()
      loss.backward()
      wb.eval(loss, x.grad)
    }
    for (let i = 0; i < 4; i++) step()
    const profiler = new GCProfiler()
    profiler.start()
    for (let i = 0; i < 20; i++) step()
    console.log(profiler.stop().statistics.filter(({ gcType }) => gcType === 'MarkSweepCompact').length)`,
    { WARPBOOK_DEVICE: 'cpu' },
  )
  expect(majors).toBeLessThanOrEqual(2)
})
