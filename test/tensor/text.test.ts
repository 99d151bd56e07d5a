import { inspect } from 'node:util'
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'

test('a 0-d tensor reads as its value in text, and any other as its type', () => {
  expect(`loss ${wb.tensor(0.1)}, ${wb.tensor(2n ** 60n + 1n)}, ${wb.ones([2, 3])}`).toBe(
    'loss 0.1, 1152921504606846977, Tensor float32 [2, 3]',
  )
})

test('inspecting shows no more digits than the dtype has', () => {
  expect(inspect(wb.tensor([[0.1, 1 / 3]]))).toBe('Tensor float32 [1, 2] [ [ 0.1, 0.33333334 ] ]')
  expect(inspect(wb.zeros([100]))).toBe('Tensor float32 [100]')
})

test('indexing with brackets and operators outside cells name the method', () => {
  const x = wb.tensor([1, 2])
  expect(() => x[0]).toThrow('use .slice(0)')
  expect(() => x[-1]).toThrow('use .slice(-1)')
  expect(() => x * 2).toThrow('.mul()')
  expect(x.missing).toBeUndefined()
})
