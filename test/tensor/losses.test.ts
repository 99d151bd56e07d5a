import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { expectError, expectNear } from './expect.js'

const byName = { ...wb }
const Z = [
  [2, 0, -1],
  [0.5, 0.5, 3],
  [1, 4, 0],
]

describe.each(['float32', 'float64'] as const)('losses in %s', (dtype) => {
  const constant = (values) => wb.tensor(values, { dtype })
  const variable = (values) => wb.tensor(values, { dtype, requiresGrad: true })

  test('the mean over only ignored labels is NaN, with a gradient of zeros', () => {
    const logits = variable(Z)
    const loss = wb.crossEntropy(logits, [-100, -100, -100])
    loss.backward()
    expect(loss.item()).toBeNaN()
    expectNear(logits.grad?.flatten(), Array(9).fill(0))
  })

  test('weights, smoothing and an ignored row work together', () => {
    const logits = variable(Z)
    const loss = wb.crossEntropy(logits, [0, -100, 2], { weight: constant([1, 2, 5]), labelSmoothing: 0.1 })
    loss.backward()
    expectNear(loss, 3.31870005)
    expectNear(logits.grad?.slice(1), [0, 0, 0])
  })

  test('ignoreIndex may lie beyond the classes', () => {
    const losses = wb.crossEntropy(constant(Z), [0, 255, 2], { ignoreIndex: 255, reduction: 'none' })
    expectNear(losses, [0.16984602, 0, 4.0658839])
  })

  test('cross-entropy leaves its input unchanged', () => {
    const logits = constant(Z)
    expectNear(wb.crossEntropy(logits, [0, 2, 1]), 0.1292461)
    expect(logits.toArray()).toEqual(Z)
  })

  test('the weighted mean of NLL divides by the total weight', () => {
    const logProbabilities = constant([
      [-1, -2],
      [-3, -0.5],
      [-0.25, -4],
    ])
    expectNear(wb.nllLoss(logProbabilities, [0, 1, 1], { weight: constant([1, 3]) }), 14.5 / 7)
  })

  test.each([Number.POSITIVE_INFINITY, Number.NaN])('a weight of %d for an unused class leaves NLL alone', (unused) => {
    const weight = constant([unused, 1, 2])
    const loss = (scores) => wb.nllLoss(scores, [2, -100, 1], { weight, reduction: 'sum' })
    const gradient = [0, 0, -2, 0, 0, 0, 0, -1, 0]
    expectNear(wb.grad(loss)(constant(Z)).flatten(), gradient)
    // The square's gradient is 2 * loss * gradient, whose elements add up to -6 * loss.
    const slopes = (scores) => wb.grad((inner) => loss(inner).square())(scores)
    const second = wb.grad((scores) => slopes(scores).sum())(constant(Z))
    expectNear(second.flatten(), [0, 0, 12, 0, 0, 0, 0, 6, 0])
  })

  test('BCE with huge logits stays finite', () => {
    const logits = variable([-200, 200])
    const loss = wb.bceWithLogitsLoss(logits, constant([1, 0]), { posWeight: constant([3]), reduction: 'sum' })
    loss.backward()
    expectNear(loss, 800)
    expectNear(logits.grad, [-3, 1])
  })

  test('BCE clamps its logarithm at -100', () => {
    expectNear(wb.bceLoss(constant([0, 1]), constant([1, 1]), { reduction: 'none' }), [100, 0])
  })
})

describe.each(['crossEntropy', 'nllLoss'] as const)('%s refuses', (name) => {
  const lossOf = (labels, options = {}) => byName[name](wb.tensor(Z), labels, options)

  test.each([3, -4])('the label %d at the call when the host knows it', (label) => {
    expectError(() => lossOf([0, label, 1]), name, `${label}`, /\b1\b/)
  })

  test.each([3, -4])('the computed label %d by the next read, and then works again', (label) => {
    const labels = wb.tensor([1, label + 1, 2], { dtype: 'int32' }).sub(1)
    expectError(() => lossOf(labels).item(), name, `${label}`, /\b1\b/)
    expectNear(wb.crossEntropy(wb.tensor(Z), [0, 2, 1]), 0.1292461)
  })

  test('an int64 label that would wrap into range as an int32', () => {
    const labels = wb.tensor(BigInt64Array.of(0n, 2n ** 32n, 1n))
    expectError(() => lossOf(labels).item(), name, '4294967296')
  })

  test('a fractional label', () => expectError(() => lossOf([0, 1.5, 1]), name, '1.5'))
  test('too few labels', () => expectError(() => lossOf([0, 1]), name, '2', '3'))
  test('weights for another number of classes', () => {
    expectError(() => lossOf([0, 1, 2], { weight: wb.ones([5]) }), name, '5', '3')
  })
})

test.each(['mseLoss', 'l1Loss', 'huberLoss', 'klDiv', 'bceLoss', 'bceWithLogitsLoss', 'categoricalCrossEntropy'])(
  '%s refuses unequal shapes and an unknown reduction',
  (name) => {
    expectError(() => byName[name](wb.ones([3, 1]), wb.ones([3])), name, '[3, 1]', '[3]')
    expectError(() => byName[name](wb.ones([3]), wb.ones([3]), { reduction: 'average' }), name, 'average')
  },
)

test('a loss over a million rows gives the same bits each time', () => {
  wb.seed(1)
  const logits = wb.randn([1e6, 4])
  const labels = wb.randint(0, 4, [1e6])
  wb.eval(logits, labels)
  const losses = Array.from({ length: 20 }, () => wb.crossEntropy(logits, labels).item())
  expect(new Set(losses).size).toBe(1)
  expect(losses[0]).toBeGreaterThan(Math.log(4))
})
