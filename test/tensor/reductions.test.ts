import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { expectError, expectNear } from './expect.js'

function stored(tensor: wb.Tensor) {
  wb.eval(tensor)
  return tensor
}

describe.each(['float32', 'float64'] as const)('in %s', (dtype) => {
  const of = (...values: number[]) => wb.tensor(values, { dtype })

  test('softmax neither overflows nor underflows', () => {
    expectNear(of(100, 101).softmax(), [0.26894142, 0.73105858])
    expectNear(of(-111, -110).softmax(), [0.26894142, 0.73105858])
  })

  test('a row of -Infinity has a softmax of NaN and a logsumexp of -Infinity', () => {
    expectNear(of(-Infinity, -Infinity).softmax(), [NaN, NaN])
    expectNear(of(-Infinity, -Infinity).logsumexp(), -Infinity)
  })

  test('compensation does not turn infinities into NaN', () => {
    expectNear(of(Infinity, Infinity, 1).sum(), Infinity)
    expectNear(of(NaN, Infinity, 2).nansum(), Infinity)
  })

  test('nanprod skips the NaNs it is given and keeps the one it makes', () => {
    expectNear(of(NaN, NaN).nanprod(), 1)
    expectNear(of(2, 0, Infinity).nanprod(), NaN)
  })

  test('the first NaN is the extreme', () => {
    const values = of(2, NaN, 7, NaN)
    expect([values.argmax().item(), values.argmin().item(), values.max().item()]).toEqual([1, 1, NaN])
  })

  test.each([0, 1000, 300_000])('p-norms are right with %d zeros between the entries', (gap) => {
    const values = stored(wb.concat([of(-1), wb.zeros([gap], { dtype }), of(2)]))
    expectNear(wb.stack([1, 3, 0].map((p) => values.norm(p))), [3, 2.08008382, 2])
  })

  test('norms of zeros and infinities', () => {
    expectNear(of(0, 2).norm(-1), 0)
    expectNear(of(Infinity, Infinity).norm(), Infinity)
    expectNear(wb.grad((x) => x.norm())(of(0, 0)), [0, 0])
  })

  test('reductions of an empty matrix', () => {
    const empty = wb.zeros([0, 3], { dtype })
    expect(empty.argmax(1).shape).toEqual([0])
    expectError(() => empty.max(0), 'max', '[0, 3]')
    expectNear(empty.sum(0), [0, 0, 0])
    expectNear(empty.prod(0), [1, 1, 1])
    expectNear(empty.mean(0), [NaN, NaN, NaN])
  })

  test('elementwise ops at their edges', () => {
    expectNear(of(-2, 0, 3).sign(), [-1, 0, 1])
    expectNear(wb.concat([of(NaN).relu(), of(0).sqrt(), of(0).log(), wb.div(1, of(0))]), [NaN, 0, -Infinity, Infinity])
    expectNear(of(NaN, 4).maximum(of(4, NaN)), [NaN, NaN])
  })
})

test('float32 sums pass 2²⁴ along the outer axis', () => {
  expectNear(stored(wb.ones([25_000_000, 2])).sum(0), [25_000_000, 25_000_000], 0)
})

test('a float32 running sum does not drift', () => {
  expectNear(
    stored(wb.full([3_000_000], 0.1))
      .cumsum(0)
      .slice(-1),
    3_000_000 * Math.fround(0.1),
  )
})

test('half types accumulate in float32', () => {
  expectNear(stored(wb.full([70_000], 3, { dtype: 'float16' })).mean(), 3, 0)
  expectNear(stored(wb.ones([4096], { dtype: 'bfloat16' })).sum(), 4096, 0)
})

test.each([
  ['float32', 1e20],
  ['float32', 1e-30],
  ['float64', 1e200],
  ['float64', 1e-200],
] as const)('the %s L2 norm at a scale of %d neither overflows nor underflows', (dtype, scale) => {
  const { value, grad } = wb.valueAndGrad((x) => x.norm())(wb.tensor([3 * scale, 4 * scale], { dtype }))
  expectNear(value, 5 * scale)
  expectNear(grad, [0.6, 0.8])
})

test('fusion does not contract a product into a sum', () => {
  const a = wb.tensor([1.3e19])
  const x = wb.tensor([7.7e9])
  expectNear(a.mul(x).add(a.neg().mul(x)), [0])
})

test('an elementwise op writes every element at every length', () => {
  const aroundPowersOfTwo = Array.from({ length: 11 }, (_, k) => [2 ** (k + 11) - 1, 2 ** (k + 11) + 1]).flat()
  const wrongLengths = [...Array(1101).keys(), ...aroundPowersOfTwo].filter((length) => {
    // Adding the length makes a buffer left from an earlier round wrong in this one.
    const written = wb
      .tensor(new Float32Array(length).map((_, index) => index))
      .add(length)
      .data()
    return written.length !== length || written.some((value, index) => value !== index + length)
  })
  expect(wrongLengths).toEqual([])
})
