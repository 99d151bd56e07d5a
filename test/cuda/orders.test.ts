// The GPU has several skeletons for one reduction, and each must add in the same order. A sum is too exact to show its
// order, so these take products, whose every rounding does.
import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { alongMiddle, bitsOf, expectClose, valuesOf } from '../engine/reference.js'

function stored(x) {
  const copy = x.mul(1)
  wb.eval(copy)
  return copy
}

const product = (run) => run.reduce((total, value) => total * value, 1)
const nearOne = (count) => valuesOf(count, count).map((value) => 1 + value / 3001)

describe.each([
  [700, 5],
  [700, 17],
  [257, 130],
  [33, 1023],
  [3, 5001],
  [70, 20_002],
  [5, 140_001],
  [3, 1_100_003],
  [40, 262_147],
  [20_000, 67],
])('%i transposed rows of %i', (rows, length) => {
  const values = nearOne(rows * length)
  const x = () => wb.tensor(values, { shape: [rows, length] })

  test('reduce along and across as a copy does', () => {
    const [copy, view] = [x(), stored(x().T).T]
    expectClose(view.prod(1), alongMiddle(values, [rows, length, 1], product), 1e-10)
    for (const axis of [0, 1]) expect(bitsOf(view.prod(axis))).toBe(bitsOf(copy.prod(axis)))
  })

  test('feed sibling reductions beside other inputs as a copy does', () => {
    const [copy, view] = [stored(x().cast('float32')), stored(x().cast('float32').T).T]
    const siblings = (input) => {
      const y = input.mul(copy.slice(0)).add(copy.slice(null, [0, 1]))
      return bitsOf(wb.stack([y.logsumexp(1), y.var(1), y.argmax(1).cast('float32')]))
    }
    expect(siblings(view)).toBe(siblings(copy))
  })
})

describe.each([
  [9001, 50],
  [1001, 333],
  [777, 768],
  [131, 3001],
  [61, 5001],
  [37, 8192],
  [21, 20_002],
  [7, 50_257],
  [3, 400_001],
])('a transposed matrix of %i by %i', (rows, width) => {
  const values = nearOne(rows * width)
  const spread = valuesOf(rows * width).map((value) => 4 * value)

  function expectSame(given, dtype, results) {
    const copy = wb.tensor(given, { shape: [rows, width], dtype })
    expect(results(stored(copy.T).T, copy).map(bitsOf)).toEqual(results(copy, copy).map(bitsOf))
  }

  test('has the product of its values', () => {
    const view = stored(wb.tensor(values, { shape: [rows, width] }).T).T
    expect(view.prod().item() / product(values)).toBeCloseTo(1, 8)
    expectSame(values, 'float64', (x) => [x.prod()])
  })

  test.each(['float32', 'bfloat16'])('in %s reduces and normalises as a copy does', (dtype) => {
    expectSame(spread, dtype, (x) => {
      const wide = x.cast('float64')
      return [wb.stack([wide.var(), x.argmax().cast('float64')]), x.softmax(), wide.var(0), x.argmax(0)]
    })
  })

  test('does so beside other inputs, with results for each element', () => {
    expectSame(spread, 'float32', (x, copy) => {
      const other = x === copy ? stored(copy.flip().cast('float16')) : stored(copy.flip().cast('float16').T).T
      const y = x.mul(other).add(copy).add(wb.arange(width).mod(3))
      const total = y.cast('float64').var()
      wb.eval(y, total)
      return [y, total, x.sub(other).add(copy).logSoftmax(), x.mul(copy).cast('float64').var(0)]
    })
  })
})

describe.each([
  [262_145, 2],
  [300_007, 7],
  [270_002, 16],
  [4_500_001, 3],
])('a reduction over %i rows of %i', (rows, length) => {
  const values = nearOne(rows * length)

  test('has the same bits whether or not their results were stored', () => {
    const x = wb.tensor(values, { shape: [rows, length] })
    const reduced = (results) => {
      const scaled = results.mul(x.slice(null, 0))
      return wb.readAll([scaled.prod(), scaled.argmax(), results.var()]).map(([value]) => Number(value))
    }
    const fused = reduced(x.prod(1))
    expect(fused).toEqual(reduced(stored(x.prod(1))))
    const firsts = values.filter((_, i) => i % length === 0)
    expect(fused[0] / (product(values) * product(firsts))).toBeCloseTo(1, 8)
  })

  test('gives a weighted mean loss and its gradient', () => {
    const logits = valuesOf(rows * length).map((value) => 4 * value)
    const labels = Int32Array.from({ length: rows }, (_, row) => (row * 31) % length)
    const weight = Array.from({ length }, (_, label) => 1 + label)
    const totalWeight = labels.reduce((sum, label) => sum + weight[label], 0)
    const gradient = new Float64Array(logits.length)
    let mean = 0
    for (const [row, label] of labels.entries()) {
      const [top, share] = [row * length, weight[label] / totalWeight]
      let total = 0
      for (let i = top; i < top + length; i++) total += Math.exp(logits[i])
      for (let i = 0; i < length; i++) gradient[top + i] = share * (Math.exp(logits[top + i]) / total - +(i === label))
      mean += share * (Math.log(total) - logits[top + label])
    }
    const x = wb.tensor(logits, { shape: [rows, length], dtype: 'float32', requiresGrad: true })
    const loss = wb.crossEntropy(x, wb.tensor(labels), { weight })
    loss.backward()
    expect(loss.item() / mean).toBeCloseTo(1, 6)
    expectClose(x.grad, gradient, 2e-6, (3e-7 * length) / totalWeight)
  })
})

test('a bad label among many short rows is named', () => {
  const labels = new Int32Array(300_000).with(299_998, 7)
  expect(() => wb.crossEntropy(wb.zeros([300_000, 3]), stored(wb.tensor(labels))).item()).toThrow(/7.*299998/)
})

test('threads past the last row report no fault', () => {
  const x = wb.tensor(valuesOf(3 * 100), { shape: [3, 100], dtype: 'float32' })
  const losses = wb.bceLoss(x.add(5).softmax(), wb.zerosLike(x), { reduction: 'none' })
  expect(losses.data().every((loss) => loss > 0 && loss < 1)).toBe(true)
})
