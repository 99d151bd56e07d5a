import { test } from 'vitest'
import { startScript } from '../engine/script.js'

const STEPS = 100_000
const STRETCHES = 10
const MIB = 2 ** 20
/** In bytes, as docs/limits.md says: the smallest block, and resident memory, which on the CPU includes that block. */
const KEPT_LOSS = { device: 512, host: 2560 }
/** How far resident memory wanders between collections, when nothing is kept. */
const STEADY_HOST_BYTES = 32 * MIB

/** It never calls wb.memory(), which would collect, until the last step is done. */
const training = ({ isAsync, keepsLosses, heapMegabytes }) => `
  const { defaultDevice } = await import('${new URL('../../dist/engine/devices.js', import.meta.url)}')
  const ballast = Array.from({ length: ${heapMegabytes} * 10_000 }, (_, i) => ({ i, pair: [i, i] }))
  const heap = process.memoryUsage().heapUsed
  wb.seed(1)
  const x = wb.randn([512, 16])
  const labels = x.slice(null, [0, 4]).argmax(1)
  const model = wb.nn.sequential(wb.nn.linear(16, 32), wb.nn.relu(), wb.nn.linear(32, 4))
  const adam = wb.optim.adam(model.parameters())
  const [losses, stretches] = [[], []]
  let loss
  for (let stretch = 0; stretch < ${STRETCHES}; stretch++) {
    const start = process.cpuUsage()
    for (let step = 0; step < ${STEPS / STRETCHES}; step++) {
      const rows = wb.randint(0, 512, [32])
      loss = wb.crossEntropy(model.forward(x.take(rows)), labels.take(rows).add(0))
      adam.zeroGrad(); loss.backward(); adam.step()
      if (${keepsLosses}) losses.push(loss)
      if (${isAsync}) await new Promise(setImmediate)
    }
    wb.synchronize()
    // Processor time, which other work on the machine does not stretch.
    const microseconds = process.cpuUsage(start).user / ${STEPS / STRETCHES}
    const { memory, scheduled } = defaultDevice()
    stretches.push({ microseconds, scheduled, device: memory.live + memory.cached, host: process.memoryUsage.rss() })
  }
  console.log(JSON.stringify({ stretches, heap, live: wb.memory().live, loss: loss.item(), kept: losses.length, ballast: ballast.length }))`

test.concurrent.for([
  { isAsync: false, keepsLosses: false, heapMegabytes: 0 },
  { isAsync: true, keepsLosses: true, heapMegabytes: 0 },
  { isAsync: false, keepsLosses: true, heapMegabytes: 200 },
])('100,000 steps stay flat: %o', async (settings, { expect }) => {
  const { stretches, heap, live, loss, kept } = await startScript(training(settings)).result()
  const [early, late] = [stretches.slice(1, 4), stretches.slice(-3)]
  const keptBetween = (kept / STRETCHES) * (stretches.indexOf(late[0]) - stretches.indexOf(early[0]))
  const [least, most] = [Math.min, Math.max].map((pick) => (some, key) => pick(...some.map((one) => one[key])))
  const rows = ['microseconds', 'device', 'host'].map(
    (key) => `${key}: ${stretches.map((one) => (one[key] / (key === 'microseconds' ? 1 : MIB)).toFixed(0)).join(' ')}`,
  )
  console.log([JSON.stringify(settings), ...rows].join('\n'))

  expect(heap).toBeGreaterThan(settings.heapMegabytes * 1e6)
  expect(loss).toBeLessThan(0.05)
  expect(live).toBeLessThan(MIB + kept * KEPT_LOSS.device)
  expect(most(late, 'scheduled')).toBe(most(early, 'scheduled'))
  expect(most(late, 'device')).toBeLessThan(most(early, 'device') + 16 * MIB + keptBetween * KEPT_LOSS.device)
  expect(least(late, 'host') - least(early, 'host')).toBeLessThan(
    kept ? keptBetween * KEPT_LOSS.host : STEADY_HOST_BYTES,
  )
  expect(least(late, 'microseconds')).toBeLessThan(2 * most(early, 'microseconds'))
})
