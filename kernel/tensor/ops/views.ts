// Ops that only rearrange elements. Reading a region and writing regions are each other's gradient.
import { product } from '../../engine/arithmetic.js'
import * as build from '../../engine/build.js'
import { denseStrides, type Layout, layoutOf } from '../../engine/layout.js'
import { promote } from '../promotion.js'
import {
  axisOf,
  checkedShape,
  copyOfList,
  requireInteger,
  type Shape,
  sameShape,
  show,
  showShape,
  sizeOf,
} from '../shape.js'
import { commonDevice, record, type Variable } from '../variable.js'
import { broadcastTo, cast, full, fullLike, positionsAlong, reshape } from './basic.js'
import * as e from './elementwise.js'

/** One axis of a slice: an index, which drops the axis; `[start, stop, step]`, where null leaves an end open; or null for all. */
export type SliceSpec = number | null | readonly [start?: number | null, stop?: number | null, step?: number | null]

/** Distinct elements of a dense tensor. */
export interface Region {
  readonly shape: Shape
  readonly strides: readonly number[]
  readonly offset: number
  /** A stretch of one of the tensor's axes that it lies within, where that is known. */
  readonly band?: { readonly axis: number; readonly start: number; readonly end: number }
}

export interface Piece {
  readonly region: Region
  readonly value: Variable
}

const MAX_PIECES = 2 ** 20
/** Below this size, filling all of a padded tensor first costs less than a kernel for each side. */
const MIN_FRAMED = 2 ** 22

const layoutOfRegion = ({ shape, strides, offset }: Region): Layout => layoutOf(shape, strides, offset)
export const wholeOf = (shape: Shape): Region => ({ shape, strides: denseStrides(shape), offset: 0 })
const viewOf = (x: Variable, region: Region) => build.view(x.node, product(region.shape), layoutOfRegion(region))

export function readRegion(x: Variable, region: Region): Variable {
  const result = record(viewOf(x, region), region.shape, [x], (g) => g)
  if (result.tape) result.tape.region = region
  return result
}

/** The pieces cover the shape. They overlap only if the first is a constant background. */
export function placed(shape: Shape, pieces: readonly Piece[]): Variable {
  const parts = pieces.map(({ region, value }) => [value.node, layoutOfRegion(region)] as const)
  const values = pieces.map(({ value }) => value)
  return record(build.assemble(product(shape), parts), shape, values, (g, position) =>
    readRegion(g, pieces[position].region),
  )
}

export function overwrite(x: Variable, region: Region, part: Variable): Variable {
  const node = build.assemble(x.size, [
    [x.node, layoutOfRegion(wholeOf(x.shape))],
    [part.node, layoutOfRegion(region)],
  ])
  return record(node, x.shape, [x, part], (g, position) =>
    position === 0 ? overwrite(g, region, fullLike(part, 0)) : readRegion(g, region),
  )
}

export function reshapeTo(x: Variable, requested: Shape, op = 'reshape'): Variable {
  const shape = checkedShape(op, requested, -1)
  const unknown = shape.indexOf(-1)
  if (unknown >= 0) shape[unknown] = x.size / product(shape.filter((dim) => dim !== -1))
  if (!shape.every((dim) => Number.isInteger(dim) && dim >= 0) || sizeOf(op, shape) !== x.size)
    throw new RangeError(`${op}: the ${x.size} elements of ${showShape(x.shape)} do not fit ${showShape(requested)}`)
  return reshape(x, shape)
}

export function permute(x: Variable, order: readonly number[]): Variable {
  const strides = denseStrides(x.shape)
  const region = { shape: order.map((axis) => x.shape[axis]), strides: order.map((axis) => strides[axis]), offset: 0 }
  const undo = (): number[] => order.map((_, axis) => order.indexOf(axis))
  return record(viewOf(x, region), region.shape, [x], (g) => permute(g, undo()))
}

export function transpose(x: Variable, a = -2, b = -1): Variable {
  const first = axisOf('transpose', a, x.shape)
  const second = axisOf('transpose', b, x.shape)
  return permute(
    x,
    x.shape.map((_, axis) => (axis === first ? second : axis === second ? first : axis)),
  )
}

export function moveAxis(x: Variable, from: number, to: number): Variable {
  const others = x.shape.map((_, axis) => axis).filter((axis) => axis !== from)
  return from === to ? x : permute(x, others.toSpliced(to, 0, from))
}

export function flip(x: Variable, axes: readonly number[]): Variable {
  const dense = denseStrides(x.shape)
  const strides = dense.map((stride, axis) => (axes.includes(axis) ? -stride : stride))
  const offset = axes.reduce((sum, axis) => sum + (x.shape[axis] - 1) * dense[axis], 0)
  return record(viewOf(x, { shape: x.shape, strides, offset }), x.shape, [x], (g) => flip(g, axes))
}

export function unsqueeze(op: string, x: Variable, axis: number): Variable {
  const shape = x.shape.toSpliced(axisOf(op, axis, x.shape, x.shape.length + 1), 0, 1)
  sizeOf(op, shape)
  return reshape(x, shape)
}

export function expand(x: Variable, requested: Shape): Variable {
  const dims = checkedShape('expand', requested, -1)
  const shape = dims.map((dim, axis) => (dim === -1 ? (x.shape[axis - dims.length + x.shape.length] ?? -1) : dim))
  if (shape.includes(-1))
    throw new RangeError(`expand: a new axis needs a size: ${showShape(x.shape)} to ${showShape(dims)}`)
  return broadcastTo('expand', x, shape)
}

function rangeOf(
  op: string,
  spec: Exclude<SliceSpec, number>,
  dim: number,
): { start: number; count: number; step: number } {
  if (spec !== null && spec !== undefined && !(Array.isArray(spec) && spec.length <= 3))
    throw new TypeError(`${op}: each axis takes an index, [start, stop, step] or null, not ${show(spec)}`)
  const step = requireInteger(op, 'a step', spec?.[2] ?? 1)
  if (step === 0) throw new RangeError(`${op}: a step cannot be 0`)
  const [least, most] = step > 0 ? [0, dim] : [-1, dim - 1]
  const endOf = (end: number | null | undefined, open: number): number => {
    if (end === null || end === undefined) return open
    requireInteger(op, 'a start or stop', end)
    return Math.max(least, Math.min(most, end < 0 ? end + dim : end))
  }
  const start = endOf(spec?.[0], step > 0 ? least : most)
  return { start, step, count: Math.max(0, Math.ceil((endOf(spec?.[1], step > 0 ? most : least) - start) / step)) }
}

export function sliceRegion(op: string, from: Shape, specs: readonly SliceSpec[]): Region {
  if (!Array.isArray(specs) || specs.length > from.length)
    throw new RangeError(`${op}: shape ${showShape(from)} takes at most ${from.length} indices, not ${show(specs)}`)
  const dense = denseStrides(from)
  const shape: number[] = []
  const strides: number[] = []
  let offset = 0
  let band: Region['band']
  let bandShare = 1
  const narrowTo = (axis: number, first: number, last: number): void => {
    const [start, end] = [Math.min(first, last), Math.max(first, last) + 1]
    if ((end - start) / from[axis] >= bandShare) return
    band = { axis, start, end }
    bandShare = (end - start) / from[axis]
  }
  from.forEach((dim, axis) => {
    const spec = specs[axis]
    if (typeof spec === 'number') {
      if (!Number.isInteger(spec) || spec < -dim || spec >= dim)
        throw new RangeError(`${op}: index ${spec} is out of range for axis ${axis} of shape ${showShape(from)}`)
      const index = spec < 0 ? spec + dim : spec
      offset += index * dense[axis]
      narrowTo(axis, index, index)
      return
    }
    const { start, count, step } = rangeOf(op, spec, dim)
    offset += start * dense[axis]
    if (count > 0) narrowTo(axis, start, start + (count - 1) * step)
    shape.push(count)
    strides.push(step * dense[axis])
  })
  return { shape, strides, offset, band }
}

function narrowRegion(shape: Shape, axis: number, start: number, count: number): Region {
  const strides = denseStrides(shape)
  return {
    shape: shape.with(axis, count),
    strides,
    offset: start * strides[axis],
    band: { axis, start, end: start + count },
  }
}

export const narrow = (x: Variable, axis: number, start: number, count: number): Variable =>
  readRegion(x, narrowRegion(x.shape, axis, start, count))

/** A number or a tensor as part of `x`: in its dtype, on its device and of the given shape. */
export function fitted(op: string, x: Variable, value: e.Input, shape: Shape): Variable {
  commonDevice(op, [x, value])
  if (typeof value === 'number') return full(op, shape, value, x.dtype, x.device)
  return broadcastTo(op, cast(value, x.dtype), shape)
}

export function withSlice(x: Variable, specs: readonly SliceSpec[], value: e.Input): Variable {
  const region = sliceRegion('withSlice', x.shape, specs)
  return overwrite(x, region, fitted('withSlice', x, value, region.shape))
}

export function concat(op: string, inputs: readonly Variable[], requested: number): Variable {
  const first = inputs[0].shape
  if (first.length === 0) throw new RangeError(`${op}: 0-d tensors have no axis to join along; use stack`)
  commonDevice(op, inputs)
  const axis = axisOf(op, requested, first)
  let length = 0
  let { dtype } = inputs[0]
  for (const input of inputs) {
    const { shape } = input
    if (shape.length !== first.length || shape.some((dim, other) => other !== axis && dim !== first[other]))
      throw new RangeError(`${op}: shapes differ outside axis ${axis}: ${showShape(first)} and ${showShape(shape)}`)
    length += shape[axis]
    dtype = promote(dtype, input.dtype)
  }
  const shape = first.with(axis, length)
  sizeOf(op, shape)
  const strides = denseStrides(shape)
  let end = 0
  const pieces = inputs.map((input): Piece => {
    const start = end
    end += input.shape[axis]
    const region = { shape: input.shape, strides, offset: start * strides[axis], band: { axis, start, end } }
    return { region, value: cast(input, dtype) }
  })
  return placed(shape, pieces)
}

export function stack(inputs: readonly Variable[], axis: number): Variable {
  const odd = inputs.find(({ shape }) => !sameShape(shape, inputs[0].shape))
  if (odd) throw new RangeError(`stack: shapes differ: ${showShape(inputs[0].shape)} and ${showShape(odd.shape)}`)
  const parts = inputs.map((input) => unsqueeze('stack', input, axis))
  return concat('stack', parts, axis)
}

export function split(x: Variable, sizes: number | readonly number[], requested: number): Variable[] {
  const axis = axisOf('split', requested, x.shape, x.shape.length)
  const dim = x.shape[axis]
  const each = Array.isArray(sizes) ? 1 : requireInteger('split', 'the size', sizes, 1)
  const length = Array.isArray(sizes) ? sizes.length : Math.max(1, Math.ceil(dim / each))
  if (length > MAX_PIECES) throw new RangeError(`split: it makes at most 2^20 pieces, not ${length}`)
  const counts = Array.from({ length }, (_, i) =>
    Array.isArray(sizes) ? requireInteger('split', 'a size', sizes[i], 0) : Math.min(each, dim - i * each),
  )
  if (counts.reduce((sum, count) => sum + count, 0) !== dim)
    throw new RangeError(`split: sizes ${show(counts)} do not add up to axis ${axis} of shape ${showShape(x.shape)}`)
  let end = 0
  return counts.map((count) => {
    end += count
    return narrow(x, axis, end - count, count)
  })
}

const boxOf = (starts: readonly number[], sizes: Shape): SliceSpec[] =>
  starts.map((start, axis) => [start, start + sizes[axis]])

/** The regions that cover all of `shape` but a box. */
function frameOf(shape: Shape, starts: readonly number[], sizes: Shape): Region[] {
  const box = boxOf(starts, sizes)
  const sides = starts.flatMap((start, axis) => {
    const ends: SliceSpec[] = [[0, start], [start + sizes[axis]]]
    return ends.map((end) => sliceRegion('pad', shape, [...box.slice(0, axis), end]))
  })
  return sides.filter((side) => product(side.shape) > 0)
}

/** A negative amount cuts instead. */
export function pad(x: Variable, amounts: ReadonlyArray<readonly [number, number]>, value: number): Variable {
  const given = copyOfList(amounts, x.shape.length)?.map((pair) => copyOfList<number>(pair, 2) ?? [])
  if (!given?.every((pair) => pair.length === 2 && pair.every(Number.isSafeInteger)))
    throw new RangeError(
      `pad: shape ${showShape(x.shape)} takes at most ${x.shape.length} pairs of whole numbers, not ${show(amounts)}`,
    )
  const pairs = x.shape.map((_, axis): readonly number[] => given[axis] ?? [0, 0])
  const left = x.shape.map((dim, axis) => dim + Math.min(0, pairs[axis][0]) + Math.min(0, pairs[axis][1]))
  if (left.some((dim) => dim < 0))
    throw new RangeError(`pad: it would cut more than all of shape ${showShape(x.shape)}`)
  const shape = x.shape.map((dim, axis) => dim + pairs[axis][0] + pairs[axis][1])
  const startsIn = (direction: number): number[] => pairs.map(([before]) => Math.max(0, direction * before))
  const regionIn = (outer: Shape, direction: number): Region =>
    sliceRegion('pad', outer, boxOf(startsIn(direction), left))
  const filled = (part: Shape): Variable => full('pad', part, value, x.dtype, x.device)
  // Either way this checks the result's size and the value.
  const background = filled(shape)
  const [region, kept] = [regionIn(shape, 1), readRegion(x, regionIn(x.shape, -1))]
  if (kept.size < MIN_FRAMED) return overwrite(background, region, kept)
  const frame = frameOf(shape, startsIn(1), left).map((side) => ({ region: side, value: filled(side.shape) }))
  return placed(shape, [...frame, { region, value: kept }])
}

/** Column minus row, for the last two axes. */
export function diagonalNumbers(rows: number, columns: number, { device }: Pick<Variable, 'device'>): Variable {
  return e.sub(positionsAlong([1, columns], 1, device), positionsAlong([rows, 1], 0, device))
}

export function triangle(op: 'tril' | 'triu', x: Variable, offset: number): Variable {
  if (x.shape.length < 2) throw new RangeError(`${op}: it needs at least two axes, not shape ${showShape(x.shape)}`)
  const [rows, columns] = x.shape.slice(-2)
  // Counted from the lowest diagonal, each element's number is one view of a ramp.
  const ramp = positionsAlong([Math.max(0, rows + columns - 1)], 0, x.device)
  const numbers = readRegion(ramp, { shape: [rows, columns], strides: [-1, 1], offset: rows - 1 })
  const isKept = (op === 'tril' ? e.le : e.ge)(numbers, requireInteger(op, 'the offset', offset) + rows - 1)
  return e.where(isKept, x, fullLike(x, 0))
}

export function diag(x: Variable, offset: number): Variable {
  if (x.shape.length !== 1 && x.shape.length !== 2)
    throw new RangeError(`diag: it takes a vector or a matrix, not shape ${showShape(x.shape)}`)
  const side = x.size + Math.abs(requireInteger('diag', 'the offset', offset))
  const [rows, columns] = x.shape.length === 2 ? x.shape : [side, side]
  const [top, left] = [Math.max(0, -offset), Math.max(0, offset)]
  const shape = [Math.max(0, Math.min(rows - top, columns - left))]
  const region = { shape, strides: [columns + 1], offset: top * columns + left }
  return x.shape.length === 2 ? readRegion(x, region) : overwrite(fullLike(x, 0, [side, side]), region, x)
}
