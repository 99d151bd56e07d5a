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
import { max, sum } from './reductions.js'
import { fitted, overwrite, type Region, readRegion, stack, transpose } from './views.js'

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

/**
 * Adds source[o, r, i] into its target's row of [outer, bins, inner], always in the same order. There is one target
 * for each r, or one for each element.
 */
function addRows(source: Variable, targets: Variable, bins: number): Variable {
  const [outer, length, inner] = source.shape
  if (targets.size > MAX_SORTED)
    throw new RangeError(`scatterAdd: it takes at most 2^31 - 1 indices, not ${targets.size}`)
  const shape = [outer, bins, inner]
  const wide = isFloat(source.dtype) ? widen(source) : cast(source, 'int64')
  sizeOf('scatterAdd', shape)
  const node =
    source.size === 0
      ? fullLike(wide, 0, shape).node
      : build.bulk('scatterAdd', [targets.node, wide.node], { outer, length, inner }, bins)
  const sums = record(node, shape, [wide], (g) =>
    targets.size === length
      ? takeRows(g, targets, { outer, length: bins, inner })
      : gatherAlong(g, 1, reshape(targets, source.shape)),
  )
  return cast(sums, source.dtype)
}

const spaceAlong = (shape: Shape, axis: number): Space => ({
  outer: product(shape, 0, axis),
  length: shape[axis] ?? 1,
  inner: product(shape, axis + 1),
})

/** The part of a tensor of this shape that the indices can reach: outside the axis, they may be smaller than it. */
function reachOf(shape: Shape, axis: number, indices: Variable): Region {
  const reached = indices.shape.map((dim, other) => (other === axis ? shape[axis] : dim))
  return { shape: reached, strides: denseStrides(shape), offset: 0 }
}

/** `x` with the part that the indices reach replaced by what `change` makes of it. */
function withinReach(x: Variable, axis: number, indices: Variable, change: (part: Variable) => Variable): Variable {
  const region = reachOf(x.shape, axis, indices)
  return sameShape(region.shape, x.shape) ? change(x) : overwrite(x, region, change(readRegion(x, region)))
}

function sumsAlong(shape: Shape, axis: number, indices: Variable, source: Variable): Variable {
  const { outer, length, inner } = spaceAlong(indices.shape, axis)
  return reshape(addRows(reshape(source, [outer, length, inner]), indices, shape[axis] ?? 1), shape)
}

function writeAlong(x: Variable, axis: number, indices: Variable, source: Variable): Variable {
  if (indices.size === 0)
    return withGradient(x, [x, source], (g, position) => (position === 0 ? g : fullLike(source, 0)))
  const counted = build.bulk('lastWriter', [indices.node], spaceAlong(indices.shape, axis), x.shape[axis] ?? 1)
  const writers = e.sub(new Variable(counted, x.shape), 1)
  const isKept = e.lt(writers, 0)
  const isUniform = build.isConstantNode(source.node)
  const written = isUniform
    ? new Variable(build.constant(x.device, source.dtype, x.size, source.node.value), x.shape)
    : gatherAlong(detach(source), axis, e.maximum(writers, 0))
  return withGradient(e.where(isKept, detach(x), written), [x, source], (g, position) => {
    if (position === 0) return e.where(isKept, g, 0)
    const own = x.shape.length === 0 ? 0 : positionsAlong(indices.shape, axis, x.device)
    return e.where(e.eq(gatherAlong(writers, axis, indices), own), gatherAlong(g, axis, indices), 0)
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
  return reshape(takeRows(x, inRange('take', x, axis, indices, true), spaceAlong(shape, axis)), taken)
}

/** The indices are in range. If they are `distinct` along the axis, the gradient need not add. */
export function gatherAlong(x: Variable, axis: number, indices: Variable, distinct = false): Variable {
  const strides = denseStrides(x.shape)
  const bases = positionsIn(
    x,
    indices.shape,
    strides.map((stride, other) => (other === axis ? 0 : stride)),
  )
  return record(build.gather(x.node, bases.node, indices.node, strides[axis] ?? 0), indices.shape, [x], (g) =>
    withinReach(fullLike(x, 0), axis, indices, (zeros) =>
      distinct ? writeAlong(zeros, axis, indices, g) : sumsAlong(zeros.shape, axis, indices, g),
    ),
  )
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
  return withinReach(x, axis, safe, (part) => {
    if (op === 'scatter') return writeAlong(part, axis, safe, values)
    return cast(e.add(part, sumsAlong(part.shape, axis, safe, isFloat(x.dtype) ? widen(values) : values)), x.dtype)
  })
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
export function positionsOfTrue(mask: Variable): Variable {
  // Asking for the mask too stores it in the pass that counts it.
  const counted = sum(flatten(mask), [0])
  mask.device.flush([counted.node, mask.node])
  const count = readScalar(counted)
  return new Variable(build.bulk('positions', [mask.node], { outer: 1, length: mask.size, inner: 1 }, count), [count])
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
  // Dividing is several times faster in 32 bits.
  const flat = x.size < 2 ** 31 ? cast(positions, 'int32') : positions
  const coordinates = denseStrides(x.shape).map((stride, axis) => {
    const above = stride === 1 ? flat : e.quotient(flat, stride)
    return cast(axis === 0 ? above : e.mod(above, x.shape[axis]), 'int64')
  })
  // Each axis is then written in one run.
  return transpose(stack(coordinates, 0))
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
  sizeOf('bincount', [count])
  if (weights) return sumsAlong([count], 0, bins, cast(weights, weights.dtype === 'float32' ? 'float32' : 'float64'))
  if (x.size === 0) return full('bincount', [count], 0, 'int64', x.device)
  return new Variable(build.bulk('count', [bins.node], spaceAlong(x.shape, 0), count), [count])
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
