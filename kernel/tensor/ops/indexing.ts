// Picking and placing elements by index. Gathering and adding into bins are each other's gradient.
import { product } from '../../engine/arithmetic.js'
import * as build from '../../engine/build.js'
import { isFloat } from '../../engine/dtype.js'
import { denseStrides, layoutOf } from '../../engine/layout.js'
import type { Space } from '../../engine/work.js'
import { readScalar } from '../host.js'
import { holds } from '../promotion.js'
import { axisOf, broadcastShapes, MAX_SIZE, type Shape, sameShape, showShape, sizeOf } from '../shape.js'
import { commonDevice, detach, record, Variable, withGradient } from '../variable.js'
import { broadcastTo, cast, full, fullLike, positionsAlong, reshape, widen } from './basic.js'
import * as e from './elementwise.js'
import { checkedIndices, isKnownWithin } from './indices.js'
import { cumsum, max } from './reductions.js'
import { fitted, narrow, readRegion, stack } from './views.js'

export const MAX_SORTED = 2 ** 31 - 1

const flatten = (x: Variable): Variable => reshape(x, [x.size])

/** The flat positions in `x` that these strides reach over `shape`. */
function positionsIn(x: Variable, shape: Shape, strides: readonly number[]): Variable {
  return new Variable(
    build.view(build.iota(x.device, 'int64', x.size), product(shape), layoutOf(shape, strides)),
    shape,
  )
}

/** x[o, indices[n], i] as [outer, n, inner], with `x` seen as `space`. The indices are in range. */
function takeRows(x: Variable, indices: Variable, { outer, length, inner }: Space): Variable {
  const shape = [outer, indices.size, inner]
  const size = sizeOf('take', shape)
  const bases = positionsIn(x, shape, [length * inner, 0, 1])
  const rows = build.view(indices.node, size, layoutOf(shape, [0, 1, 0]))
  return record(build.gather(x.node, bases.node, rows, inner), shape, [x], (g) =>
    reshape(addRows(g, indices, length), x.shape),
  )
}

/** Adds source[o, n, i] into row targets[n] of [outer, bins, inner], always in the same order. */
function addRows(source: Variable, targets: Variable, bins: number): Variable {
  const [outer, length, inner] = source.shape
  if (length > MAX_SORTED) throw new RangeError(`scatterAdd: it takes at most 2^31 - 1 indices, not ${length}`)
  const shape = [outer, bins, inner]
  const wide = isFloat(source.dtype) ? widen(source) : cast(source, 'int64')
  sizeOf('scatterAdd', shape)
  const node =
    source.size === 0
      ? fullLike(wide, 0, shape).node
      : build.bulk('scatterAdd', [cast(targets, 'int64').node, wide.node], { outer, length, inner }, bins)
  const sums = record(node, shape, [wide], (g) => takeRows(g, targets, { outer, length: bins, inner }))
  return cast(sums, source.dtype)
}

function takeFlat(x: Variable, positions: Variable): Variable {
  return reshape(takeRows(x, positions, { outer: 1, length: x.size, inner: 1 }), positions.shape)
}

const addFlat = (source: Variable, targets: Variable, shape: Shape): Variable =>
  reshape(addRows(reshape(source, [1, source.size, 1]), targets, product(shape)), shape)

/** For each bin, the last flat position of `targets` that names it, or -1. */
function lastWriters(targets: Variable, bins: number): Variable {
  const node = build.bulk(
    'lastWriter',
    [cast(targets, 'int64').node],
    { outer: 1, length: targets.size, inner: 1 },
    bins,
  )
  return e.sub(new Variable(node, [bins]), 1)
}

/** `x` with `source` written at the flat `targets`. */
function writeFlat(x: Variable, targets: Variable, source: Variable): Variable {
  if (targets.size === 0)
    return withGradient(x, [x, source], (g, position) => (position === 0 ? g : fullLike(source, 0)))
  const writers = reshape(lastWriters(targets, x.size), x.shape)
  const isKept = e.lt(writers, 0)
  const value = e.where(isKept, detach(x), takeFlat(detach(source), e.maximum(writers, 0)))
  return withGradient(value, [x, source], (g, position) => {
    if (position === 0) return e.where(isKept, 0, g)
    const own = reshape(positionsAlong([targets.size], 0, x.device), targets.shape)
    return e.where(e.eq(takeFlat(writers, targets), own), takeFlat(g, targets), 0)
  })
}

function inRange(op: string, x: Variable, axis: number, indices: Variable, fromEnd: boolean): Variable {
  commonDevice(op, [x, indices])
  const dim = x.shape[axis] ?? 1
  const range = `axis ${axis} of shape ${showShape(x.shape)}`
  const safe = checkedIndices(indices, { op, noun: 'index', low: fromEnd ? -dim : 0, end: dim, range })
  if (!fromEnd || isKnownWithin(safe, 0, dim)) return safe
  return e.where(e.lt(safe, 0), e.add(holds(safe.dtype, dim) ? safe : cast(safe, 'int64'), dim), safe)
}

export function take(x: Variable, indices: Variable, requested: number): Variable {
  const { shape } = x
  const axis = axisOf('take', requested, shape)
  const taken = shape.toSpliced(axis, 1, ...indices.shape)
  sizeOf('take', taken)
  const space = { outer: product(shape, 0, axis), length: shape[axis] ?? 1, inner: product(shape, axis + 1) }
  return reshape(takeRows(x, inRange('take', x, axis, indices, true), space), taken)
}

/** Where each index along `axis` points in `x`: at `bases + indices * stride`. */
function basesAlong(x: Variable, axis: number, indices: Variable): { bases: Variable; stride: number } {
  const strides = denseStrides(x.shape)
  if (strides.length === 0) return { bases: positionsIn(x, [], []), stride: 0 }
  return { bases: positionsIn(x, indices.shape, strides.with(axis, 0)), stride: strides[axis] }
}

function targetsAlong(x: Variable, axis: number, indices: Variable): Variable {
  const { bases, stride } = basesAlong(x, axis, indices)
  return e.add(bases, e.mul(cast(indices, 'int64'), stride))
}

/** The indices are in range. If they are `distinct` along the axis, the gradient need not add. */
export function gatherAlong(x: Variable, axis: number, indices: Variable, distinct = false): Variable {
  const { bases, stride } = basesAlong(x, axis, indices)
  return record(build.gather(x.node, bases.node, indices.node, stride), indices.shape, [x], (g) => {
    const targets = targetsAlong(x, axis, indices)
    return distinct ? writeFlat(fullLike(x, 0), targets, g) : addFlat(g, targets, x.shape)
  })
}

function checkedAlong(op: string, x: Variable, requested: number, indices: Variable): { axis: number; safe: Variable } {
  const axis = axisOf(op, requested, x.shape)
  if (
    indices.shape.length !== x.shape.length ||
    indices.shape.some((dim, other) => other !== axis && dim > x.shape[other])
  )
    throw new RangeError(
      `${op}: indices ${showShape(indices.shape)} must have the rank of ${showShape(x.shape)} and be no larger outside axis ${axis}`,
    )
  return { axis, safe: inRange(op, x, axis, indices, false) }
}

export function gather(x: Variable, requested: number, indices: Variable): Variable {
  const { axis, safe } = checkedAlong('gather', x, requested, indices)
  return gatherAlong(x, axis, safe)
}

export function scatter(
  op: 'scatter' | 'scatterAdd',
  x: Variable,
  requested: number,
  indices: Variable,
  source: e.Input,
): Variable {
  const { shape } = indices
  const isLarger =
    typeof source !== 'number' &&
    source.shape.length === shape.length &&
    shape.every((dim, i) => dim <= source.shape[i])
  const used = isLarger ? readRegion(source, { shape, strides: denseStrides(source.shape), offset: 0 }) : source
  const values = fitted(op, x, used, shape)
  const { axis, safe } = checkedAlong(op, x, requested, indices)
  const targets = targetsAlong(x, axis, safe)
  if (op === 'scatter') return writeFlat(x, targets, values)
  return cast(e.add(x, addFlat(isFloat(x.dtype) ? widen(values) : values, targets, x.shape)), x.dtype)
}

function requireMask(op: string, x: Variable, mask: Variable): void {
  commonDevice(op, [x, mask])
  if (mask.dtype !== 'bool') throw new TypeError(`${op}: the mask must be bool, not ${mask.dtype}`)
}

export function maskedFill(x: Variable, mask: Variable, value: e.Input): Variable {
  requireMask('maskedFill', x, mask)
  const shape = broadcastShapes('maskedFill', x.shape, mask.shape)
  return e.where(mask, fitted('maskedFill', x, value, shape), broadcastTo('maskedFill', x, shape))
}

/** The flat positions at which `mask` is true. It waits for the device, since they decide the result's shape. */
function positionsOfTrue(mask: Variable): Variable {
  const flat = flatten(mask)
  const seen = cumsum(flat, 0)
  const count = mask.size === 0 ? 0 : readScalar(narrow(seen, 0, mask.size - 1, 1))
  if (count === 0) return full('nonzero', [0], 0, 'int64', mask.device)
  // The last element with j true ones before it is true one number j.
  return narrow(lastWriters(e.sub(seen, flat), count + 1), 0, 0, count)
}

export function maskedSelect(x: Variable, mask: Variable): Variable {
  requireMask('maskedSelect', x, mask)
  const shape = broadcastShapes('maskedSelect', x.shape, mask.shape)
  const positions = positionsOfTrue(broadcastTo('maskedSelect', mask, shape))
  return gatherAlong(flatten(broadcastTo('maskedSelect', x, shape)), 0, positions, true)
}

export function nonzero(x: Variable): Variable {
  const positions = positionsOfTrue(cast(x, 'bool'))
  if (x.shape.length === 0 || positions.size === 0) return fullLike(positions, 0, [positions.size, x.shape.length])
  const coordinates = denseStrides(x.shape).map((stride, axis) => {
    const above = stride === 1 ? positions : e.quotient(positions, stride)
    return axis === 0 ? above : e.mod(above, x.shape[axis])
  })
  return stack(coordinates, 1)
}

export function bincount(x: Variable, weights: Variable | undefined, minLength: number): Variable {
  if (x.shape.length !== 1) throw new RangeError(`bincount: it takes a vector, not shape ${showShape(x.shape)}`)
  if (weights && !sameShape(weights.shape, x.shape))
    throw new RangeError(`bincount: weights ${showShape(weights.shape)} do not match values ${showShape(x.shape)}`)
  commonDevice('bincount', [x, weights ?? 0])
  const bins = checkedIndices(x, {
    op: 'bincount',
    noun: 'value',
    low: 0,
    end: MAX_SIZE,
    range: 'bins, which count from 0',
  })
  const count = isKnownWithin(bins, 0, minLength) ? minLength : Math.max(minLength, readScalar(max(bins, [0])) + 1)
  const amounts = weights
    ? cast(weights, weights.dtype === 'float32' ? 'float32' : 'float64')
    : full('bincount', x.shape, 1, 'int64', x.device)
  return addFlat(amounts, bins, [count])
}

export function oneHot(labels: Variable, classes: number): Variable {
  const safe = checkedIndices(labels, {
    op: 'oneHot',
    noun: 'label',
    low: 0,
    end: classes,
    range: `${classes} classes`,
  })
  return e.eq(reshape(safe, [...labels.shape, 1]), positionsAlong([classes], 0, labels.device))
}
