import { describe, expect, test } from 'vitest'
import { display, gradTable, heatmap, histogram, images, plot } from '../../kernel/display/index.js'
import * as wb from '../../kernel/index.js'
import { compareOutputs } from '../../kernel/runner/compare.js'
import { notebook, useNotebook } from '../display/notebook.js'

useNotebook()

const RULES = { rtol: 1e-4, atol: 1e-6, sanitize: (text) => text }

const differences = (saved, got, rules = {}) =>
  compareOutputs(saved, got, { ...RULES, ...rules }).map(({ where, saved, got }) => `${where}: ${saved} | ${got}`)
const printed = (text, name = 'stdout') => [{ output_type: 'stream', name, text }]
const bundled = (data) => [{ output_type: 'display_data', data }]
const shown = (show, x) => bundled(notebook.run(() => show(x)).bundle.data)

describe('text', () => {
  test.each([
    ['loss 0.123456', 'loss 0.123457'],
    ['1e-7 apart', '-2.5e-8 apart'],
    ['[ 0.99999994,  2 ]', '[\n  1,\n  2\n]'],
    ['total 16777216.', 'total 16777218.'],
    ['took 1.00001s', 'took 1s'],
    ['\x1b[33m3\x1b[39m', '3'],
  ])('%j matches %j', (saved, got) => {
    expect(differences(printed(saved), printed(got))).toEqual([])
  })

  test.each([
    ['a\nloss 0.5, 0.25', 'a\nloss 0.5, 0.26', 'line 2, column 11: 0.25 | 0.26'],
    ['60000 rows', '60001 rows', 'line 1, column 1: 60000 | 60001'],
    ['x 1.5', 'x -1.5', 'line 1, column 3: 1.5 | -1.5'],
    ['x 1.5', 'x NaN', 'line 1, column 3: "1.5" | "NaN"'],
    ['float32', 'float64', 'line 1, column 1: "float32" | "float64"'],
    ['v 1.20.1', 'v 1.2.1', 'line 1, column 5: "20.1" | "2.1"'],
    ['a b', 'ab', 'line 1, column 1: "a b" | "ab"'],
    ['done', 'done twice', 'line 1, column 5: nothing | "twice"'],
  ])('%j differs from %j', (saved, got, message) => {
    expect(differences(printed(saved), printed(got))).toEqual([`stdout, ${message}`])
  })

  test('a stream may be cut anywhere, but not moved to the other', () => {
    expect(differences([...printed(['1', '2']), ...printed('3\n')], printed('123\n'))).toEqual([])
    expect(differences(printed('oops'), printed('oops', 'stderr'))).toHaveLength(2)
  })
})

test('other outputs compare by MIME type, JSON by path, and errors without their tracebacks', () => {
  const json = (rate) => bundled({ 'application/json': { runs: [{ rate }] }, 'image/png': String(rate) })
  expect(differences(json(0.5), json(0.500001))).toEqual([])
  expect(differences(json(0.5), json(0.6))).toEqual(['application/json.runs[0].rate: 0.5 | 0.6'])
  expect(differences(json(1), bundled({ 'text/plain': '1' }))[0]).toMatch(/^MIME types/)
  expect(differences(json(1), [])).toEqual(['number of displays: 1 | 0'])
  const error = (evalue, line) => [{ output_type: 'error', ename: 'Error', evalue, traceback: [line] }]
  expect(differences(error('bad', 'here'), error('bad', 'there'))).toEqual([])
  expect(differences(error('bad', 'here'), [])).toHaveLength(1)
})

describe("Warpbook's displays", () => {
  const asGradient = (x) => {
    const weight = wb.parameter(wb.onesLike(x))
    weight.grad = x
    gradTable({ weight })
  }
  const cases = [
    ['a small tensor', display, [4, 5], /^tensor element \[2, 3\]: \S+ \| 9\.0/],
    ['a large tensor', display, [40, 50], /^tensor max: \S+ \| 9$/],
    ['a small heatmap', heatmap, [4, 5], /^heatmap element \[2, 3\]: \S+ \| 9$/],
    ['a large heatmap', (x) => heatmap(x, { range: [-9, 9] }), [40, 50], /^heatmap element \[2, 3\]: .* \| about 9$/],
    ['a pooled heatmap', (x) => heatmap(x, { range: [-9, 9] }), [300, 300], /^heatmap block \[2, 2\]: .* about 9$/],
    ['facets', (x) => heatmap(x.reshape([20, 2, 50]), { range: [-9, 9] }), [40, 50], /^heatmap element \[1, 0, 3\]/],
    ['a gradient table', asGradient, [40, 50], /^table row 1 \(weight\), grad norm: /],
    ['a plot', (x) => plot({ loss: x.flatten() }), [4, 5], /^chart loss, y\[13\]: \S+ \| 9$/],
    ['a histogram', histogram, [40, 50], /^chart .*y\[\d+\]/],
    ['an image', (x) => images(x, { range: [-9, 9] }), [40, 50], /^image 0, pixel \[\d+, \d+\]: \d+ \| 255$/],
  ]

  test.each(cases)('%s passes with rounding errors, and fails with one changed value', (_, show, shape, message) => {
    for (let seed = 0; seed < 5; seed++) {
      wb.seed(seed)
      const x = wb.randn(shape)
      const saved = shown(show, x)
      const drifted = x.mul(wb.randn(shape).mul(1e-6).add(1))
      expect(differences(saved, shown(show, drifted))).toEqual([])
      expect(differences(saved, shown(show, x.withSlice([2, 3], 9)))[0]).toMatch(message)
    }
  })

  test('figures that round apart match, but a short one that changed does not', () => {
    const summaryOf = (...values) => shown(display, wb.tensor(values))
    const around = (middle) => [middle, 0.5, 0.25, 0, 0, 0, 0]
    expect(differences(summaryOf(...around(1.2349999)), summaryOf(...around(1.2350001)))).toEqual([])
    expect(differences(summaryOf(0.0123499, 1), summaryOf(0.0123501, 1))).toEqual([])
    expect(differences(summaryOf(1.25, 2), summaryOf(1.26, 2))).toEqual(['tensor element [0]: 1.25 | 1.26'])
    expect(differences(summaryOf(1, NaN), summaryOf(1, Infinity))).toEqual(['tensor element [1]: NaN | inf'])
  })

  test('a NaN that moves in a large heatmap is found, and so is a new shape', () => {
    const withNaN = (row) => shown(heatmap, wb.ones([40, 50]).withSlice([row, 0], NaN))
    expect(differences(withNaN(1), withNaN(2))[0]).toBe('heatmap element [1, 0]: about NaN | about 1')
    expect(differences(withNaN(1), shown(heatmap, wb.ones([50, 40])))[0]).toBe('heatmap.shape[0]: 40 | 50')
  })

  test('a saved display that was edited or damaged fails', () => {
    const got = shown(display, wb.tensor([1, 2]))
    const edited = (fields) => bundled({ ...got[0].data, ...fields })
    expect(differences(edited({ 'text/plain': 'float32 [2]\n[1, 3]' }), got)).toEqual([
      'text/plain, line 2, column 5: 3 | 2',
    ])
    const picture = shown(heatmap, wb.arange(2000))
    expect(differences(bundled({ ...picture[0].data, 'image/png': 'AAAA' }), picture)[0]).toContain('cannot be read')
  })
})

test.each([display, heatmap])('a large integer must be the same in %o', (show) => {
  const outputsOf = (value) => shown(show, wb.tensor([[value, 5]], { dtype: 'int32' }))
  expect(differences(outputsOf(2000001), outputsOf(2000001))).toEqual([])
  expect(differences(outputsOf(2000001), outputsOf(2000101))[0]).toMatch(/element \[0, 0\]: 2000001 \| 2000101$/)
})
