// On a GPU, a plan that keeps coming back is replayed as a CUDA graph. Nothing but the time may show it.
import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { buildStubDriver, canBuildStub } from '../cli/stub-driver.js'
import { scratchFolder } from '../io/scratch.js'
import { resultOf } from './script.js'

const inScratch = scratchFolder()
const bitsOf = (owner) => Object.values(owner.stateDict()).map((value: wb.Tensor) => value.data())

function trainer(middle = (x) => x) {
  wb.seed(3)
  const [x, labels] = [wb.randn([300, 20]), wb.randint(0, 5, [300])]
  const model = wb.nn.sequential(wb.nn.linear(20, 33), wb.nn.relu(), middle, wb.nn.linear(33, 5))
  const adam = wb.optim.adam(model.parameters())
  function step(index, spoil = (given) => given) {
    const rows = wb.randint(0, 300, [64])
    const loss = wb.crossEntropy(model.forward(x.take(rows)), spoil(labels.take(rows)))
    adam.lr = 0.02 / (1 + index)
    adam.zeroGrad()
    loss.backward()
    adam.step()
    return loss
  }
  // The first of an optimizer's state is its learning rate.
  return { step, bits: () => [bitsOf(model), bitsOf(adam).slice(1)] }
}

/** Profiling launches each kernel by itself. */
const unreplayed = (work) => wb.profile(work)

test.each([
  ['plain layers', (x) => x],
  ['dropout and a scan', (x) => x.mul(wb.bernoulli(x.shape, { p: 0.8 })).cumsum(1)],
  ['a float64 product in the middle', (x) => x.cast('float64').matmul(wb.eye(33)).cast('float32')],
])('with a new batch and rate each step, a replayed loop gives the same bits: %s', (_, middle) => {
  const run = (around) => {
    const { step, bits } = trainer(middle)
    const losses = []
    for (let index = 0; index < 40; index++) around(() => losses.push(step(index)))
    return { losses: losses.map((loss) => loss.item()), bits: bits() }
  }
  const replayed = run((work) => work())
  expect(replayed).toEqual(run(unreplayed))
  expect(new Set(replayed.losses).size).toBe(40)
})

test('a number read straight after a replayed plan is that of the latest pass', () => {
  const x = wb.ones([6, 6])
  for (let scale = 1; scale < 30; scale++) {
    const first = x.mul(scale).matmul(x).sum()
    const second = x.matmul(x.mul(first)).sum()
    const read = scale % 2 ? [first.item(), second.item()] : [second.item(), first.item()].reverse()
    expect(read).toEqual([216 * scale, 216 * 216 * scale])
  }
})

test('a bad label in a replayed step stops that update and the later ones, and the loop can go on', () => {
  const shifted = (by) => (labels) => labels.add(wb.arange(64, { dtype: 'int32' }).eq(7).mul(by))
  const good = trainer()
  for (let index = 0; index < 20; index++) good.step(index, shifted(0))
  const expected = good.bits()

  const { step, bits } = trainer()
  expect(() => {
    for (let index = 0; index < 30; index++) step(index, shifted(index === 20 ? 100 : 0))
    wb.synchronize()
  }).toThrow(/crossEntropy: label 10\d at row 7 is out of range for 5 classes/)
  expect(bits()).toEqual(expected)
  expect(step(20, shifted(0)).item()).toBeLessThan(2)
  expect(bits()).not.toEqual(expected)
})

test('results that a replayed plan had reached are right after it runs out of memory', () => {
  const script = `
    const x = wb.ones([8, 8]), kept = []
    let message, early, scale = 0
    try {
      for (;;) {
        early = x.mul(++scale).matmul(x).sum(0)
        kept.push(early.slice(0).mul(wb.ones([MiB])))
        wb.eval(early, kept.at(-1))
      }
    } catch (error) { message = error.message }
    kept.length = 0
    console.log(JSON.stringify({ message, scale, early: early.toArray() }))`
  const { message, scale, early } = resultOf(script, { WARPBOOK_MEMORY_LIMIT: '64MiB' })
  expect(message).toMatch('out of memory')
  expect(scale).toBeGreaterThan(10)
  expect(early).toEqual(new Array(8).fill(64 * scale))
})

describe.runIf(canBuildStub)('what reaches the driver', () => {
  const STEPS = 12
  const loop = (before) => `
    const { defaultDevice } = await import('${new URL('../../dist/engine/devices.js', import.meta.url)}')
    const { backend, memory } = defaultDevice()
    ${before}
    const x = wb.randn([500, 100]), pull = wb.randn([256, 10])
    const model = wb.nn.sequential(wb.nn.linear(100, 256), wb.nn.relu(), wb.nn.linear(256, 10))
    const adam = wb.optim.adam(model.parameters())
    for (let step = 0; step < ${STEPS}; step++) {
      adam.lr = 0.1 / (1 + step)
      adam.zeroGrad()
      model.forward(x.take(wb.randint(0, 500, [256]))).backward(pull)
      try { adam.step() } catch (error) { if (error !== 'stop') throw error }
    }
    wb.synchronize()
    console.log(0)`

  function launchesOf(name, before = '', env = {}) {
    const log = inScratch(`${name}.log`)
    const stub = { ...buildStubDriver(inScratch(name)), WARPBOOK_DEVICE: 'cuda', STUB_LAUNCH_LOG: log }
    resultOf(loop(`wb.seed(0); ${before}`), { ...stub, ...env })
    const lines = readFileSync(log, 'utf8').trim().split('\n')
    return { ways: lines.map((line) => line.split(' ')[0]), launches: lines.map((line) => line.split(' ')[1]) }
  }

  const NO_REPLAY = 'backend.replaying = undefined;'

  test('each later step is one graph, with the launches that it would have made', () => {
    const { ways, launches } = launchesOf('replayed')
    expect(launches).toEqual(launchesOf('plain', NO_REPLAY).launches)
    expect(ways.filter((way) => way === 'graph').length).toBeGreaterThanOrEqual(STEPS - 5)
    expect(ways.slice(ways.indexOf('graph'))).not.toContain('alone')
  })

  test('the launches go one by one if the driver has no room for a graph', () => {
    expect(launchesOf('refused', '', { STUB_GRAPH_STATUS: '2' })).toEqual(launchesOf('plain', NO_REPLAY))
  })

  test.each([
    ['a wait', 'backend.synchronize()'],
    ['an error', "throw 'stop'"],
  ])('%s in the middle of a pass loses and reorders nothing', (_, event) => {
    const disturb = `
      const allocate = memory.allocate.bind(memory)
      let calls = 0
      memory.allocate = (bytes) => { if (++calls === 230) { ${event} } return allocate(bytes) };`
    const { ways, launches } = launchesOf('replayed', disturb)
    expect(launches).toEqual(launchesOf('plain', disturb + NO_REPLAY).launches)
    expect(ways.join()).toMatch(/graph.*alone.*graph/)
  })
})
