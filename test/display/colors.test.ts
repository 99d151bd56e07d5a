import { lab, rgb } from 'd3-color'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { chooseShading } from '../../kernel/display/shading.js'
import { Level, levelsOf, paletteOf, placer, positionScale } from '../../kernel/display/view/colors.js'

const scaleFor = (values: number[], type?: 'log') => {
  const floats = Float64Array.from(values)
  return chooseShading({ lows: floats, highs: floats }, type).scale
}
const lightnesses = (low: number) =>
  paletteOf({ type: 'linear', low, high: 1, constant: 1 })
    .slice(Level.first)
    .map(([red, green, blue]) => lab(rgb(red, green, blue)).l)
const ramp = (from: number, to: number, length = 200) =>
  Array.from({ length }, (_, index) => from + ((to - from) * index) / (length - 1))

describe('lightness', () => {
  const strayFromLine = (values: number[]) =>
    Math.max(
      ...ramp(values[0], values.at(-1) as number, values.length).map((line, index) => Math.abs(line - values[index])),
    )

  test('rises evenly for unsigned data', () => {
    expect(strayFromLine(lightnesses(0))).toBeLessThan(2)
  })

  test('falls evenly and alike on both sides of zero for signed data', () => {
    const values = lightnesses(-1)
    const [negative, positive] = [values.slice(0, 125).reverse(), values.slice(124)]
    expect(strayFromLine(negative)).toBeLessThan(1.5)
    expect(Math.max(...negative.map((value, index) => Math.abs(value - positive[index])))).toBeLessThan(1.5)
  })
})

describe('the colour range', () => {
  test('is centred on zero for signed data only', () => {
    expect(scaleFor(ramp(-1, 3))).toMatchObject({ low: -3, high: 3 })
    expect(scaleFor(ramp(2, 3))).toMatchObject({ low: 2, high: 3 })
  })

  test('leaves out one outlier, of either sign, in a large or a small tensor', () => {
    expect(scaleFor([...ramp(0, 1), 1e6])).toMatchObject({ low: 0, high: 1 })
    expect(scaleFor([...ramp(2, 3), -1e6])).toMatchObject({ low: 2, high: 3 })
    expect(scaleFor([1, 2, 3, 4, 1e6, 5, 6, 7, 8])).toMatchObject({ low: 1, high: 8 })
  })

  test('spans the entries of a sparse tensor, outlier or not', () => {
    const zeros = Array(5000).fill(0)
    expect(scaleFor([...zeros, 5])).toMatchObject({ low: 0, high: 5 })
    expect(scaleFor([...zeros, ...Array(20).fill(1), 1e6])).toMatchObject({ low: 0, high: 1 })
  })

  test('takes the entries of a sparse tensor for its bulk, not for outliers', () => {
    const entries = ramp(-1, 1).map((value) => 10 * value ** 5)
    expect(scaleFor([...Array(5000).fill(0), ...entries])).toMatchObject({ low: -10, high: 10 })
  })

  test('on a log scale starts at the least positive value, or is symmetric if any is negative', () => {
    expect(scaleFor([0, 1e-6, 1e-3, 1], 'log')).toMatchObject({ type: 'log', low: 1e-6, high: 1 })
    expect(scaleFor([-100, 0, 0.01, 1], 'log')).toMatchObject({ type: 'symlog', low: -100, high: 100 })
  })
})

test('the fast placing of cells agrees with the scale that labels the colour bar', () => {
  const number = fc.integer({ min: -1000, max: 1000 })
  const property = fc.property(number, number, number, (...numbers) => {
    const [low, value, high] = numbers.sort((a, b) => a - b)
    const scale = { type: 'linear', low, high, constant: 1 } as const
    expect(placer(scale)(value)).toBeCloseTo(positionScale(scale)(value), 12)
  })
  fc.assert(property, { seed: 7 })
})

test('levels run from 6 to 254, as saved notebooks expect', () => {
  const values = [NaN, -Infinity, Infinity, -3, 3, -2, 0, 1, 2]
  expect([...levelsOf(values, { type: 'linear', low: -2, high: 2, constant: 1 })]).toEqual([
    1, 2, 3, 4, 5, 6, 130, 192, 254,
  ])
  expect([...levelsOf([0, 1, 10, 100], { type: 'log', low: 1, high: 100, constant: 1 })]).toEqual([4, 6, 130, 254])
})
