import fc from 'fast-check'
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { expectNear } from './expect.js'

test('gemm does not read c when beta is 0', () => {
  expectNear(wb.blas.gemm(wb.tensor([[1, 2]]), wb.tensor([[3], [4]]), { c: wb.tensor([[NaN]]), beta: 0 }), [[11]], 0)
})

test('a float32 product keeps every bit of its inputs', () => {
  const product = wb.full([256, 256], 2049.25).matmul(wb.eye(256))
  expect(new Set(product.data())).toEqual(new Set([2049.25]))
})

test('asum, iamax and iamin go by absolute value, and count from 0', () => {
  expect(wb.blas.asum(wb.tensor([1, -2])).item()).toBe(3)
  expect(wb.blas.iamax(wb.tensor([1, -5, 3])).item()).toBe(1)
  expect(wb.blas.iamin(wb.tensor([3, 1, 5])).item()).toBe(1)
})

test.each(['float16', 'bfloat16'] as const)('a %s product accumulates in float32', (dtype) => {
  expectNear(wb.ones([1, 8192], { dtype }).matmul(wb.ones([8192, 1], { dtype })), [[8192]], 0)
})

// Whole numbers make every order of summing exact. The sizes lie on both sides of the GPU's tiles and steps.
test('float32 products of any size, offset and transposition are exact on whole numbers', () => {
  wb.seed(5)
  const side = fc.oneof(fc.integer({ min: 2, max: 70 }), fc.constantFrom(16, 32, 64, 96))
  const depth = fc.oneof(side, fc.integer({ min: 250, max: 1400 }))
  const layout = fc.record({ transposed: fc.boolean(), margin: fc.constantFrom(0, 0, 1, 4) })
  function operand(batch, rows, columns, { transposed, margin }) {
    const [down, across] = transposed ? [columns, rows] : [rows, columns]
    // NaN in the margin shows a read past the edge.
    const values = wb.randint(-8, 9, [batch, down, across]).cast('float32')
    const whole = wb.concat([wb.full([batch, down, margin], NaN), values], 2)
    const part = wb.parameter(whole, { requiresGrad: false }).slice(null, null, [margin, null])
    return transposed ? part.transpose(1, 2) : part
  }
  const property = fc.property(
    fc.integer({ min: 1, max: 3 }),
    side,
    depth,
    side,
    layout,
    layout,
    (batch, m, k, n, ofA, ofB) => {
      const [a, b] = [operand(batch, m, k, ofA), operand(batch, k, n, ofB)]
      const [left, right] = [a.data(), b.data()] as Float32Array[]
      const expected = Float32Array.from({ length: batch * m * n }, (_, at) => {
        const row = Math.floor(at / n)
        let sum = 0
        for (let i = 0; i < k; i++) sum += left[row * k + i] * right[(Math.floor(row / m) * k + i) * n + (at % n)]
        return sum
      })
      return a
        .matmul(b)
        .data()
        .every((value, at) => value === expected[at])
    },
  )
  fc.assert(property, { seed: 1, numRuns: 60 })
})

test('an infinity in a product reaches only its own row', () => {
  const a = wb.ones([3, 19]).withSlice([1, 18], Infinity)
  expectNear(
    a.matmul(wb.ones([19, 2])),
    [
      [19, 19],
      [Infinity, Infinity],
      [19, 19],
    ],
    0,
  )
})
