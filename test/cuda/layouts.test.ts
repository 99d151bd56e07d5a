// Shapes on both sides of each choice that the GPU makes about tiles, dealt stores and collected reads.
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { compile } from '../engine/compile.js'
import { dryGpu } from '../engine/dry-gpu.js'
import { alongMiddle, expectClose, valuesOf } from '../engine/reference.js'

test.each([
  [1, 32, 32],
  [1, 36, 33],
  [3, 100, 47],
  [2, 101, 64],
  [3, 35, 33],
  [1, 131, 67],
  [1, 1028, 300],
])('%i transposed matrices of %i by %i add to dense ones', (batch, rows, columns) => {
  const values = valuesOf(batch * rows * columns)
  const x = wb.tensor(values, { shape: [batch, rows, columns], dtype: 'float32' })
  const expected = values.map((value, i) => {
    const [matrix, column, row] = [Math.floor(i / (rows * columns)), Math.floor(i / rows) % columns, i % rows]
    return value + values[(matrix * rows + row) * columns + column]
  })
  expectClose(x.transpose().add(x.reshape([batch, columns, rows])), expected)
})

test('the tiled kernel compiles', () => {
  const { stored, stepsOf, sources } = dryGpu()
  stepsOf(() => stored([100, 100]).T.exp())
  expect([...sources][0]).toContain('InTiles')
  expect(compile([...sources], 75)[0].toString('latin1')).toContain('.text.fused')
})

const DEALT_WIDTHS = [2, 3, 4, 10, 12, 15, 19, 24, 37, 101, 129, 255, 333, 1001, 9001, 50257]

test.each(DEALT_WIDTHS)('rows of %i write outputs of several widths', (width) => {
  const rows = width > 1000 ? 5 : 333
  const values = valuesOf(rows * width).map((value) => Math.round(value * 50))
  const x = wb.tensor(values, { shape: [rows, width], dtype: 'bfloat16' })
  const below = x.max(1, { keepDims: true }).sub(x)
  const [isTop, wide] = [below.eq(0), below.cast('float64')]
  wb.eval(below, isTop, wide)
  const tops = Array.from({ length: rows }, (_, row) =>
    values.subarray(row * width, (row + 1) * width).reduce((a, b) => Math.max(a, b)),
  )
  const expected = values.map((value, i) => tops[Math.floor(i / width)] - value)
  expectClose(below, expected)
  expectClose(wide, expected)
  expectClose(
    isTop,
    expected.map((gap) => Number(gap === 0)),
  )
})

test.each(DEALT_WIDTHS)('rows of %i are written and summed in one pass', (width) => {
  const rows = width > 1000 ? 5 : 333
  const values = valuesOf(rows * width).map((value) => Math.round(value * 50))
  for (const dtype of ['float16', 'float32']) {
    const doubled = wb.tensor(values, { shape: [rows, width], dtype }).mul(2)
    const sums = doubled.cast('float32').sum(1)
    wb.eval(doubled, sums)
    const expected = values.map((value) => 2 * value)
    expectClose(doubled, expected)
    expectClose(
      sums,
      alongMiddle(expected, [rows, width, 1], (run) => run.reduce((a, b) => a + b)),
    )
  }
})

test('a large tensor is padded and cut on every side', () => {
  const [depth, height, width] = [5, 1031, 1029]
  const x = wb.parameter(wb.arange(depth * height * width).reshape([depth, height, width]))
  const padded = x.pad(
    [
      [1, 2],
      [-1, 1],
      [2, -3],
    ],
    { value: -1 },
  )
  expect(padded.shape).toEqual([depth + 3, height, width - 1])
  const isRight = (value, i) => {
    const line = Math.floor(i / (width - 1))
    const [slab, row, column] = [Math.floor(line / height) - 1, (line % height) + 1, (i % (width - 1)) - 2]
    const isInside = slab >= 0 && slab < depth && row < height && column >= 0
    return value === (isInside ? (slab * height + row) * width + column : -1)
  }
  expect(padded.data().findIndex((value, i) => !isRight(value, i))).toBe(-1)
  padded.sum().backward()
  const isKept = (i) => i % width < width - 3 && Math.floor(i / width) % height > 0
  expect(x.grad.data().findIndex((value, i) => value !== Number(isKept(i)))).toBe(-1)
})

test('a large tensor is not padded past the largest size, or with a value that it cannot hold', () => {
  const x = wb.zeros([2048, 2048], { dtype: 'uint8' })
  expect(() => x.pad([[2 ** 29, 2 ** 29]])).toThrow('pad: a tensor has at most 2^40 elements')
  expect(() => x.pad([], { value: 300 })).toThrow('300')
})

test('thousands of small and large tensors are read together', () => {
  const bytes = wb.arange(10_000, { dtype: 'int32' }).mod(251).cast('uint8')
  const spans = Array.from({ length: 5000 }, (_, i) => [i, i + (i % 50 === 0 ? 4090 + (i % 13) : i % 11)])
  const arrays = wb.readAll(spans.map((span) => bytes.slice(span)))
  const isRight = (array, i) => array.length === spans[i][1] - i && array.every((value, k) => value === (i + k) % 251)
  expect(arrays.findIndex((array, i) => !isRight(array, i))).toBe(-1)
})

test('a posted number is never mistaken for what later takes its memory', () => {
  const x = wb.tensor([
    [1, 2],
    [3, 4],
  ])
  for (let i = 0; i < 1100; i++) {
    expect(x.sum().add(i).item()).toBe(10 + i)
    expect(wb.tensor(-i - 1).item()).toBe(-i - 1)
    wb.eval(x.max())
    expect(x.matmul(x).slice(0, 0).item()).toBe(7)
  }
})
