import { parse } from 'csv-parse/sync'
import fc from 'fast-check'
import { describe, expect, test, vi } from 'vitest'
import { toCsv } from '../../extension/src/csv.js'
import { compareCells } from '../../extension/src/sorting.js'
import { display, gradTable } from '../../kernel/display/index.js'
import * as wb from '../../kernel/tensor/index.js'
import { noise, notebook, Output, SEEDED, useNotebook } from './notebook.js'

vi.mock('../../kernel/tensor/index.js', async (original) => {
  const tensors = await original<typeof wb>()
  return { ...tensors, readAll: vi.fn(tensors.readAll) }
})

useNotebook()
const shown = (...args: Parameters<typeof gradTable>) => notebook.run(() => gradTable(...args))

/** A parameter whose gradient is exactly `gradient`. */
function withGradient(weights: number[], gradient: number[], dtype: 'float32' | 'float16' = 'float32') {
  const parameter = wb.tensor(weights, { dtype, requiresGrad: true })
  parameter.mul(wb.tensor(gradient, { dtype })).sum().backward()
  return parameter
}
const all = (value: number, length = 10) => Array(length).fill(value)

test('each figure agrees with plain arithmetic', () => {
  const pairs = fc.array(fc.tuple(fc.integer({ min: 1, max: 99 }), fc.integer({ min: -3, max: 3 })), {
    minLength: 1,
    maxLength: 3000,
    size: 'max',
  })
  const property = fc.property(pairs, (entries) => {
    const [weights, gradient] = [0, 1].map((side) => entries.map((entry) => entry[side]))
    const [row] = shown({ w: withGradient(weights, gradient) }).records
    expect(row['weight norm'] / Math.hypot(...weights)).toBeCloseTo(1, 5)
    expect(row['grad norm']).toBeCloseTo(Math.hypot(...gradient), 3)
    expect(row.ratio).toBeCloseTo(Math.hypot(...gradient) / Math.hypot(...weights), 5)
    expect([row['grad min'], row['grad max']]).toEqual([Math.min(...gradient), Math.max(...gradient)])
    expect(row.zeros).toBe(gradient.filter((value) => value === 0).length / gradient.length)
  })
  fc.assert(property, SEEDED)
})

test.each([
  ['fine', all(1), all(99)],
  ['exploding', all(1), all(101)],
  ['fine', all(0), all(9)],
  ['exploding', all(0), all(11)],
  ['exploding', all(1), all(1e30)],
  ['fine', all(1), all(2e-6)],
  ['vanishing', all(1), all(0.5e-6)],
  ['vanishing', all(1), all(1e-30)],
  ['fine', all(1), [1, 1, ...all(0, 8)]],
  ['mostly dead', all(1), [1, ...all(0, 9)]],
  ['mostly dead', all(1), all(0)],
  ['non-finite', all(1), [NaN, ...all(1, 9)]],
  ['non-finite', all(1), [-Infinity, ...all(1, 9)]],
  ['non-finite', [Infinity, ...all(1, 9)], all(1)],
])('case %# is %s, by the documented thresholds', (verdict, weights, gradient) => {
  const output = shown([withGradient(weights, gradient)])
  expect(output.records[0].verdict).toBe(verdict)
  expect(output.payload.notes).toEqual(verdict === 'fine' ? [] : [expect.stringMatching(`^${verdict}: `)])
})

test('a half-precision norm does not overflow', () => {
  const [row] = shown([withGradient(all(60000, 100), all(1, 100), 'float16')]).records
  expect(row).toMatchObject({ verdict: 'fine', 'weight norm': 600000 })
})

test('a model reads well as text, with each broken gradient given its own finite range', () => {
  const parameters = {
    a: withGradient([3, 4], [NaN, 2]),
    b: withGradient([3, 4], [1, 1]),
    c: withGradient([3, 4], [-7, Infinity]),
    unused: wb.parameter(wb.zeros([0, 2])),
  }
  expect(
    shown({ parameters: () => parameters })
      .text.split('\n')
      .slice(0, 6),
  ).toEqual([
    'Gradients  4 parameters, 6 values, total grad norm NaN',
    'parameter  verdict     shape   weight norm  grad norm  ratio  grad min  histogram  grad max  zeros',
    'a          non-finite  [2]               5        NaN    NaN         2  –                 2     0%',
    'b          fine        [2]               5       1.41  0.283         1  –                 1     0%',
    'c          non-finite  [2]               5        inf    inf        -7  –                -7     0%',
    'unused     missing     [0, 2]            0          –      –         –  –                 –      –',
  ])
})

test('many parameters take one read from the device', () => {
  const parameters = Array.from({ length: 30 }, () => withGradient([...noise(2000)], [...noise(2000)]))
  vi.mocked(wb.readAll).mockClear()
  const direct = vi.spyOn(wb.Tensor.prototype, 'data')
  expect(shown(parameters).records).toHaveLength(30)
  expect(wb.readAll).toHaveBeenCalledOnce()
  expect(direct).not.toHaveBeenCalled()
  direct.mockRestore()
})

test('one small tensor lists its elements', () => {
  const x = wb.tensor(
    [
      [0.1, 2],
      [3, 4],
    ],
    { requiresGrad: true },
  )
  expect(shown(x).records[0]).toEqual({ index: '[0, 0]', value: 0.1, gradient: null })
  x.mul(x).sum().backward()
  expect(shown(x).payload.rows).toEqual([
    ['[0, 0]', 0.1, 0.2],
    ['[0, 1]', 2, 4],
    ['[1, 0]', 3, 6],
    ['[1, 1]', 4, 8],
  ])
})

test('a row opens into a heatmap of its gradient or its weights', () => {
  const w = withGradient([1, 2], [3, 4])
  const { source } = shown({ w, idle: wb.parameter(wb.ones([2])) }).details
  const open = (row: number, part: string) => notebook.ask({ type: 'row', source, row, part })
  const valuesOf = (part: string) => new Output(open(0, part).bundle as never).payload.values
  expect([valuesOf('gradient'), valuesOf('weights')]).toEqual([
    [3, 4],
    [1, 2],
  ])
  expect(open(1, 'gradient').error).toMatch(/no gradient/)
  w.assign(w.add(1))
  expect(open(0, 'weights').error).toMatch(/have changed/)
})

test('what is not a tensor is named in the error', () => {
  expect(() => gradTable({ w: 3 } as never)).toThrow("gradTable: 'w' is not a tensor: 3")
  expect(() => gradTable(undefined as never)).toThrow(
    /expected a model, a record of tensors or a tensor, got undefined/,
  )
})

describe('reports', () => {
  const tagged = <Report extends object>(tag: string, report: Report) =>
    Object.defineProperty(report, Symbol.toStringTag, { value: tag })
  const textOf = (report: object) => notebook.run(() => display(report)).text.split('\n')

  test('a failed gradient check puts the worst element first', () => {
    const inputs = [{ analytic: wb.tensor([1, 2, 3]), numeric: wb.tensor([1, 2, 3.5]), maxError: 0.5 }]
    const output = shown(tagged('GradcheckReport', { ok: false, inputs }))
    expect(output.text.split('\n')[0]).toBe('Gradient check FAILED  the greatest error is 0.5')
    expect(output.records[0]).toEqual({ input: 0, index: '[2]', analytic: 3, numeric: 3.5, difference: 0.5 })
  })

  test('a profile gives each kernel its share', () => {
    const kernels = [
      { name: 'sum', calls: 1000, microseconds: 75, bytes: 2 ** 30, bandwidthShare: 0.93 },
      { name: 'add', calls: 2, microseconds: 25, bytes: 2048, bandwidthShare: NaN },
    ]
    expect(textOf(tagged('Profile', { kernels }))).toEqual([
      'Profile  2 kernels, 100 µs',
      'kernel  calls  time (µs)  of total  bytes  of bandwidth',
      'sum     1,000         75       75%  1 GiB           93%',
      'add         2         25       25%  2 KiB             –',
    ])
  })

  test("the engine's own reports are recognised", () => {
    const x = wb.tensor([0, 4], { requiresGrad: true })
    expect(textOf(wb.memory())[2]).toMatch(/^( *[\d.]+ (B|KiB|MiB)){3}$/)
    expect(textOf(wb.profile(() => x.exp().data()))[0]).toMatch(/^Profile {2}\d kernels?, /)
    expect(textOf(wb.gradcheck((y) => y.square().sum(), [x]))).toEqual([
      'Gradient check passed',
      'input  index  analytic  numeric  difference',
      '    0  [0]           0        0           0',
      '    0  [1]           8        8           0',
    ])
    const report = wb.findNonFinite(() => x.sqrt().sum().backward()) as object
    expect(textOf(report)[2]).toMatch(/^sqrt +backward +\[2\] .*gradTable.test.ts:\d+/)
  })
})

test('names stay text in HTML and in CSV, and numbers stay numbers', () => {
  const names = ['=1+2', '<img src=x>', 'a,"b"\nc']
  const output = shown(Object.fromEntries(names.map((name) => [name, withGradient([3, 4], [-1, -Infinity])])))
  expect(output.html).not.toContain('<img')
  const records = parse(toCsv(output.payload.columns, output.payload.rows), { columns: true }) as Record<
    string,
    string
  >[]
  expect(records.map((record) => record.parameter)).toEqual(["'=1+2", names[1], names[2]])
  expect(records[0]).toMatchObject({ 'grad min': '-1', 'grad norm': 'Infinity', shape: '[2]' })
})

test('cells sort by value, urgency or natural order, with empty ones last', () => {
  const sorted = (type: 'number' | 'text' | 'verdict', cells: (string | number | null)[], direction = 1) =>
    cells.toSorted((a, b) => compareCells(a, b, { name: '', type }, direction))
  expect(sorted('number', [null, 2, 'NaN', 10, '-Infinity'], -1)).toEqual(['NaN', 10, 2, '-Infinity', null])
  expect(sorted('text', ['layer10', 'layer2'])).toEqual(['layer2', 'layer10'])
  expect(sorted('verdict', ['fine', 'missing', 'non-finite'])).toEqual(['non-finite', 'missing', 'fine'])
})
