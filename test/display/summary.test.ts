import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { setDisplayHost } from '../../kernel/display/host.js'
import { bundleOf, display, gradTable, heatmap, histogram, images, plot } from '../../kernel/display/index.js'
import * as wb from '../../kernel/tensor/index.js'
import { noise, notebook, SEEDED, useNotebook } from './notebook.js'

useNotebook()
const shown = (value: unknown) => notebook.run(() => display(value))
const factsOf = (x: wb.Tensor) => Object.fromEntries(shown(x).payload.facts)

test('a few values are shown in full', () => {
  expect(shown(wb.tensor(Math.LN10)).text).toBe('float32 scalar\n2.3026')
  expect(
    shown(
      wb.tensor(
        [
          [1, -20.5],
          [NaN, 4],
        ],
        { requiresGrad: true },
      ),
    ).text,
  ).toBe('float32 [2, 2]  requires grad\n[[  1.0, -20.5],\n [  NaN,   4.0]]')
  expect(shown(wb.tensor([1, 0]).gt(0)).text).toBe('bool [2]\n[true, false]')
  expect(shown(wb.tensor(BigInt64Array.of(2n ** 62n + 1n))).text).toBe('int64 [1]\n[4611686018427387905]')
})

test('statistics are of the finite values, and the rest are counted', () => {
  const cell = fc.oneof(
    { arbitrary: fc.integer({ min: -900, max: 900 }), weight: 12 },
    fc.constantFrom(NaN, Infinity, -Infinity),
  )
  const property = fc.property(fc.array(cell, { minLength: 7, maxLength: 300 }), (rest) => {
    const values = [-901, 901, ...rest]
    const finite = values.filter(Number.isFinite)
    const mean = finite.reduce((sum, value) => sum + value) / finite.length
    const std = Math.sqrt(finite.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (finite.length - 1))
    const { payload } = shown(wb.tensor(values))
    const facts = Object.fromEntries(payload.facts)
    expect([facts.min, facts.max]).toEqual(['-901', '901'])
    expect(Math.abs(facts.mean - mean)).toBeLessThanOrEqual(0.006 * Math.abs(mean) + 1e-3)
    expect(Math.abs(facts.std - std)).toBeLessThan(0.006 * std)
    const [nan, positiveInfinity, negativeInfinity] = [NaN, Infinity, -Infinity].map(
      (kind) => values.filter((value) => Object.is(value, kind)).length,
    )
    expect(payload.nonFinite).toEqual({ nan, positiveInfinity, negativeInfinity })
  })
  fc.assert(property, SEEDED)
})

test.each(['float32', 'float64', 'float16', 'bfloat16', 'int32', 'int64', 'uint8'] as const)(
  '%s has right statistics',
  (dtype) => {
    const x = wb.tensor(Array.from({ length: 70000 }, (_, index) => (index % 2) * 200)).cast(dtype)
    expect(factsOf(x)).toEqual({ min: '0', max: '200', mean: '100', std: '100', zeros: '50%' })
  },
)

test('values near the ends of the float range have a finite spread', () => {
  const alternating = (size: number) => Array.from({ length: 1000 }, (_, index) => (index % 2 ? size : -size))
  expect(factsOf(wb.tensor(alternating(3e30))).std).toBe('3e30')
  expect(factsOf(wb.tensor(alternating(3e-30))).std).toBe('3e-30')
  expect(factsOf(wb.tensor(alternating(1e200), { dtype: 'float64' })).std).toBe('1e200')
})

test('empty, constant, all-NaN and boolean tensors say what they are', () => {
  expect(shown(wb.zeros([0, 3])).text).toBe('float32 [0, 3]  empty')
  expect(shown(wb.full([20, 20], 7)).text).toBe('float32 [20, 20]  all 7')
  expect(shown(wb.full([200], NaN)).text).toBe('float32 [200]  200 × NaN')
  expect(shown(wb.arange(200).lt(50)).text).toBe('bool [200]  true 25%')
})

test('the histogram shows a lone outlier that its sample misses', () => {
  const values = new Float32Array(100_000)
  values[12_346] = 1
  expect(shown(wb.tensor(values)).payload.histogram).toBe(`8${'0'.repeat(22)}1`)
})

test('a few distinct integers get a bin each', () => {
  expect(shown(wb.arange(100).mod(4).minimum(2).cast('int32')).payload.histogram).toBe('448')
})

test('the device is named only in the metadata', () => {
  const x = wb.tensor(noise(500))
  const output = shown(x)
  expect(output.details.device).toBe(x.device)
  expect(JSON.stringify(output.bundle.data)).not.toContain(x.device)
})

test('displaying changes neither the random stream nor any gradient', () => {
  const run = (look: (x: wb.Tensor) => void) => {
    wb.seed(3)
    const w = wb.randn([40, 40], { requiresGrad: true })
    const hidden = w.mul(wb.rand([40, 40])).tanh()
    look(hidden)
    hidden.sum().backward()
    look(w)
    return [w.grad?.data(), wb.rand([4]).data()]
  }
  const lookEveryWay = (x: wb.Tensor) => {
    for (const show of [display, heatmap, histogram, images, gradTable]) show(x)
    plot(x.flatten())
  }
  expect(run(lookEveryWay)).toEqual(run(() => {}))
})

test('an object displays itself through Jupyter.display, and others as text', () => {
  const selfShowing = (data: unknown) => ({ [Symbol.for('Jupyter.display')]: () => data })
  expect(bundleOf(selfShowing({ 'text/html': '<b>x</b>', 'image/png': Uint8Array.of(1, 2, 3) }))).toEqual({
    data: { 'text/html': '<b>x</b>', 'image/png': 'AQID' },
    metadata: {},
  })
  expect(() => bundleOf(selfShowing('x'))).toThrow(/keyed by MIME type, got 'x'/)
  for (const value of [null, undefined, 1, 'text', {}, [wb.tensor(1)]]) expect(bundleOf(value)).toBeUndefined()
  expect(shown({ a: 1 }).text).toBe('{ a: 1 }')
})

test('with no kernel a display prints its text', () => {
  setDisplayHost(undefined)
  const log = vi.spyOn(console, 'log').mockImplementation(() => {})
  display(wb.tensor([1, 2]))
  expect(log.mock.calls).toEqual([['float32 [2]\n[1, 2]']])
  log.mockRestore()
})
