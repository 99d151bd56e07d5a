// Constants, casts and broadcasts: what every other op is made from.
import * as build from '../../engine/build.js'
import type { Device } from '../../engine/device.js'
import { type DType, isFloat, isHalf } from '../../engine/dtype.js'
import { defineOp } from '../../engine/graph.js'
import { denseStrides, layoutOf } from '../../engine/layout.js'
import { holds, workingType } from '../promotion.js'
import { type Shape, sameShape, showShape, sizeOf } from '../shape.js'
import { record, Variable } from '../variable.js'
import { sumKeepingAxes } from './reduce.js'

const NOT_EQUAL = defineOp('op', 'ne')

export function full(op: string, shape: Shape, value: number, dtype: DType, device: Device): Variable {
  const exact = isFloat(dtype) ? value : dtype === 'bool' ? Number(value !== 0) : Math.trunc(value) + 0
  if (!holds(dtype, exact)) throw new RangeError(`${op}: ${dtype} cannot hold ${value}`)
  const node = build.constant(device, isHalf(dtype) ? 'float32' : dtype, sizeOf(op, shape), exact)
  if (!isFloat(dtype)) node.bounds = { low: exact, high: exact }
  return new Variable(isHalf(dtype) ? build.cast(node, dtype) : node, shape)
}

export const fullLike = (x: Variable, value: number, shape: Shape = x.shape): Variable =>
  full('full', shape, value, x.dtype, x.device)

/** 0 to count - 1 along one axis of `shape`, repeated along the others. */
export function positionsAlong(shape: Shape, axis: number, device: Device): Variable {
  const count = shape[axis]
  const positions = build.iota(device, holds('int32', count) ? 'int32' : 'int64', count)
  const strides = shape.map((_, other) => Number(other === axis))
  return new Variable(build.view(positions, sizeOf('arange', shape), layoutOf(shape, strides)), shape)
}

export function cast(x: Variable, dtype: DType): Variable {
  if (x.dtype === dtype) return x
  const node =
    dtype === 'bool'
      ? build.elementwise(NOT_EQUAL, dtype, [x.node, build.constant(x.device, x.dtype, x.size, 0)])
      : build.cast(x.node, dtype)
  const bounds = x.dtype === 'bool' ? { low: 0, high: 1 } : x.node.bounds
  if (bounds && !isFloat(dtype) && holds(dtype, bounds.low) && holds(dtype, bounds.high)) node.bounds = bounds
  return record(node, x.shape, [x], (gradient) => cast(gradient, x.dtype))
}

/** As float32 or float64, for a computation of several steps that should round only at its end. */
export const widen = (x: Variable): Variable => cast(x, workingType(x.dtype))

export function reshape(x: Variable, shape: Shape): Variable {
  return sameShape(x.shape, shape) ? x : record(x.node, shape, [x], (gradient) => reshape(gradient, x.shape))
}

export function broadcastTo(op: string, x: Variable, shape: Shape): Variable {
  if (sameShape(x.shape, shape)) return x
  const added = shape.length - x.shape.length
  if (added < 0 || x.shape.some((dim, axis) => dim !== 1 && dim !== shape[axis + added]))
    throw new RangeError(`${op}: shape ${showShape(x.shape)} does not broadcast to ${showShape(shape)}`)
  const own = denseStrides(x.shape)
  const repeats = (axis: number): boolean => axis < added || x.shape[axis - added] !== shape[axis]
  const strides = shape.map((_, axis) => (repeats(axis) ? 0 : own[axis - added]))
  return record(build.view(x.node, sizeOf(op, shape), layoutOf(shape, strides)), shape, [x], (gradient) => {
    const axes = shape.map((_, axis) => axis).filter(repeats)
    return reshape(sumKeepingAxes(gradient, axes), x.shape)
  })
}
