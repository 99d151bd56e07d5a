import { optionsOf } from '../arguments.js'
import { reshape } from '../ops/basic.js'
import { bincount } from '../ops/indexing.js'
import * as order from '../ops/order.js'
import * as r from '../ops/reductions.js'
import { type Axes, axesOf, axisOf, requireInteger, requireNumber, SCALAR, show } from '../shape.js'
import { type Tensor, variableOf, wrap } from '../tensor.js'
import type { Variable } from '../variable.js'

/** Options of every reduction. */
export interface ReduceOptions {
  /** Keeps each reduced axis, with size 1. */
  keepDims?: boolean
}

/** Options of `var` and `std`. */
export interface SpreadOptions extends ReduceOptions {
  /** Subtracted from the count before dividing by it. The default is 1. */
  correction?: number
}

/** Sorted values, and the int64 positions that they came from. */
export interface SortResult {
  values: Tensor
  indices: Tensor
}

type Reduction = (x: Variable, axes: readonly number[]) => Variable

const KEEP_DIMS = ['keepDims'] as const

/** The reduction may put axes of its own in front. */
export function reduced(
  op: string,
  tensor: Tensor,
  axis: Axes | undefined,
  options: ReduceOptions | undefined,
  reduction: Reduction,
): Tensor {
  const x = variableOf(op, tensor)
  const axes = axesOf(op, axis, x.shape)
  const { keepDims } = optionsOf(op, options, KEEP_DIMS)
  const result = reduction(x, axes)
  const added = result.shape.length - x.shape.length
  if (keepDims) return wrap(result)
  const isKept = (_: number, other: number): boolean => !axes.includes(other - added)
  return wrap(reshape(result, axes.length === result.shape.length ? SCALAR : result.shape.filter(isKept)))
}

function spread(op: 'var' | 'std', tensor: Tensor, axis: Axes | undefined, options: SpreadOptions | undefined): Tensor {
  const { correction = 1, keepDims } = optionsOf(op, options, ['correction', 'keepDims'])
  requireNumber(op, 'correction', correction)
  return reduced(op, tensor, axis, { keepDims }, (x, axes) =>
    (op === 'var' ? r.variance : r.deviation)(x, axes, correction),
  )
}

const wrapSorted = ({ values, indices }: order.Sorted): SortResult => ({ indices: wrap(indices), values: wrap(values) })

export abstract class ReductionMethods {
  /** The sum over `axis`, or over all axes. It is accumulated in a wider type, so long sums stay exact. Integers give int64. */
  sum(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('sum', this, axis, options, r.sum)
  }

  /** The product over `axis`, or over all axes. Integers give int64. */
  prod(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('prod', this, axis, options, r.prod)
  }

  /** The sum with NaN counted as 0. */
  nansum(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('nansum', this, axis, options, r.nansum)
  }

  /** The product with NaN counted as 1. */
  nanprod(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('nanprod', this, axis, options, r.nanprod)
  }

  /** The mean over `axis`, or over all axes; NaN for no elements. */
  mean(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('mean', this, axis, options, r.mean)
  }

  /** The mean of the elements that are not NaN. */
  nanmean(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('nanmean', this, axis, options, r.nanmean)
  }

  /** The greatest value, or NaN if there is one. Ties share the gradient. */
  max(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('max', this, axis, options, r.max)
  }

  /** The least value, or NaN if there is one. Ties share the gradient. */
  min(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('min', this, axis, options, r.min)
  }

  /** The position of the first greatest value or NaN, as int64. Over several axes it is their flat position. */
  argmax(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('argmax', this, axis, options, r.argmax)
  }

  /** The position of the first least value or NaN, as int64. Over several axes it is their flat position. */
  argmin(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('argmin', this, axis, options, r.argmin)
  }

  /** `log(sum(exp(x)))`, without overflow. */
  logsumexp(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('logsumexp', this, axis, options, r.logsumexp)
  }

  /** Whether any element is not 0. */
  any(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('any', this, axis, options, r.any)
  }

  /** Whether no element is 0. */
  all(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('all', this, axis, options, r.all)
  }

  /** The variance, by default with Bessel's correction. A large mean costs it no accuracy. */
  var(this: Tensor, axis?: Axes, options?: SpreadOptions): Tensor {
    return spread('var', this, axis, options)
  }

  /** The standard deviation, by default with Bessel's correction. */
  std(this: Tensor, axis?: Axes, options?: SpreadOptions): Tensor {
    return spread('std', this, axis, options)
  }

  /** The vector p-norm for any p: 0 counts the non-zeros and ±Infinity give the extreme sizes. It neither overflows nor underflows. */
  norm(this: Tensor, p = 2, axis?: Axes, options?: ReduceOptions): Tensor {
    requireNumber('norm', 'p', p)
    return reduced('norm', this, axis, options, (x, axes) => r.norm(x, p, axes))
  }

  /** The middle value, or the lower of the two middle values; NaN if there is one. */
  median(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return reduced('median', this, axis, options, (x, axes) => order.median(x, axes, axis === undefined))
  }

  /** The value below which the share `q` lies, interpolated linearly. Several shares make a new first axis. */
  quantile(this: Tensor, q: number | readonly number[], axis?: Axes, options?: ReduceOptions): Tensor {
    const levels: readonly number[] = Array.isArray(q) ? Array.from(q) : [q]
    if (levels.length === 0 || !levels.every((level) => typeof level === 'number' && level >= 0 && level <= 1))
      throw new RangeError(`quantile: q must lie between 0 and 1, not ${show(q)}`)
    return reduced('quantile', this, axis, options, (x, axes) => {
      const all = order.quantiles(x, levels, axes)
      return Array.isArray(q) ? all : reshape(all, all.shape.slice(1))
    })
  }

  /** Running sums along an axis. Integers give int64. */
  cumsum(this: Tensor, axis: number): Tensor {
    const x = variableOf('cumsum', this)
    return wrap(r.cumsum(x, axisOf('cumsum', axis, x.shape)))
  }

  /** `exp(x)` scaled to sum to 1 along an axis, by default the last, without overflow. */
  softmax(this: Tensor, axis: Axes = -1): Tensor {
    const x = variableOf('softmax', this)
    return wrap(r.softmax(x, axesOf('softmax', axis, x.shape)))
  }

  /** The logarithm of `softmax`, exact for very unlikely classes too. */
  logSoftmax(this: Tensor, axis: Axes = -1): Tensor {
    const x = variableOf('logSoftmax', this)
    return wrap(r.logSoftmax(x, axesOf('logSoftmax', axis, x.shape)))
  }

  /** Sorts along an axis, by default the last. Equal values keep their order, and NaN is the greatest. */
  sort(this: Tensor, axis = -1, options?: { descending?: boolean }): SortResult {
    const x = variableOf('sort', this)
    const { descending = false } = optionsOf('sort', options, ['descending'])
    return wrapSorted(order.sort(x, axisOf('sort', axis, x.shape), descending))
  }

  /** The positions that `sort` would give. */
  argsort(this: Tensor, axis = -1, options?: { descending?: boolean }): Tensor {
    const x = variableOf('argsort', this)
    const { descending = false } = optionsOf('argsort', options, ['descending'])
    return wrap(order.argsort(x, axisOf('argsort', axis, x.shape), descending))
  }

  /** The `k` greatest values along an axis in order, or the least with `largest: false`. */
  topk(this: Tensor, k: number, axis = -1, options?: { largest?: boolean }): SortResult {
    const x = variableOf('topk', this)
    const { largest = true } = optionsOf('topk', options, ['largest'])
    return wrapSorted(order.topk(x, requireInteger('topk', 'k', k, 0), axisOf('topk', axis, x.shape), largest))
  }

  /** The distinct values in ascending order. It waits for the device. */
  unique(this: Tensor): Tensor {
    return wrap(order.unique(variableOf('unique', this)))
  }

  /** How often each of 0, 1, 2, ... occurs in an integer vector, or the sum of its `weights`. It may wait for the device. */
  bincount(this: Tensor, options?: { weights?: Tensor; minLength?: number }): Tensor {
    const { weights, minLength = 0 } = optionsOf('bincount', options, ['weights', 'minLength'])
    const amounts = weights === undefined ? undefined : variableOf('bincount', weights)
    return wrap(bincount(variableOf('bincount', this), amounts, requireInteger('bincount', 'minLength', minLength, 0)))
  }
}
