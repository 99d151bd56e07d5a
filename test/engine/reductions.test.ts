import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { alongMiddle, bitsOf, COLUMN_SPACES, expectClose, ROW_SPACES, valuesOf } from './reference.js'

const sum = (run) => run.reduce((total, value) => total + value, 0)
const max = (run) => run.reduce((best, value) => Math.max(best, value))
const logsumexp = (run) => Math.log(sum(run.map(Math.exp)))

describe.each([...ROW_SPACES, ...COLUMN_SPACES].map((space) => [space]))('over the middle of %j', (space) => {
  const values = valuesOf(space[0] * space[1] * space[2], space[1])
  const expected = (reduce) => alongMiddle(values, space, reduce)
  const input = (dtype: wb.DType = 'float32') => wb.tensor(values, { shape: space, dtype })

  test('sibling reductions match plain loops', () => {
    const x = input()
    const [total, position, variance, norm, lse] = [
      x.sum(1),
      x.argmax(1),
      x.var(1, { correction: 0 }),
      x.norm(3, 1),
      x.logsumexp(1),
    ]
    expectClose(total, expected(sum), 1e-7)
    expectClose(
      position,
      expected((run) => run.indexOf(max(run))),
    )
    expectClose(
      variance,
      expected((run) => sum(run.map((value) => value * value)) / run.length - (sum(run) / run.length) ** 2),
      2e-7,
      1e-12,
    )
    expectClose(
      norm,
      expected((run) => Math.cbrt(sum(run.map((value) => Math.abs(value) ** 3)))),
      2e-7,
    )
    expectClose(
      x.norm(2.5, 1),
      expected((run) => sum(run.map((value) => Math.abs(value) ** 2.5)) ** 0.4),
      5e-7,
    )
    expectClose(lse, expected(logsumexp), 3e-7, 3e-7)
  })

  test('softmax matches plain loops', () => {
    const softmax = (run) => {
      const total = sum(run.map(Math.exp))
      return run.map((value) => Math.exp(value) / total)
    }
    expectClose(input().softmax(1), expected(softmax), 1e-6)
  })

  test('a sum has the same bits alone, inside a larger kernel and over a view', () => {
    const x = input('float64').div(3)
    wb.eval(x)
    const alone = bitsOf(x.sum(1))
    const total = x.sum(1, { keepDims: true })
    wb.eval(total, x.div(total))
    expect(bitsOf(total)).toBe(alone)
    const reversed = x.T.mul(1)
    wb.eval(reversed)
    expect(bitsOf(reversed.T.sum(1))).toBe(alone)
  })
})

test.each([10, 1000, 131_072])('a softmax over %i loses no small term beside a large one', (length) => {
  const values = new Float64Array(2 * length)
    .fill(-17)
    .with(0, 0)
    .with(2 * length - 1, 0)
  const largest = wb
    .tensor(values, { shape: [2, length], dtype: 'float32' })
    .softmax()
    .max(1)
  expectClose(largest, new Array(2).fill(1 / (1 + (length - 1) * Math.exp(-17))), 3e-7)
})

test.each([2052, 4099, 17_000, 70_001])('a softmax over a whole tensor of %i matches plain loops', (length) => {
  const values = valuesOf(length, length)
  const total = sum([...values].map(Math.exp))
  const expected = [...values].map((value) => Math.exp(value) / total)
  expectClose(wb.tensor(values, { dtype: 'float32' }).softmax(), expected, 2e-6)
})
