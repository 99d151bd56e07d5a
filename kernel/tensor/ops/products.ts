// Matrix products.
import { product } from '../../engine/arithmetic.js'
import * as build from '../../engine/build.js'
import { isFloat, isHalf } from '../../engine/dtype.js'
import { promote } from '../promotion.js'
import { broadcastShapes, showShape, sizeOf } from '../shape.js'
import { commonDevice, record, type Variable } from '../variable.js'
import { broadcastTo, cast, reshape, widen } from './basic.js'
import * as e from './elementwise.js'
import { sum } from './reductions.js'
import { transpose } from './views.js'

/** BLAS counts in 32 bits. */
const MAX_SIDE = 2 ** 31 - 1

/** [batch, rows, depth] times [batch, depth, columns], in one dtype. */
function batched(left: Variable, right: Variable, tf32: boolean): Variable {
  const { dtype, device } = left
  const [batch, rows, depth] = left.shape
  const columns = right.shape[2]
  const shape = [batch, rows, columns]
  const isOutsideBlas = !isFloat(dtype) || Math.max(batch, rows, depth, columns) > MAX_SIDE
  // Inner and outer products are bound by memory, and fuse with their neighbours as sums.
  if (isOutsideBlas || depth <= 1 || rows * columns === 1) {
    const [a, b] = [left, right].map((x) => (isFloat(dtype) ? widen(x) : x))
    const terms = e.mul(reshape(a, [batch, rows, depth, 1]), reshape(b, [batch, 1, depth, columns]))
    return cast(reshape(sum(terms, [2]), shape), dtype)
  }
  if (isHalf(dtype) && !device.backend.multipliesHalves) return cast(batched(widen(left), widen(right), false), dtype)
  const node = build.product(left.node, right.node, { batch, rows, depth, columns }, tf32)
  return record(node, shape, [left, right], (g, position) =>
    position === 0 ? batched(g, transpose(right), tf32) : batched(transpose(left), g, tf32),
  )
}

export function matmul(op: string, a: Variable, b: Variable, tf32 = false): Variable {
  commonDevice(op, [a, b])
  const fail = (rule: string): never => {
    throw new RangeError(`${op}: ${rule}: ${showShape(a.shape)} and ${showShape(b.shape)}`)
  }
  if (a.shape.length === 0 || b.shape.length === 0) fail('each side needs at least one axis')
  const [rows, depth] = a.shape.length === 1 ? [1, a.size] : a.shape.slice(-2)
  const [rightDepth, columns] = b.shape.length === 1 ? [b.size, 1] : b.shape.slice(-2)
  if (depth !== rightDepth) fail('inner sizes differ')
  const [leftBatch, rightBatch] = [a.shape.slice(0, -2), b.shape.slice(0, -2)]
  const clashes = (dim: number, axis: number): boolean =>
    ![1, dim].includes(rightBatch.at(axis - leftBatch.length) ?? 1)
  if (leftBatch.some((dim, axis) => dim !== 1 && clashes(dim, axis))) fail('batch sizes do not broadcast')
  const batch = broadcastShapes(op, leftBatch, rightBatch)
  const shape = [...batch, ...(a.shape.length > 1 ? [rows] : []), ...(b.shape.length > 1 ? [columns] : [])]
  sizeOf(op, shape)

  const dtype = promote(a.dtype, b.dtype)
  const [left, right] = [cast(a, dtype), cast(b, dtype)]
  const count = product(batch)
  // One tall product beats many, and the right side's gradient then needs no sum over the batch.
  if (product(rightBatch) === 1)
    return reshape(batched(reshape(left, [1, count * rows, depth]), reshape(right, [1, depth, columns]), tf32), shape)
  const spread = (x: Variable, matrix: number[]): Variable =>
    reshape(broadcastTo(op, x, [...batch, ...matrix]), [count, ...matrix])
  return reshape(batched(spread(left, [rows, depth]), spread(right, [depth, columns]), tf32), shape)
}

function requireVectors(op: string, a: Variable, b: Variable): void {
  if (a.shape.length !== 1 || b.shape.length !== 1)
    throw new RangeError(`${op}: it takes two vectors, not ${showShape(a.shape)} and ${showShape(b.shape)}`)
}

export function dot(a: Variable, b: Variable): Variable {
  requireVectors('dot', a, b)
  return matmul('dot', a, b)
}

export function outer(a: Variable, b: Variable): Variable {
  requireVectors('outer', a, b)
  commonDevice('outer', [a, b])
  return e.mul(reshape(a, [a.size, 1]), b)
}
