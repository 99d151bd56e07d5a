// Sorting and order statistics. NaN sorts above every number.
import * as build from '../../engine/build.js'
import { isFloat, itemSize } from '../../engine/dtype.js'
import { defineOp } from '../../engine/graph.js'
import { floatType } from '../promotion.js'
import { showShape } from '../shape.js'
import { detach, Variable, withGradient } from '../variable.js'
import { cast, fullLike, reshape, widen } from './basic.js'
import * as e from './elementwise.js'
import { gatherAlong, MAX_SORTED, maskedSelect } from './indexing.js'
import { countOf, keptShape } from './reduce.js'
import { argmax, shareAmong } from './reductions.js'
import { concat, moveAxis, narrow, permute, stack } from './views.js'

const SORT_KEY = defineOp('op', 'sortKey')

export interface Sorted {
  readonly values: Variable
  readonly indices: Variable
}

/** Stable, in either direction. */
export function argsort(x: Variable, axis: number, descending: boolean): Variable {
  if (x.shape.length === 0) return cast(fullLike(x, 0), 'int64')
  const last = x.shape.length - 1
  const length = x.shape[axis]
  if (length > MAX_SORTED) throw new RangeError(`sort: an axis has at most 2^31 - 1 elements, not ${length}`)
  const { node, shape } = moveAxis(detach(x), axis, last)
  const keys = new Variable(build.elementwise(SORT_KEY, itemSize(x.dtype) === 8 ? 'int64' : 'int32', [node]), shape)
  const space = { outer: x.size / length || 0, length, inner: 1 }
  const order = build.bulk('sort', [(descending ? e.sub(-1, keys) : keys).node], space)
  order.bounds = { low: 0, high: length - 1 }
  return moveAxis(new Variable(order, shape), last, axis)
}

const sortedBy = (x: Variable, axis: number, indices: Variable): Sorted => ({
  values: gatherAlong(x, axis, indices, true),
  indices,
})

export const sort = (x: Variable, axis: number, descending: boolean): Sorted =>
  sortedBy(x, axis, argsort(x, axis, descending))

export function topk(x: Variable, k: number, axis: number, largest: boolean): Sorted {
  if (k > (x.shape[axis] ?? 1) || (k === 0 && x.shape.length === 0))
    throw new RangeError(
      `topk: k is ${k}, but axis ${axis} of shape ${showShape(x.shape)} has ${x.shape[axis] ?? 1} elements`,
    )
  if (x.shape.length === 0) return sort(x, axis, largest)
  return sortedBy(x, axis, k === 1 && largest ? argmax(x, [axis]) : narrow(argsort(x, axis, largest), axis, 0, k))
}

/** A function from a rank to that element of each run over the axes, NaN if the run has one. */
function ranked(op: string, x: Variable, axes: readonly number[]): (rank: number) => Variable {
  const length = countOf(x.shape, axes)
  if (length === 0)
    throw new RangeError(
      `${op}: there is nothing to reduce over axes ${showShape(axes)} of shape ${showShape(x.shape)}`,
    )
  const others = x.shape.map((_, axis) => axis).filter((axis) => !axes.includes(axis))
  const rows = reshape(permute(x, [...others, ...axes]), [x.size / length, length])
  const order = argsort(rows, 1, false)
  const last = narrow(order, 1, length - 1, 1)
  const hasNan = e.isNan(gatherAlong(detach(rows), 1, last))
  const nanAt = op === 'median' ? argmax(e.isNan(rows), [1]) : last
  return (rank) =>
    reshape(gatherAlong(rows, 1, e.where(hasNan, nanAt, narrow(order, 1, rank, 1)), true), keptShape(x.shape, axes))
}

/** The lower of the two middle values. Over the whole tensor, ties share the gradient, as in PyTorch. */
export function median(x: Variable, axes: readonly number[], isWhole: boolean): Variable {
  if (isWhole && x.size === 0 && isFloat(x.dtype))
    return withGradient(fullLike(x, Number.NaN, keptShape(x.shape, axes)), [x], () => fullLike(x, 0))
  const middle = ranked('median', isWhole ? detach(x) : x, axes)(Math.floor((countOf(x.shape, axes) - 1) / 2))
  return isWhole ? withGradient(middle, [x], (g, _, y) => shareAmong(g, e.or(e.eq(x, y), e.isNan(x)), axes)) : middle
}

/** Linear interpolation between ranks, with one leading entry for each of `levels`. */
export function quantiles(x: Variable, levels: readonly number[], axes: readonly number[]): Variable {
  const at = ranked('quantile', isFloat(x.dtype) ? widen(x) : cast(x, 'float64'), axes)
  const results = levels.map((level) => {
    const rank = level * (countOf(x.shape, axes) - 1)
    const [below, above] = [at(Math.floor(rank)), at(Math.ceil(rank))]
    const weight = rank - Math.floor(rank)
    const gap = e.sub(above, below)
    // Measuring from the nearer end keeps both ends exact.
    return weight < 0.5 ? e.add(below, e.mul(gap, weight)) : e.sub(above, e.mul(gap, 1 - weight))
  })
  return cast(stack(results, 0), floatType(x.dtype))
}

export function unique(x: Variable): Variable {
  const { values } = sort(reshape(detach(x), [x.size]), 0, false)
  if (x.size <= 1) return values
  const changes = e.ne(narrow(values, 0, 1, x.size - 1), narrow(values, 0, 0, x.size - 1))
  return maskedSelect(values, concat('unique', [fullLike(changes, 1, [1]), changes], 0))
}
