// The recorded cases are small. These reach the kernels for wide, tall and odd shapes, against plain loops.
import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'

const total = (values: number[]) => values.reduce((sum, value) => sum + value, 0)
const largest = (values: number[]) => values.reduce((most, value) => Math.max(most, value))
const logsumexp = (values: number[]) => Math.log(total(values.map(Math.exp)))

function softmax(values: number[]) {
  const scale = logsumexp(values)
  return values.map((value) => Math.exp(value - scale))
}

/** Each op over an axis, and the same on one line of numbers. */
const OPS: [string, (x: wb.Tensor, axis: number) => wb.Tensor, (line: number[]) => number | number[]][] = [
  ['sum', (x, axis) => x.sum(axis), total],
  ['argmax', (x, axis) => x.argmax(axis), (line) => line.indexOf(largest(line))],
  ['norm', (x, axis) => x.norm(3, axis), (line) => Math.cbrt(total(line.map((value) => value ** 3)))],
  ['logsumexp', (x, axis) => x.logsumexp(axis), logsumexp],
  ['softmax', (x, axis) => x.softmax(axis), softmax],
  [
    'var',
    (x, axis) => x.var(axis),
    (line) => (total(line.map((value) => value ** 2)) - total(line) ** 2 / line.length) / (line.length - 1),
  ],
  [
    'cumsum',
    (x, axis) => x.cumsum(axis),
    (line) => {
      const sums = [...line]
      for (let index = 1; index < sums.length; index++) sums[index] += sums[index - 1]
      return sums
    },
  ],
  ['argsort', (x, axis) => x.argsort(axis), (line) => [...line.keys()].sort((a, b) => line[a] - line[b])],
  [
    'crossEntropy',
    (x, axis) => wb.crossEntropy(x, Array(x.shape[1 - axis]).fill(1), { axis, reduction: 'none' }),
    (line) => logsumexp(line) - line[1],
  ],
  [
    "crossEntropy's gradient",
    (x, axis) => wb.grad((z) => wb.crossEntropy(z, Array(x.shape[1 - axis]).fill(1), { axis, reduction: 'sum' }))(x),
    (line) => softmax(line).map((share, index) => share - Number(index === 1)),
  ],
]

/** Sixteenths from 0 to 4, so that there are ties. */
function makeLines(count: number, length: number) {
  let state = 1
  const next = () => {
    state = (state * 48271) % 2147483647
    return (state % 65) / 16
  }
  return Array.from({ length: count }, () => Array.from({ length }, next))
}

function expectClose(actual: wb.Tensor, expected: number[]) {
  const values = actual.data()
  const isWrong = (value: number, index: number) => !(Math.abs(Number(values[index]) - value) <= 1e-5 * Math.abs(value))
  const index = expected.findIndex(isWrong)
  expect(values).toHaveLength(expected.length)
  expect(index, `${values[index]} should be ${expected[index]}`).toBe(-1)
}

describe.each([
  [20_001, 7],
  [300, 100],
  [33, 1025],
  [5, 8192],
  [3, 70_001],
])('on %d lines of %d', (count, length) => {
  const lines = makeLines(count, length)

  test.each(OPS)('%s is right along rows and down columns', (_, op, reference) => {
    const expected = lines.flatMap(reference)
    expectClose(op(wb.tensor(lines), 1), expected)
    const columns = wb.tensor(wb.tensor(lines).T.data(), { shape: [length, count] })
    expectClose(op(columns, 0).T, expected)
  })
})

test.each([
  [1, 300, 257],
  [129, 65, 1],
  [70, 130, 90],
])('a product of %d×%d and a transpose of %d columns is right', (rows, inner, columns) => {
  const [left, right] = [makeLines(rows, inner), makeLines(columns, inner)]
  const expected = left.flatMap((row) => right.map((column) => total(row.map((value, index) => value * column[index]))))
  expectClose(wb.tensor(left).matmul(wb.tensor(right).T), expected)
})

test.each([1, 2])('a product of %d pairs of large transposes has the right gradients', (batch) => {
  const [rows, depth, columns] = [257, 260, 263]
  const leaf = (lines: number[][]) => wb.parameter(wb.tensor(lines).reshape([batch, -1, lines[0].length]))
  const [a, b, g] = [
    makeLines(batch * depth, rows),
    makeLines(batch * columns, depth),
    makeLines(batch * rows, columns),
  ]
  const [left, right] = [leaf(a), leaf(b)]
  left.transpose(1, 2).matmul(right.transpose(1, 2)).backward(leaf(g))
  const sumOf = (count: number, term: (i: number) => number) => total(Array.from({ length: count }, (_, i) => term(i)))
  for (const n of [0, batch - 1]) {
    const ofLeft = a[0].map((_, r) => sumOf(columns, (c) => g[n * rows + r][c] * b[n * columns + c][5]))
    const ofRight = b[0].map((_, d) => sumOf(rows, (r) => g[n * rows + r][7] * a[n * depth + d][r]))
    expectClose(left.grad.slice(n, 5), ofLeft)
    expectClose(right.grad.slice(n, 7), ofRight)
  }
})

test('counting, masking and scattering are right over many blocks', () => {
  const bins = makeLines(1, 200_003)[0].map((value) => value * 16)
  const counts = Array(65).fill(0)
  for (const bin of bins) counts[bin]++
  const indices = wb.tensor(bins, { dtype: 'int32' })
  expect(indices.bincount().toArray()).toEqual(counts)
  expect(indices.unique().toArray()).toEqual([...counts.keys()])
  expect(
    wb
      .zeros([65])
      .scatterAdd(0, indices, wb.ones([bins.length]))
      .toArray(),
  ).toEqual(counts)
  expect(wb.zeros([65]).scatter(0, indices, wb.arange(bins.length)).toArray()).toEqual(
    counts.map((_, bin) => bins.lastIndexOf(bin)),
  )
  expect(indices.eq(3).nonzero().flatten().toArray()).toEqual([...bins.keys()].filter((index) => bins[index] === 3))
})
