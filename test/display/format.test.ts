import fc from 'fast-check'
import { expect, test } from 'vitest'
import * as format from '../../kernel/display/view/format.js'
import { formatBytes } from '../../kernel/engine/format-bytes.js'

test.each([
  [0, '0'],
  [-0, '0'],
  [0.30000001, '0.3'],
  [-1.23456, '-1.23'],
  [12345.6, '12346'],
  [999999.7, '1000000'],
  [1e6, '1e6'],
  [1e10, '1e10'],
  [1.5e-7, '1.5e-7'],
  [-1e-100, '-1e-100'],
  [NaN, 'NaN'],
  [-Infinity, '-inf'],
])('%d is written %s', (value, text) => {
  expect(format.formatNumber(value)).toBe(text)
})

test('a formatted number reads back to within its digits', () => {
  const property = fc.property(
    fc.double({ noNaN: true, min: -1e300, max: 1e300 }),
    fc.integer({ min: 1, max: 10 }),
    (value, digits) => {
      const error = Math.abs(Number(format.formatNumber(value, digits)) - value)
      return error <= Math.abs(value) * 5.01 * 10 ** -digits + Number.MIN_VALUE
    },
  )
  fc.assert(property, { seed: 7, numRuns: 2000 })
})

test('an exact value reads back as the same float32', () => {
  const property = fc.property(
    fc.float({ noNaN: true, noDefaultInfinity: true }),
    (value) => Math.fround(Number(format.formatExact(value, 'float32'))) === value,
  )
  fc.assert(property, { seed: 7, numRuns: 2000 })
  expect(format.formatExact(Math.fround(0.1), 'float32')).toBe('0.1')
})

test('decimal points line up unless a value would be lost', () => {
  expect(format.formatAligned([0.5, -0.12345678, 3, NaN])).toEqual(['0.5000', '-0.1235', '3.0000', 'NaN'])
  expect(format.formatAligned([1, 0, 20])).toEqual(['1', '0', '20'])
  expect(format.formatAligned([1, 2e-5])).toEqual(['1', '2e-5'])
  expect(format.formatAligned([0, 0.00123456])).toEqual(['0', '0.0012346'])
  expect(format.formatAligned([0, 1e21])).toEqual(['0', '1e21'])
})

test('an integer that a number cannot hold is marked as approximate', () => {
  expect(format.formatExact(2 ** 53 - 1, 'int64')).toBe('9007199254740991')
  expect(format.formatExact(2 ** 60, 'int64')).toMatch(/^≈1\.15292/)
})

test('shares, sizes and durations', () => {
  expect([0, 1e-6, 0.5, 0.9999, 1].map(format.formatPercent)).toEqual(['0%', '<1%', '50%', '>99%', '100%'])
  expect([0, 1023, 1536, 2 ** 30].map((bytes) => formatBytes(bytes))).toEqual(['0 B', '1023 B', '1.5 KiB', '1 GiB'])
  expect([0.26, 12.4, 59.7, 3725].map(format.formatDuration)).toEqual(['0.3 s', '12 s', '1 min 0 s', '1 h 2 min'])
  expect([999, 1000, -1234567].map(format.formatCount)).toEqual(['999', '1,000', '-1,234,567'])
})
