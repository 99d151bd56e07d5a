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

/** [batch, rows, depth] times [batch, depth, columns], in one dtype. Both may leave the batch out. */
function batched(left: Variable, right: Variable, tf32: boolean): Variable {
  const { dtype, device } = left
  const rank = left.shape.length
  const batch = rank === 3 ? left.shape[0] : 1
  const rows = left.shape[rank - 2]
  const depth = left.shape[rank - 1]
  const columns = right.shape[rank - 1]
  const shape = rank === 3 ? [batch, rows, columns] : [rows, columns]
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

const misfit = (op: string, rule: string, a: Variable, b: Variable): RangeError =>
  new RangeError(`${op}: ${rule}: ${showShape(a.shape)} and ${showShape(b.shape)}`)

/** Of one dtype, and with at least two axes each. */
function stacked(op: string, a: Variable, b: Variable, tf32: boolean): Variable {
  const [rows, depth] = a.shape.slice(-2)
  const columns = b.shape[b.shape.length - 1]
  const [leftBatch, rightBatch] = [a.shape.slice(0, -2), b.shape.slice(0, -2)]
  const clashes = (dim: number, axis: number): boolean =>
    ![1, dim].includes(rightBatch.at(axis - leftBatch.length) ?? 1)
  if (leftBatch.some((dim, axis) => dim !== 1 && clashes(dim, axis)))
    throw misfit(op, 'batch sizes do not broadcast', a, b)
  const batch = broadcastShapes(op, leftBatch, rightBatch)
  const shape = [...batch, rows, columns]
  sizeOf(op, shape)
  const count = product(batch)
  // One tall product beats many, and the right side's gradient then needs no sum over the batch.
  if (product(rightBatch) === 1)
    return reshape(batched(reshape(a, [count * rows, depth]), reshape(b, [depth, columns]), tf32), shape)
  const spread = (x: Variable, matrix: number[]): Variable =>
    reshape(broadcastTo(op, x, [...batch, ...matrix]), [count, ...matrix])
  return reshape(batched(spread(a, [rows, depth]), spread(b, [depth, columns]), tf32), shape)
}

export function matmul(op: string, a: Variable, b: Variable, tf32 = false): Variable {
  commonDevice(op, [a, b])
  const leftRank = a.shape.length
  const rightRank = b.shape.length
  if (leftRank === 0 || rightRank === 0) throw misfit(op, 'each side needs at least one axis', a, b)
  if (a.shape[leftRank - 1] !== b.shape[Math.max(0, rightRank - 2)]) throw misfit(op, 'inner sizes differ', a, b)
  const dtype = promote(a.dtype, b.dtype)
  const left = cast(a, dtype)
  const right = cast(b, dtype)
  if (leftRank === 1) {
    const result = matmul(op, reshape(left, [1, a.size]), right, tf32)
    return reshape(result, result.shape.toSpliced(rightRank === 1 ? -1 : -2, 1))
  }
  if (rightRank === 1) return reshape(matmul(op, left, reshape(right, [b.size, 1]), tf32), a.shape.slice(0, -1))
  if (leftRank > 2 || rightRank > 2) return stacked(op, left, right, tf32)
  sizeOf(op, [a.shape[0], b.shape[1]])
  return batched(left, right, tf32)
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
