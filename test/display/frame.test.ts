import { expect, test } from 'vitest'
import { labelWidth, logTicks } from '../../kernel/display/view/frame.js'

// The advances of DejaVu Sans at 11 px, and of full-width characters.
test.each([
  ['common', 48],
  ['WOMEN', 45],
  ['日本語のラベル', 77],
])('there is room for %s', (label, pixels) => {
  expect(labelWidth(['a', label])).toBeGreaterThanOrEqual(pixels + 4)
})

test('a logarithmic axis of subnormal numbers has ticks', () => {
  expect(logTicks(5e-324, 1e-323)).toEqual([5e-324, 1e-323])
})
