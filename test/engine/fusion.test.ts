import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { dryGpu } from './dry-gpu.js'

const { device, sources, stored, parameter, stepsOf } = dryGpu()

/** How many times the steps read or write something of the input's size. */
const passesOver = (x, steps) =>
  Math.round(steps.reduce((sum, step) => sum + step.bytes, 0) / (x.size * wb.itemSize(x.dtype)))

test.each([
  ['an elementwise chain', [2 ** 27], (x, y) => x.sigmoid().mul(y.tanh()).add(x.neg().exp()), 3],
  ['a chain through views', [4096, 4096], (x, y) => x.T.add(y.slice(0)).relu().reshape([-1]).exp(), 2],
  ['a chain into a sum', [2 ** 27], (x, y) => x.mul(y).sum(), 2],
  ['a chain out of a sum', [8192, 16384], (x) => x.sum(0).sqrt().add(1), 1],
  ['sibling reductions', [2 ** 27], (x) => [x.min(), x.max(), x.mean(), x.var(), x.isNaN().sum()], 1],
  ['narrow rows', [2 ** 24, 7], (x) => x.sum(1), 1],
  ['nansum', [2 ** 27], (x) => x.nansum(), 1],
  ['a 3-norm', [2 ** 27], (x) => x.norm(3), 1],
  ['logsumexp', [4096, 32768], (x) => x.logsumexp(1), 1],
  ['softmax', [4096, 32768], (x) => x.softmax(), 2],
  ['softmax of wide rows', [1024, 131072], (x) => x.softmax(), 2],
  [
    'layer normalisation by hand',
    [4096, 1024],
    (x) => x.sub(x.mean(1, { keepDims: true })).div(x.std(1, { keepDims: true })),
    2,
  ],
])('%s is one kernel', (_, shape, work, passes) => {
  const [x, y] = [stored(shape), stored(shape)]
  const steps = stepsOf(() => work(x, y))
  expect(steps).toHaveLength(1)
  expect(passesOver(x, steps)).toBe(passes)
})

test.each([wb.mseLoss, wb.l1Loss, wb.huberLoss, wb.bceLoss, wb.bceWithLogitsLoss])(
  '%o and its gradient are one kernel',
  (loss) => {
    const [x, y] = [parameter([2 ** 27]), stored([2 ** 27])]
    const steps = stepsOf(() => loss(x, y).backward())
    expect(steps).toHaveLength(1)
    expect(passesOver(x, steps)).toBe(3)
  },
)

test.each([
  ['cross-entropy', [4096, 32768], 'float32', (x, labels) => wb.crossEntropy(x, labels), 2],
  ['bfloat16 cross-entropy', [4096, 128256], 'bfloat16', (x, labels) => wb.crossEntropy(x, labels), 2],
  ['narrow cross-entropy', [2 ** 22, 10], 'float32', (x, labels) => wb.crossEntropy(x, labels), 2],
  ['cross-entropy of scaled logits', [4096, 1000], 'float32', (x, labels) => wb.crossEntropy(x.div(0.7), labels), 2],
  [
    'smoothed, weighted cross-entropy',
    [4096, 1000],
    'float32',
    (x, labels, weight) => wb.crossEntropy(x, labels, { weight, labelSmoothing: 0.1 }),
    2,
  ],
  ['weighted NLL', [2 ** 20, 100], 'float32', (x, labels, weight) => wb.nllLoss(x, labels, { weight }), 1],
])('%s and its gradient pass over the scores once', (_, shape, dtype, loss, passes) => {
  const [x, labels, weight] = [parameter(shape, dtype), stored([shape[0]], 'int32'), stored([shape[1]])]
  const steps = stepsOf(() => loss(x, labels, weight).backward())
  const large = steps.filter((step) => step.bytes >= x.size)
  expect(large.filter((step) => step.work.space.outer * step.work.space.length === x.size)).toHaveLength(1)
  expect(passesOver(x, [large.reduce((a, b) => (a.bytes > b.bytes ? a : b))])).toBe(passes)
  // Beside it: the labels' total weight, the class weights' sum and the mean.
  expect(steps.length).toBeLessThanOrEqual(4)
})

test('the losses of many narrow rows are averaged without passing through memory', () => {
  const [x, labels] = [parameter([2 ** 22, 10]), stored([2 ** 22], 'int32')]
  const steps = stepsOf(() => wb.crossEntropy(x, labels).backward())
  // The first checks and counts the labels. The second reads them and the scores, and writes the gradient.
  expect(steps.map(({ bytes }) => Math.round(bytes / 2 ** 22))).toEqual([8, 84])
})

test("weighted NLL's gradient takes its labels and weights as they are", () => {
  const [x, labels, weight] = [parameter([2 ** 20, 100]), stored([2 ** 20], 'int32'), stored([100])]
  expect(stepsOf(() => wb.nllLoss(x, labels, { weight }).backward())).toHaveLength(2)
})

test('a total waits for its own kernel if it needs the rows in another order', () => {
  const x = stored([2 ** 20, 4])
  expect(stepsOf(() => x.sum(1).max())).toHaveLength(1)
  expect(stepsOf(() => x.sum(1).flip().argmax())).toHaveLength(2)
})

test('cross-entropy against probabilities and its gradient pass over the scores once', () => {
  const [x, target] = [parameter([4096, 1000]), stored([4096, 1000])]
  expect(
    passesOver(
      x,
      stepsOf(() => wb.crossEntropy(x, target).backward()),
    ),
  ).toBe(3)
})

test('a loop is scheduled once, and new sizes and numbers make no new code', () => {
  const [w, b] = [parameter([64, 10]), parameter([10])]
  const step = (batch, rate) => {
    wb.crossEntropy(stored([batch, 64]).matmul(w).add(b), stored([batch], 'int32')).backward()
    wb.noGrad(() => wb.assignAll([w, b].map((p) => [p, p.sub(p.grad.mul(rate))])))
    for (const p of [w, b]) p.zeroGrad()
  }
  step(256, 0.1)
  const [scheduled, compiled] = [device.scheduled, sources.size]
  for (let i = 1; i < 20; i++) step(256, 0.1 / i)
  expect(device.scheduled).toBe(scheduled)
  for (const batch of [255, 100, 77, 300]) step(batch, 0.01)
  expect(sources.size).toBe(compiled)
})

test('sums over a whole batch share their code at any size', () => {
  stepsOf(() => stored([8192]).exp().sum())
  const compiled = sources.size
  for (const batch of [2, 7, 100, 1001, 4096]) stepsOf(() => stored([batch]).exp().sum())
  expect(sources.size).toBe(compiled)
})

test('slices at any offset share a few plans', () => {
  const x = stored([10_000, 33])
  const before = device.scheduled
  for (let row = 1; row < 2000; row++) stepsOf(() => x.slice([row, row + 8]).sum())
  expect(device.scheduled - before).toBeLessThanOrEqual(16)
})

test.each([
  ['split', (x) => x.split(1)],
  ['a loop of slices', (x) => Array.from({ length: 200 }, (_, i) => x.slice(null, [i * 5, i * 5 + 5]))],
])('the gradient of %s into many pieces costs a few passes, not one a piece', (_, cut) => {
  const x = parameter([200, 1000])
  const steps = stepsOf(() => wb.stack(cut(x)).square().sum().backward())
  expect(passesOver(x, steps)).toBeLessThan(10)
})

test('rows are taken from a slice without copying it', () => {
  const [x, rows] = [stored([60_000, 784]), stored([256], 'int32')]
  const steps = stepsOf(() => x.slice([1, 50_000]).take(rows))
  expect(passesOver(x, steps)).toBe(0)
})

test('a result that is used again is stored, so it is computed at most twice', () => {
  const x = stored([1000])
  let y: wb.Tensor
  stepsOf(() => {
    y = x.exp()
    y.sum()
  })
  const computesExp = () => stepsOf(() => y.max()).some((step) => step.name.includes('exp'))
  expect([computesExp(), computesExp()]).toEqual([true, false])
})
