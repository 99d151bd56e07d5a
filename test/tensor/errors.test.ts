import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { expectError } from './expect.js'

const matrix = () => wb.ones([2, 3])
const vector = (length: number) => wb.ones([length])
const integers = (...values: number[]) => wb.tensor(values, { dtype: 'int32' })

/** Each message must name the op and the values at fault. */
const REFUSED_AT_THE_CALL: [what: string, action: () => unknown, ...parts: (string | RegExp)[]][] = [
  ['ragged rows', () => wb.tensor([[1, 2], [3]]), 'tensor', '2', '1'],
  ['text among numbers', () => wb.tensor([1, 'two']), 'tensor', 'two'],
  ['a shape that does not fit the data', () => wb.tensor(new Float32Array(5), { shape: [2, 3] }), '5', '[2, 3]'],
  ['an unknown dtype', () => wb.zeros([1], { dtype: 'float8' }), 'float8', 'float32'],
  ['an unknown dtype in a cast', () => vector(1).cast('double'), 'double', 'float64'],
  ['an unknown device', () => vector(1).to('tpu'), 'tpu'],
  ['a negative size', () => wb.zeros([2, -1]), 'zeros', '-1'],
  ['a fractional size', () => wb.randn([2.5]), 'randn', '2.5'],
  ['a shape that is no array', () => wb.ones(3), 'ones', '3'],
  ['a gradient for integers', () => wb.tensor([1], { dtype: 'int32', requiresGrad: true }), 'int32'],
  ['a step of zero', () => wb.arange(0, 5, 0), 'arange', 'step'],
  ['an endless range', () => wb.arange(Infinity), 'arange', 'Infinity'],
  ['a negative count', () => wb.linspace(0, 1, -2), 'linspace', '-2'],
  ['a diagonal of three axes', () => wb.diag(wb.ones([2, 2, 2])), 'diag', '[2, 2, 2]'],
  ['an empty integer range', () => wb.randint(5, 5, [1]), 'randint', '5'],
  ['a probability above 1', () => wb.bernoulli([1], { p: 1.5 }), 'bernoulli', '1.5'],
  ['a negative deviation', () => wb.normal([1], { std: -1 }), 'normal', '-1'],
  ['reversed bounds', () => wb.uniform([1], { low: 3, high: 2 }), 'uniform', '3', '2'],
  ['more draws than classes', () => wb.multinomial(vector(2), 3, { replacement: false }), 'multinomial', '3', '2'],
  ['item of many', () => matrix().item(), 'item', '[2, 3]'],
  ['an int64 that no number holds', () => wb.tensor(BigInt64Array.of(2n ** 53n + 1n)).item(), '9007199254740993'],
  ['the same in an array', () => wb.tensor(BigInt64Array.of(2n ** 53n + 1n)).toArray(), '9007199254740993'],
  ['shapes that do not broadcast', () => matrix().add(vector(4)), 'add', '[2, 3]', '[4]'],
  ['a missing operand', () => matrix().mul(undefined), 'mul', 'undefined'],
  ['branches that do not broadcast', () => wb.where(matrix().gt(0), vector(4), 0), 'where', '[2, 3]', '[4]'],
  ['an operator outside a cell', () => matrix() * 2, 'mul'],
  ['an axis out of range', () => matrix().sum(5), 'sum', '5', '[2, 3]'],
  ['a negative axis out of range', () => matrix().softmax(-5), 'softmax', '-5'],
  ['a fractional axis', () => matrix().mean(0.5), 'mean', '0.5'],
  ['a repeated axis', () => matrix().sum([1, -1]), 'sum', '[1, -1]'],
  ['the position of the largest of nothing', () => vector(0).argmax(), 'argmax', '[0]'],
  ['too large a k', () => matrix().topk(7), 'topk', '7', '3'],
  ['a quantile above 1', () => matrix().quantile(50), 'quantile', '50'],
  ['counting floats', () => vector(2).bincount(), 'bincount', 'float32'],
  ['a reshape to another size', () => matrix().reshape([4, 2]), 'reshape', '[2, 3]', '[4, 2]'],
  ['two inferred sizes', () => matrix().reshape([-1, -1]), 'reshape', '[-1, -1]'],
  ['an inferred size that does not divide', () => matrix().reshape([4, -1]), 'reshape', '[2, 3]', '[4, -1]'],
  ['a permutation that repeats', () => matrix().permute([0, 0]), 'permute', '[0, 0]'],
  ['expanding a size above 1', () => matrix().expand([4, 3]), 'expand', '[2, 3]', '[4, 3]'],
  ['an index past the end', () => matrix().slice(7), 'slice', '7', '2'],
  ['too many indices', () => matrix().slice(0, 0, 0), 'slice', '[2, 3]'],
  ['a slice with a step of zero', () => matrix().slice([0, 2, 0]), 'slice', 'step'],
  ['a replacement of another shape', () => matrix().withSlice([0], vector(4)), 'withSlice', '[4]', '[3]'],
  ['float indices', () => matrix().take(vector(1)), 'take', 'float32'],
  ['a known index past the end', () => matrix().take([0, 9]), 'take', '9'],
  ['indices of another rank', () => matrix().gather(0, integers(0)), 'gather', '[2, 3]', '[1]'],
  ['a mask of floats', () => matrix().maskedFill(matrix(), 0), 'maskedFill', 'float32'],
  ['joining nothing', () => wb.concat([]), 'concat'],
  ['joining unequal shapes', () => wb.concat([matrix(), wb.ones([2, 4])]), 'concat', '[2, 3]', '[2, 4]'],
  ['stacking unequal shapes', () => wb.stack([vector(2), vector(3)]), 'stack', '[2]', '[3]'],
  ['parts that do not add up', () => vector(5).split([1, 2]), 'split', '5', '[1, 2]'],
  ['parts of size zero', () => vector(5).split(0), 'split', '0'],
  ['a triangle of a vector', () => vector(3).tril(), 'tril', '[3]'],
  ['unequal inner sizes', () => matrix().matmul(wb.ones([4, 5])), 'matmul: inner sizes differ: [2, 3] and [4, 5]'],
  ['unequal batches', () => wb.ones([2, 1, 1]).matmul(wb.ones([3, 1, 1])), 'matmul', '[2, 1, 1]', '[3, 1, 1]'],
  ['a product with a scalar', () => matrix().matmul(wb.tensor(2)), 'matmul', '[]'],
  ['a dot of unequal lengths', () => vector(1).dot(vector(3)), 'dot', '[1]', '[3]'],
  ['a letter with two sizes', () => wb.einsum('ij,j', matrix(), vector(4)), 'einsum', '3', '4'],
  ['an output letter from nowhere', () => wb.einsum('ij->z', matrix()), 'einsum', 'z'],
  ['too few operands', () => wb.einsum('ij,jk', matrix()), 'einsum', '2', '1'],
  ['a gemv of unequal sizes', () => wb.blas.gemv(matrix(), vector(4)), 'gemv', '[2, 3]', '[4]'],
  ['a diagonal of another length', () => wb.blas.dgmm(matrix(), vector(1), { side: 'left' }), 'dgmm', '[2, 3]', '1'],
  ['smoothing above 1', () => wb.crossEntropy(matrix(), [0, 1], { labelSmoothing: 1.5 }), 'crossEntropy', '1.5'],
  ['a negative delta', () => wb.huberLoss(matrix(), matrix(), { delta: -1 }), 'huberLoss', '-1'],
  ['backward from many', () => wb.parameter(matrix()).exp().backward(), 'backward', '[2, 3]'],
  ['backward from a constant', () => matrix().sum().backward(), 'backward', /requiresGrad|parameter/],
  ['grad of many', () => wb.grad((x) => x.exp())(matrix()), 'grad', '[2, 3]'],
  ['assigning to a constant', () => matrix().assign(matrix()), 'assign', 'parameter'],
  ['assigning another shape', () => wb.parameter(matrix()).assign(vector(4)), 'assign', '[2, 3]', '[4]'],
]

test.each(REFUSED_AT_THE_CALL)('refuses %s', (_, action, ...parts) => expectError(action, ...parts))

/** The index 9 at position 1 is computed, so only the device can find it. */
const computed = () => integers(0, 3).square()

test.each([
  ['take', () => vector(3).take(computed())],
  ['gather', () => vector(3).gather(0, computed())],
  ['scatter', () => vector(3).scatter(0, computed(), vector(2))],
  ['scatterAdd', () => vector(3).scatterAdd(0, computed(), vector(2))],
  ['oneHot', () => wb.oneHot(computed(), 3)],
])('%s reports a computed index out of range by the next read, and other tensors survive', (name, action) => {
  const survivor = vector(3).add(1)
  expectError(() => action().toArray(), name, '9', /\b1\b/)
  expect(survivor.sum().item()).toBe(6)
})

test('bincount refuses a negative value', () => {
  expectError(() => integers(1, -7).bincount().toArray(), 'bincount', '-7')
})
