import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { contents } from './expect.js'

test.each([
  ['float32', Float32Array.of(1, 2)],
  ['float64', Float64Array.of(1, 0.1)],
  ['int32', Int32Array.of(1, 2 ** 24 + 1)],
  ['int64', BigInt64Array.of(1n, 2n ** 62n + 1n)],
  ['uint8', Uint8Array.of(1, 255)],
])('a typed array becomes %s, and is copied on the way in and out', (dtype, original) => {
  const source = original.slice()
  const tensor = wb.tensor(source)
  source.reverse()
  tensor.data().reverse()
  expect(contents(tensor)).toEqual({ shape: [2], dtype, data: original })
})

test('a view into a larger typed array gives only its own part', () => {
  expect(wb.tensor(Float32Array.of(1, 2, 3, 4).subarray(1, 3)).toArray()).toEqual([2, 3])
})

test.each([
  ['float16', Float32Array.of(0, 1)],
  ['bfloat16', Float32Array.of(0, 1)],
  ['bool', Uint8Array.of(0, 1)],
] as const)('%s reads back as numbers', (dtype, data) => {
  const tensor = wb.tensor([0, 1], { dtype })
  expect(tensor.data()).toEqual(data)
  expect(tensor.toArray()).toEqual([0, 1])
})

test('toArray nests by the shape, and data is in row order', () => {
  expect(wb.tensor(4).toArray()).toBe(4)
  expect(wb.zeros([2, 0]).toArray()).toEqual([[], []])
  expect(wb.arange(6).reshape([2, 3]).T.data()).toEqual(Float32Array.of(0, 3, 1, 4, 2, 5))
})

test('changing the array that gave a shape does not change the tensor', () => {
  const shape = [2, 3]
  const tensors = [wb.zeros(shape), wb.arange(6).reshape(shape)]
  shape[0] = 9
  for (const tensor of tensors) expect(tensor.shape).toEqual([2, 3])
})
