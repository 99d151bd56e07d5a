import { product } from '../../engine/arithmetic.js'
import { type Indices, indicesOf, optionsOf } from '../arguments.js'
import { reshape } from '../ops/basic.js'
import * as indexing from '../ops/indexing.js'
import { dot, matmul, outer } from '../ops/products.js'
import * as views from '../ops/views.js'
import { type Axes, axesOf, axisOf, copyOfList, type Shape, show, showShape } from '../shape.js'
import { inputOf, type Operand, type Tensor, variableOf, wrap } from '../tensor.js'

function scattered(
  op: 'scatter' | 'scatterAdd',
  tensor: Tensor,
  axis: number,
  indices: Indices,
  source: Operand,
): Tensor {
  const x = variableOf(op, tensor)
  return wrap(indexing.scatter(op, x, axis, indicesOf(op, indices, x.device), inputOf(op, source)))
}

export abstract class ShapeMethods {
  /** The same elements in another shape. One size may be -1, to be worked out. */
  reshape(this: Tensor, shape: Shape): Tensor {
    return wrap(views.reshapeTo(variableOf('reshape', this), shape))
  }

  /** Swaps two axes, by default the last two. */
  transpose(this: Tensor, a = -2, b = -1): Tensor {
    return wrap(views.transpose(variableOf('transpose', this), a, b))
  }

  /** Reorders the axes: axis i of the result is `axes[i]` of this one. */
  permute(this: Tensor, axes: readonly number[]): Tensor {
    const x = variableOf('permute', this)
    const order = copyOfList(axes, x.shape.length)
    if (order?.length !== x.shape.length || axesOf('permute', order, x.shape).length !== order.length)
      throw new RangeError(`permute: ${show(axes)} must name each axis of shape ${showShape(x.shape)} once`)
    return wrap(
      views.permute(
        x,
        order.map((axis) => axisOf('permute', axis, x.shape)),
      ),
    )
  }

  /** The axes in reverse order: a matrix's transpose. */
  get T(): Tensor {
    const x = variableOf('T', this as unknown as Tensor)
    return wrap(views.permute(x, x.shape.map((_, axis) => axis).reverse()))
  }

  /** Drops axes of size 1: those among `axis`, or all of them. */
  squeeze(this: Tensor, axis?: Axes): Tensor {
    const x = variableOf('squeeze', this)
    const axes = axesOf('squeeze', axis, x.shape)
    return wrap(
      reshape(
        x,
        x.shape.filter((dim, other) => dim !== 1 || !axes.includes(other)),
      ),
    )
  }

  /** Adds an axis of size 1 at this position. */
  unsqueeze(this: Tensor, axis: number): Tensor {
    return wrap(views.unsqueeze('unsqueeze', variableOf('unsqueeze', this), axis))
  }

  /** Broadcasts to a larger shape without copying. -1 keeps an axis as it is. */
  expand(this: Tensor, shape: Shape): Tensor {
    return wrap(views.expand(variableOf('expand', this), shape))
  }

  /** Joins the axes from `start` to `end`, both included, into one; by default all of them. */
  flatten(this: Tensor, start = 0, end = -1): Tensor {
    const x = variableOf('flatten', this)
    const [first, last] = [start, end].map((axis) => axisOf('flatten', axis, x.shape))
    if (first > last)
      throw new RangeError(`flatten: axis ${start} comes after axis ${end} in shape ${showShape(x.shape)}`)
    return wrap(reshape(x, x.shape.toSpliced(first, last - first + 1, product(x.shape.slice(first, last + 1)))))
  }

  /** Reverses the order along `axis`, or along all axes. */
  flip(this: Tensor, axis?: Axes): Tensor {
    const x = variableOf('flip', this)
    return wrap(views.flip(x, axesOf('flip', axis, x.shape)))
  }

  /** Adds `[before, after]` elements of `value` (by default 0) to each axis, from the first. A negative amount cuts. */
  pad(this: Tensor, amounts: ReadonlyArray<readonly [number, number]>, options?: { value?: number }): Tensor {
    const { value = 0 } = optionsOf('pad', options, ['value'])
    if (typeof value !== 'number') throw new TypeError(`pad: value must be a number, not ${show(value)}`)
    return wrap(views.pad(variableOf('pad', this), amounts, value))
  }

  /** Part of the tensor, without copying. Each axis takes an index, `[start, stop, step]`, or null for all of it. */
  slice(this: Tensor, ...specs: views.SliceSpec[]): Tensor {
    const x = variableOf('slice', this)
    return wrap(views.readRegion(x, views.sliceRegion('slice', x.shape, specs)))
  }

  /** A copy in which the part that `slice(...specs)` would give is replaced by `value`, broadcast. */
  withSlice(this: Tensor, specs: readonly views.SliceSpec[], value: Operand): Tensor {
    return wrap(views.withSlice(variableOf('withSlice', this), specs, inputOf('withSlice', value)))
  }

  /** Cuts an axis into pieces of one size, the last perhaps shorter, or of the given sizes. */
  split(this: Tensor, sizes: number | readonly number[], axis = 0): Tensor[] {
    return views.split(variableOf('split', this), sizes, axis).map(wrap)
  }

  /** The lower triangle of the last two axes, up to the diagonal `offset` above the main one; 0 elsewhere. */
  tril(this: Tensor, offset = 0): Tensor {
    return wrap(views.triangle('tril', variableOf('tril', this), offset))
  }

  /** The upper triangle of the last two axes, from the diagonal `offset` above the main one; 0 elsewhere. */
  triu(this: Tensor, offset = 0): Tensor {
    return wrap(views.triangle('triu', variableOf('triu', this), offset))
  }

  /** The slices at `indices` along an axis, which their shape replaces. A negative index counts from the end. */
  take(this: Tensor, indices: Indices, axis = 0): Tensor {
    const x = variableOf('take', this)
    return wrap(indexing.take(x, indicesOf('take', indices, x.device), axis))
  }

  /** One element for each index: along axis 1, `result[i][j]` is `this[i][indices[i][j]]`. */
  gather(this: Tensor, axis: number, indices: Indices): Tensor {
    const x = variableOf('gather', this)
    return wrap(indexing.gather(x, axis, indicesOf('gather', indices, x.device)))
  }

  /** A copy with `source` written where `gather` would read. The last of repeated indices wins. */
  scatter(this: Tensor, axis: number, indices: Indices, source: Operand): Tensor {
    return scattered('scatter', this, axis, indices, source)
  }

  /** A copy with `source` added where `gather` would read. Repeated indices add up, to the same bits every time. */
  scatterAdd(this: Tensor, axis: number, indices: Indices, source: Operand): Tensor {
    return scattered('scatterAdd', this, axis, indices, source)
  }

  /** A copy with `value` wherever the bool `mask` is true. */
  maskedFill(this: Tensor, mask: Tensor, value: Operand): Tensor {
    const op = 'maskedFill'
    return wrap(indexing.maskedFill(variableOf(op, this), variableOf(op, mask), inputOf(op, value)))
  }

  /** A vector of the elements at which the bool `mask` is true. It waits for the device. */
  maskedSelect(this: Tensor, mask: Tensor): Tensor {
    return wrap(indexing.maskedSelect(variableOf('maskedSelect', this), variableOf('maskedSelect', mask)))
  }

  /** The indices of the elements that are not 0, one a row, as int64. It waits for the device. */
  nonzero(this: Tensor): Tensor {
    return wrap(indexing.nonzero(variableOf('nonzero', this)))
  }

  /**
   * The matrix product over the last two axes, with the others broadcast as a batch; a vector stands for one row
   * on the left or one column on the right. `tf32` lets a GPU round float32 inputs to 10 bits for speed.
   */
  matmul(this: Tensor, other: Tensor, options?: { tf32?: boolean }): Tensor {
    const { tf32 } = optionsOf('matmul', options, ['tf32'])
    return wrap(matmul('matmul', variableOf('matmul', this), variableOf('matmul', other), Boolean(tf32)))
  }

  /** The inner product of two vectors. */
  dot(this: Tensor, other: Tensor): Tensor {
    return wrap(dot(variableOf('dot', this), variableOf('dot', other)))
  }

  /** The matrix of all products of two vectors' elements. */
  outer(this: Tensor, other: Tensor): Tensor {
    return wrap(outer(variableOf('outer', this), variableOf('outer', other)))
  }
}
