// Sizes and values at which the CPU takes a shorter way, checked against plain loops.
import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { expectClose, valuesOf } from '../engine/reference.js'

const onCpu = (values, options = {}) => wb.tensor(values, { ...options, device: 'cpu' })
const counting = (shape, dtype) => {
  const size = shape.reduce((a, b) => a * b)
  return onCpu(
    tabulate([size], (i) => i % 251),
    { shape, dtype },
  )
}

function tabulate(shape, valueAt) {
  const [, height = 1, width = 1] = shape
  return Float64Array.from({ length: shape[0] * height * width }, (_, i) =>
    valueAt(Math.floor(i / (height * width)), Math.floor(i / width) % height, i % width),
  )
}

describe.each(['uint8', 'float16', 'float32', 'int64'])('moving %s', (dtype) => {
  test.each([
    [1, 256, 16],
    [3, 301, 37],
  ])('reads a transposed [%i, %i, %i] beside other layouts', (outer, height, width) => {
    const shape = [outer, width, height]
    const result = counting([outer, height, width], dtype)
      .permute([0, 2, 1])
      .maximum(counting(shape, dtype).flip(2))
      .minimum(counting([height], dtype))
    const expected = tabulate(shape, (o, r, c) =>
      Math.min(
        Math.max(((o * height + c) * width + r) % 251, ((o * width + r) * height + height - 1 - c) % 251),
        c % 251,
      ),
    )
    expectClose(result, expected)
  })

  test.each([2, 100, 1023, 1024])('repeats a row of %i through many tiles, beside its positions', (width) => {
    const height = Math.ceil(140_000 / width)
    const row = counting([2 * width], dtype).slice([1, null, 2])
    expectClose(
      counting([height, width], dtype).maximum(row).tril(50),
      tabulate([height, width], (r, c) => (c > r + 50 ? 0 : Math.max((r * width + c) % 251, (2 * c + 1) % 251))),
    )
  })

  test.each([2, 17, 1500])('takes whole rows of %i', (width) => {
    const rows = Int32Array.from({ length: 41 }, (_, i) => (i * i) % 13)
    const result = counting([3, 13, width], dtype).take(onCpu(rows), 1)
    expectClose(
      result,
      tabulate([3, 41, width], (o, r, c) => ((o * 13 + rows[r]) * width + c) % 251),
    )
  })
})

test.each([0, 1, 2])('a repeated block is summed along axis %i', (axis) => {
  const shape = [4001, 5, 7]
  const expected = new Float64Array((4001 * 35) / shape[axis])
  for (let i = 0; i < 4001 * 35; i++)
    expected[[i % 35, Math.floor(i / 35) * 7 + (i % 7), Math.floor(i / 7)][axis]] += (i % 251) + (i % 35)
  const sum = counting(shape, 'float32').add(counting([5, 7], 'float32'))
  expectClose(sum.sum(axis), expected)
})

test('a result too large for the cache is written at any alignment', () => {
  const [height, left, right] = [1100, 1001, 3]
  const result = wb.concat([counting([height, right], 'float32'), counting([height, left], 'float32').neg()], 1)
  const expected = tabulate([height, left + right], (r, c) =>
    c < right ? (r * right + c) % 251 : -((r * left + c - right) % 251),
  )
  expectClose(result, expected)
})

test.each(['int32', 'int64'])('the first bad %s index is named, wherever in a tile it falls', (dtype) => {
  const indices = new Float64Array(5000).fill(-1, 3001, 3002).fill(7, 4000)
  const picked = counting([7], 'float32').gather(0, onCpu(indices, { dtype }))
  expect(() => picked.data()).toThrow(/index -1 at position \[?3001/)
})

test.each([16, 300])("take's gradient adds rows of %i to bins that get none, one or many", (width) => {
  const rows = Int32Array.of(4, 0, 4, 2, 4, 0)
  const table = wb.zeros([2, 6, width], { requiresGrad: true, device: 'cpu' })
  table
    .take(onCpu(rows), 1)
    .mul(counting([2, 6, width], 'float32'))
    .sum()
    .backward()
  const expected = tabulate([2, 6, width], (o, bin, c) =>
    rows.reduce((sum, row, r) => sum + (row === bin ? ((o * 6 + r) * width + c) % 251 : 0), 0),
  )
  expectClose(table.grad, expected)
})

describe.each([
  ['one value', () => 1],
  [
    'a cluster and two outliers',
    (value, i) => (i === 5 ? 1e300 : i === 9 ? -1e300 : 1 + Math.round(value * 999) * 2 ** -50),
  ],
  ['every size', (value) => Math.sign(value) * 2 ** (Math.abs(value) * 200 - 100)],
])('sorting %s', (_, change) => {
  test.each([30, 5000, 100_003])('gives the stable order of %i, whole or in part', (length) => {
    const values = valuesOf(length).map(change)
    const order = Array.from(values.keys()).sort((a, b) => values[a] - values[b])
    const x = onCpu(values)
    expectClose(x.argsort(), order)
    for (const k of [1, 20, length - 1]) expectClose(x.topk(k, 0, { largest: false }).indices, order.slice(0, k))
    expect(x.median().item()).toBe(values[order[(length - 1) >> 1]])
  })
})

test.each(['float32', 'float64', 'int32'])(
  'short rows of %s sort stably at every length, whole or in part',
  (dtype) => {
    for (let length = 1; length <= 100; length++) {
      const values = tabulate([length], (i) => ((i * 37 + length) % 23) - 11)
      const order = Array.from(values.keys()).sort((a, b) => values[a] - values[b])
      const x = onCpu(values, { dtype })
      const k = Math.ceil(length / 3)
      expectClose(x.argsort(), order)
      expectClose(x.topk(k, 0, { largest: false }).indices, order.slice(0, k))
      expect(x.median().item()).toBe(values[order[(length - 1) >> 1]])
    }
  },
)

test.each([
  [1, 700_001, 1],
  [2, 50_003, 7],
  [1, 403, 1030],
])('a sum of products over [%i, %i, %i] has the bits of the sum of the stored products', (...shape) => {
  const [a, b] = [0.37, 1.9].map((scale) => counting(shape, 'float32').mul(scale).sin())
  const stored = a.mul(b)
  wb.eval(a, b, stored)
  const [left, right] = [a.data(), b.data()]
  const exact = new Float64Array(shape[0] * shape[2])
  for (let i = 0; i < left.length; i++)
    exact[Math.floor(i / (shape[1] * shape[2])) * shape[2] + (i % shape[2])] += Math.fround(left[i] * right[i])
  expect(a.mul(b).sum(1).data()).toEqual(stored.sum(1).data())
  expect(a.mul(b).mean(1).data()).toEqual(stored.mean(1).data())
  expectClose(a.mul(b).sum(1), exact, 1e-6)
})

test('runs of every short length are stored without touching their neighbours', () => {
  for (let width = 1; width <= 50; width++) {
    const result = wb.concat([counting([3, 2], 'float32').neg(), counting([3, width], 'float32')], 1)
    expectClose(
      result,
      tabulate([3, width + 2], (r, c) => (c < 2 ? -(r * 2 + c) : r * width + c - 2)),
    )
  }
})

test.each([
  ['uint8', [255, 0, 7, 7]],
  ['int32', [4095, 4090, 4090]],
  ['int32', [4097, 4090, 4090]],
  ['int32', [-3, 5, -3]],
  ['int64', [2 ** 40 + 2, 2 ** 40, 2 ** 40]],
  ['int64', [2 ** 40, 0, 0]],
])('unique of %s %j needs no exact bounds', (dtype, values) => {
  const sorted = (list) => [...new Set(list)].sort((a, b) => a - b)
  const x = wb.tensor(values, { dtype })
  expect(x.unique().toArray()).toEqual(sorted(values))
  expect(x.slice([1, null]).unique().toArray()).toEqual(sorted(values.slice(1)))
  expect(x.neg().neg().unique().toArray()).toEqual(sorted(values))
})
