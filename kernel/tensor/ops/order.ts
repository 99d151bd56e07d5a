// Sorting and order statistics. NaN sorts above every number.
import * as build from '../../engine/build.js'
import { isFloat, itemSize } from '../../engine/dtype.js'
import { type Bounds, defineOp } from '../../engine/graph.js'
import { download } from '../host.js'
import { floatType } from '../promotion.js'
import { showShape } from '../shape.js'
import { detach, Variable, withGradient } from '../variable.js'
import { cast, fullLike, reshape, widen } from './basic.js'
import * as e from './elementwise.js'
import { gatherAlong, MAX_SORTED, maskedSelect, positionsOfTrue } from './indexing.js'
import { countOf, keptShape } from './reduce.js'
import { argmax, max, min, shareAmong } from './reductions.js'
import { concat, flip, moveAxis, narrow, permute, stack } from './views.js'

const MIN_COUNTED = 4096
const SORT_KEY = defineOp('op', 'sortKey')

export interface Sorted {
  readonly values: Variable
  readonly indices: Variable
}

/** Stable, in either direction. It gives `count` positions, from rank `first` on. */
export function argsort(
  x: Variable,
  axis: number,
  descending: boolean,
  first = 0,
  count: number = x.shape[axis],
): Variable {
  if (x.shape.length === 0) return cast(fullLike(x, 0), 'int64')
  const last = x.shape.length - 1
  const length = x.shape[axis]
  if (length > MAX_SORTED) throw new RangeError(`sort: an axis has at most 2^31 - 1 elements, not ${length}`)
  const { node, shape } = moveAxis(detach(x), axis, last)
  const keys = new Variable(build.elementwise(SORT_KEY, itemSize(x.dtype) === 8 ? 'int64' : 'int32', [node]), shape)
  const space = { outer: x.size / length || 0, length, inner: 1 }
  const order = build.bulk('sort', [(descending ? e.sub(-1, keys) : keys).node], space, count, first)
  order.bounds = { low: 0, high: length - 1 }
  return moveAxis(new Variable(order, shape.with(last, count)), last, axis)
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
  return sortedBy(x, axis, k === 1 && largest ? argmax(x, [axis]) : argsort(x, axis, largest, 0, k))
}

/** A function from a rank between `first` and `last` to that element of each run over the axes, NaN if the run has one. */
function ranked(
  op: string,
  x: Variable,
  axes: readonly number[],
  first: number,
  last: number,
): (rank: number) => Variable {
  const length = countOf(x.shape, axes)
  if (length === 0)
    throw new RangeError(
      `${op}: there is nothing to reduce over axes ${showShape(axes)} of shape ${showShape(x.shape)}`,
    )
  const others = x.shape.map((_, axis) => axis).filter((axis) => !axes.includes(axis))
  const isLast = axes.every((axis, i) => axis === others.length + i)
  const rows = reshape(isLast ? x : permute(x, [...others, ...axes]), [x.size / length, length])
  const order = argsort(rows, 1, false, first, last - first + 1)
  const shape = keptShape(x.shape, axes)
  const positionOf = (rank: number): Variable => (first === last ? order : narrow(order, 1, rank - first, 1))
  const at = (position: Variable): Variable => gatherAlong(rows, 1, position, true)
  if (!isFloat(x.dtype)) return (rank) => reshape(at(positionOf(rank)), shape)
  const greatest = max(detach(rows), [1])
  const hasNan = e.isNan(greatest)
  if (!rows.tape) return (rank) => reshape(e.where(hasNan, greatest, at(positionOf(rank))), shape)
  // PyTorch's median gives the gradient to the first NaN, and its quantile to the last.
  const nanAt = op === 'median' ? argmax(rows, [1]) : e.sub(length - 1, argmax(flip(detach(rows), [1]), [1]))
  return (rank) => reshape(at(e.where(hasNan, nanAt, positionOf(rank))), shape)
}

/** The lower of the two middle values. Over the whole tensor, ties share the gradient, as in PyTorch. */
export function median(x: Variable, axes: readonly number[], isWhole: boolean): Variable {
  if (isWhole && x.size === 0 && isFloat(x.dtype))
    return withGradient(fullLike(x, Number.NaN, keptShape(x.shape, axes)), [x], () => fullLike(x, 0))
  const rank = Math.floor((countOf(x.shape, axes) - 1) / 2)
  const middle = ranked('median', isWhole ? detach(x) : x, axes, rank, rank)(rank)
  return isWhole ? withGradient(middle, [x], (g, _, y) => shareAmong(g, e.or(e.eq(x, y), e.isNan(x)), axes)) : middle
}

/** Linear interpolation between ranks, with one leading entry for each of `levels`. */
export function quantiles(x: Variable, levels: readonly number[], axes: readonly number[]): Variable {
  const ranks = levels.map((level) => level * (countOf(x.shape, axes) - 1))
  const [first, last] = [ranks.reduce((a, b) => Math.min(a, b)), ranks.reduce((a, b) => Math.max(a, b))]
  const at = ranked(
    'quantile',
    isFloat(x.dtype) ? widen(x) : cast(x, 'float64'),
    axes,
    Math.floor(first),
    Math.ceil(last),
  )
  const results = ranks.map((rank) => {
    const [below, above] = [at(Math.floor(rank)), at(Math.ceil(rank))]
    const weight = rank - Math.floor(rank)
    const gap = e.sub(above, below)
    // Measuring from the nearer end keeps both ends exact.
    return weight < 0.5 ? e.add(below, e.mul(gap, weight)) : e.sub(above, e.mul(gap, 1 - weight))
  })
  return cast(stack(results, 0), floatType(x.dtype))
}

function measuredBounds(flat: Variable): Bounds {
  const [low, high] = download([min(flat, [0]), max(flat, [0])]).map((data) => Number(data[0]))
  return { low, high }
}

/** Counting beats sorting when there are no more possible values than elements. */
function uniqueByCounting(flat: Variable): Variable | null {
  const mostBins = Math.max(flat.size, MIN_COUNTED)
  const isCountable = ({ low, high }: Bounds): boolean =>
    Number.isSafeInteger(low) && Number.isSafeInteger(high) && high - low < mostBins
  const known = flat.node.bounds
  const bounds = known && isCountable(known) ? known : measuredBounds(flat)
  if (!isCountable(bounds)) return null
  // Some empty bins cost less than a pass that shifts the values.
  const first = bounds.low >= 0 && bounds.high < mostBins ? 0 : bounds.low
  const count = bounds.high - first + 1
  const shifted = first === 0 ? flat : e.sub(cast(flat, 'int64'), first)
  const bins = first === 0 && flat.dtype === 'int64' ? flat : cast(shifted, count <= 2 ** 31 ? 'int32' : 'int64')
  const counts = build.bulk('count', [bins.node], { outer: 1, length: flat.size, inner: 1 }, count)
  const present = positionsOfTrue(cast(new Variable(counts, [count]), 'bool'))
  return cast(first === 0 ? present : e.add(present, first), flat.dtype)
}

export function unique(x: Variable): Variable {
  const counted = isFloat(x.dtype) || x.size <= 1 ? null : uniqueByCounting(reshape(x, [x.size]))
  if (counted) return counted
  const { values } = sort(reshape(detach(x), [x.size]), 0, false)
  if (x.size <= 1) return values
  const changes = e.ne(narrow(values, 0, 1, x.size - 1), narrow(values, 0, 0, x.size - 1))
  return maskedSelect(values, concat('unique', [fullLike(changes, 1, [1]), changes], 0))
}
