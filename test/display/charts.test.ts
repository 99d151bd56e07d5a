import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { parseBundle } from '../../extension/src/schema.js'
import { histogram, plot } from '../../kernel/display/index.js'
import * as wb from '../../kernel/tensor/index.js'
import { noise, notebook, SEEDED, useNotebook } from './notebook.js'

useNotebook()

describe('plot', () => {
  const shown = (...args: Parameters<typeof plot>) => notebook.run(() => plot(...args))

  test('takes tensors, arrays and lists of one-element tensors', () => {
    const output = shown({ a: wb.tensor([3, 1]), b: [wb.tensor(0.1), 5], c: Float64Array.of(7, 8) }, { x: [10, 20] })
    expect(output.payload.series).toEqual([
      { name: 'a', x: [10, 20], y: [3, 1] },
      { name: 'b', x: [10, 20], y: [0.1, 5] },
      { name: 'c', x: [10, 20], y: [7, 8] },
    ])
    expect(output.text.split('\n')[0]).toBe('a  █▁  x 10 to 20  first 3  last 1  min 1  max 3')
  })

  test('keeps the shape of a series whose range is tiny or vast', () => {
    const times = [1.7e12, 1.7e12 + 1, 1.7e12 + 2]
    const output = shown([1e9 + 1, 1e9 + 2, 1e9 + 3], { x: times })
    expect(output.payload.series[0].y).toEqual([1e9 + 1, 1e9 + 2, 1e9 + 3])
    expect(output.text).toContain('x 1.7e12 to 1.700000000002e12')
    expect(shown([1e308, -1e308, 0]).text).toMatch(/^█▁▅ /)
  })

  test('an empty chart says so, and has no negative counts', () => {
    expect(shown([]).html).toContain('no points')
    expect(notebook.run(() => histogram([NaN])).html).not.toContain('>-1<')
  })

  test('a long series keeps its ends and a lone spike in few points', () => {
    const property = fc.property(
      fc.integer({ min: 3, max: 150_000 }),
      fc.nat(),
      fc.constantFrom(9, -9),
      fc.boolean(),
      (length, pick, spike, asTensor) => {
        const values = noise(length)
        values[pick % length] = spike
        const [{ x, y }] = shown(asTensor ? wb.tensor(values) : values).payload.series
        expect(x.length).toBeLessThanOrEqual(1122)
        expect(x).toEqual(x.toSorted((a, b) => a - b))
        expect([x[0], x.at(-1)]).toEqual([0, length - 1])
        expect(y.at(-1)).toBeCloseTo(values[length - 1], 5)
        expect(Math.abs(x[y.indexOf(spike)] - (pick % length))).toBeLessThanOrEqual(length / 30_000)
      },
    )
    fc.assert(property, { ...SEEDED, numRuns: 20 })
  })

  test('says where a series first stops being finite', () => {
    const values = noise(100_000).fill(NaN, 70_001)
    expect(shown({ loss: wb.tensor(values) }).payload.notes).toEqual([
      'loss: 29,999 non-finite values, the first at x = 70001.',
    ])
  })

  test('the PNG has the line where the values are, and a gap where one is not finite', () => {
    const { data, width, height, palette = [] } = shown([0, 1, 2, NaN, 4, 5, 6]).picture
    const inkedRows = (share: number) =>
      Array.from({ length: height }, (_, row) => row).filter(
        (row) => palette[data[row * width + Math.round(share * width)]][3] > 128,
      )
    expect(Math.abs(inkedRows(0.25)[0] - 0.75 * height)).toBeLessThan(4)
    expect(Math.abs(inkedRows(0.9)[0] - 0.1 * height)).toBeLessThan(4)
    expect(inkedRows(0.5)).toEqual([])
  })

  test.each([[[]], [[5]], [[2, 2, 2]], [[NaN]], [[0, -1]], [[1e-300, 1e300]], [[0.5, 0.6]]])(
    '%j draws on both scales',
    (values) => {
      for (const yScale of ['linear', 'log'] as const) {
        const output = shown(values, { yScale })
        expect(parseBundle(output.bundle).payload.kind).toBe('chart')
        expect(output.html.replace(/base64,[^"]*/g, '') + output.text).not.toMatch(/undefined|NaNpx/)
      }
    },
  )

  test.each([
    [() => plot(wb.zeros([2, 3])), /must be a vector, got a tensor of shape \[2, 3\]/],
    [() => plot([1, 2], { x: [1] }), /x has 1 values but a series has 2/],
    [() => plot([1, 2], { x: [1, NaN] }), /x\[1\] is NaN/],
    [() => plot(['1'] as never), /expected a number or a tensor with one element, got '1'/],
    [() => plot([1], [2] as never), /options are an object/],
    [() => plot.live().add(wb.zeros([2])), /got a tensor of shape \[2\]/],
  ])('bad input %# is a clear error', (call, message) => {
    expect(() => notebook.run(call)).toThrow(message)
  })
})

describe('histogram', () => {
  const shown = (...args: Parameters<typeof histogram>) => notebook.run(() => histogram(...args))

  test('counts every value as integer arithmetic does', () => {
    const property = fc.property(
      fc.array(fc.integer({ min: -20, max: 120 }), { minLength: 1, size: 'large' }),
      fc.integer({ min: 1, max: 60 }),
      (values, bins) => {
        const expected = Array(bins).fill(0)
        for (const value of values) {
          if (value >= 0 && value <= 100) expected[Math.min(bins - 1, Number(BigInt(value * bins) / 100n))]++
        }
        expect(shown(wb.tensor(values), { bins, range: [0, 100] }).payload.series[0].y).toEqual(expected)
      },
    )
    fc.assert(property, SEEDED)
  })

  test('counts a tensor of several chunks', () => {
    const x = wb.arange(2 ** 22 + 5).mod(3)
    expect(shown(x, { bins: 3 }).payload.series[0].y).toEqual([1398103, 1398103, 1398103])
  })

  test('gives integers a bin each', () => {
    const [series] = shown(wb.tensor(Int32Array.of(3, 5, 5))).payload.series
    expect(series).toMatchObject({ x: [2.5, 3.5, 4.5, 5.5], y: [1, 0, 2] })
  })

  test('says what is in no bin', () => {
    const output = shown([NaN, Infinity, 0.5, 7], { range: [0, 1], bins: 2 })
    expect(output.text).toBe('4 values  2 bins\n0  █ 1\nNot in any bin: 1 × NaN, 1 × +inf, 1 outside the range.')
  })

  test.each([
    [[4, 4], 2],
    [[NaN], 0],
    [[1e300, 1e300], 2],
    [[-1.7e308, 1.7e308], 2],
  ])('%j has %d in its bins', (values, total) => {
    const { payload } = parseBundle(shown(values).bundle)
    expect(payload.kind === 'chart' && payload.series[0].y.reduce((sum: number, count) => sum + Number(count), 0)).toBe(
      total,
    )
  })
})
