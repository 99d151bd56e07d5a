// Runs a reducer of cuda/reducers.h over some axes. Results keep those axes, with size 1.
import { product } from '../../engine/arithmetic.js'
import * as build from '../../engine/build.js'
import type { DType } from '../../engine/dtype.js'
import { defineOp, type Node, type Op } from '../../engine/graph.js'
import { denseStrides, layoutOf } from '../../engine/layout.js'
import type { Space } from '../../engine/work.js'
import { totalType } from '../promotion.js'
import { type Shape, showShape } from '../shape.js'
import { type Rule, record, type Variable } from '../variable.js'
import { broadcastTo, cast, full } from './basic.js'

export interface Reducer {
  readonly op: Op
  /** The result over no elements, if there is one. */
  readonly empty?: number
  readonly dtype?: DType
}

export const reducerNamed = (name: string, empty?: number, dtype?: DType): Reducer => ({
  op: defineOp('reduce', name),
  empty,
  dtype,
})

const SUM = reducerNamed('sum', 0)

export const keptShape = (shape: Shape, axes: readonly number[]): Shape =>
  shape.map((dim, axis) => (axes.includes(axis) ? 1 : dim))

export const countOf = (shape: Shape, axes: readonly number[]): number =>
  axes.reduce((count, axis) => count * shape[axis], 1)

/** Brings the axes together. The axes after the last of them stay innermost, so memory is still read in order. */
function arrange({ node, shape }: Variable, axes: readonly number[]): { source: Node; space: Space } {
  const end = axes.length > 0 ? axes[axes.length - 1] + 1 : shape.length
  const length = countOf(shape, axes)
  const inner = product(shape, end)
  const space = { outer: node.size / (length * inner), length, inner }
  if (axes.length === 0 || end - axes[0] === axes.length) return { source: node, space }
  const all = shape.map((_, axis) => axis)
  const order = [...all.filter((axis) => axis < end && !axes.includes(axis)), ...axes, ...all.slice(end)]
  const strides = denseStrides(shape)
  const layout = layoutOf(
    order.map((axis) => shape[axis]),
    order.map((axis) => strides[axis]),
  )
  return { source: build.view(node, node.size, layout), space }
}

export function reduce(
  op: string,
  reducer: Reducer,
  x: Variable,
  axes: readonly number[],
  rule?: Rule,
  setting = 0,
): Variable {
  const shape = keptShape(x.shape, axes)
  const dtype = reducer.dtype ?? x.dtype
  if (x.size > 0) {
    const { source, space } = arrange(x, axes)
    return record(build.reduce(reducer.op, dtype, source, space, setting), shape, [x], rule)
  }
  if (reducer.empty === undefined && countOf(x.shape, axes) === 0)
    throw new RangeError(
      `${op}: there is nothing to reduce over axes ${showShape(axes)} of shape ${showShape(x.shape)}`,
    )
  const { node } = full(op, shape, reducer.empty ?? 0, dtype, x.device)
  return record(node, shape, [x], rule && (() => full(op, x.shape, 0, x.dtype, x.device)))
}

export function sumKeepingAxes(x: Variable, axes: readonly number[]): Variable {
  const total = cast(x, totalType(x.dtype))
  if (countOf(x.shape, axes) === 1) return total
  return reduce('sum', SUM, total, axes, (gradient) => broadcastTo('sum', gradient, x.shape))
}
