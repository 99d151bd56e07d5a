import { beforeEach, describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { contents } from './expect.js'

const COUNT = 200_000

beforeEach(() => wb.seed(11))

/** The Kolmogorov-Smirnov distance of a sample from the uniform distribution on [0, 1]. */
function distanceFromUniform(sample: wb.Tensor) {
  const sorted = Float64Array.from(sample.data(), Number).sort()
  return sorted.reduce((worst, value, index) => Math.max(worst, Math.abs(value - index / sorted.length)), 0)
}

/** Expects each value's count to lie within five standard deviations of its share. */
function expectShares(sample: wb.Tensor, shares: Record<number, number>) {
  const counts = new Map<number, number>()
  for (const value of sample.data()) counts.set(Number(value), (counts.get(Number(value)) ?? 0) + 1)
  expect([...counts.keys()].map(String).sort()).toEqual(Object.keys(shares).sort())
  for (const [value, count] of counts) {
    const mean = shares[value] * sample.size
    expect(Math.abs(count - mean)).toBeLessThanOrEqual(5 * Math.sqrt(mean * (1 - shares[value])))
  }
}

describe.each(['float32', 'float64'] as const)('%s draws follow their distribution', (dtype) => {
  const limit = 2.3 / Math.sqrt(COUNT)
  const normalCdf = (x: wb.Tensor) => x.div(Math.SQRT2).erf().add(1).div(2)

  test.each([
    ['rand', () => wb.rand([COUNT], { dtype })],
    ['uniform', () => wb.uniform([COUNT], { low: -3, high: 5, dtype }).add(3).div(8)],
    ['randn', () => normalCdf(wb.randn([COUNT], { dtype }))],
    ['normal', () => normalCdf(wb.normal([COUNT], { mean: 2, std: 3, dtype }).sub(2).div(3))],
  ])('%s', (_, draw) => {
    const sample = draw()
    expect(sample.dtype).toBe(dtype)
    expect(distanceFromUniform(sample)).toBeLessThan(limit)
  })
})

test.each(['float16', 'bfloat16', 'float32', 'float64'] as const)('%s uniform draws never reach the top', (dtype) => {
  const draws = wb.rand([1e7], { dtype })
  expect(draws.max().item()).toBeLessThan(1)
  expect(draws.min().item()).toBeGreaterThanOrEqual(0)
  expect(wb.uniform([1e6], { low: 100, high: 101, dtype }).max().item()).toBeLessThan(101)
})

test('bfloat16 normal draws have their tails', () => {
  const beyond = wb.randn([1e7], { dtype: 'bfloat16' }).abs().gt(4).sum().item()
  expect(Math.abs(beyond - 593)).toBeLessThan(5 * Math.sqrt(593))
})

test('bernoulli gives ones at the rate p', () => {
  expectShares(wb.bernoulli([COUNT], { p: 0.2 }), { 0: 0.8, 1: 0.2 })
  expectShares(wb.bernoulli([COUNT], { p: 0 }), { 0: 1 })
  expectShares(wb.bernoulli([COUNT], { p: 1 }), { 1: 1 })
})

test('randint covers its range evenly, without the top', () => {
  expectShares(wb.randint(-1, 2, [COUNT]), { '-1': 1 / 3, 0: 1 / 3, 1: 1 / 3 })
})

test('randint has no bias and reaches every integer in a wide range', () => {
  const draws = wb.randint(0, 3 * 2 ** 29, [COUNT])
  expectShares(draws.lt(2 ** 30), { 0: 1 / 3, 1: 2 / 3 })
  expectShares(draws.mod(3), { 0: 1 / 3, 1: 1 / 3, 2: 1 / 3 })
  expectShares(wb.randint(0, 2 ** 50, [COUNT], { dtype: 'int64' }).mod(2), { 0: 0.5, 1: 0.5 })
})

test('permutation holds each index once, in no order', () => {
  const order = wb.permutation(1000).toArray()
  expect(order.toSorted((a, b) => a - b)).toEqual([...Array(1000).keys()])
  expect(order.filter((value, index) => value === index).length).toBeLessThan(10)
})

test.each([0, 1, 300, 2049, 5000, 600_001])('a permutation of %i is the order of the same float64 draws', (count) => {
  wb.seed(count)
  const order = wb.permutation(count).data()
  wb.seed(count)
  const draws = wb.rand([count], { dtype: 'float64' }).data()
  expect(order.length).toBe(count)
  expect(order.every((index, rank) => rank === 0 || draws[index] > draws[order[rank - 1]])).toBe(true)
})

test('multinomial follows its weights', () => {
  expectShares(wb.multinomial(wb.tensor([1, 0, 3]), COUNT, { replacement: true }), { 0: 0.25, 2: 0.75 })
})

test('multinomial without replacement repeats nothing in a row', () => {
  const draws = wb.multinomial(wb.tensor([1, 0, 3]).expand([5000, 3]), 2, { replacement: false })
  expectShares(draws.slice(null, 0), { 0: 0.25, 2: 0.75 })
  expectShares(draws.sum(1), { 2: 1 })
})

test('a draw takes its place in the stream at the call, whenever it is read', () => {
  const first = contents(wb.randn([5]))
  const second = contents(wb.randn([5]))
  wb.seed(11)
  const unread = wb.randn([5])
  expect(contents(wb.randn([5]))).toEqual(second)
  expect(contents(unread)).toEqual(first)
  expect(first).not.toEqual(second)
})

test('a saved random state continues the stream', () => {
  wb.rand([7])
  const state = wb.randomState()
  const next = contents(wb.rand([7]))
  wb.seed(12)
  expect(contents(wb.rand([7]))).not.toEqual(next)
  wb.setRandomState(state)
  expect(contents(wb.rand([7]))).toEqual(next)
})
