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
