// The BLAS routines by their usual names. Matrix products run on cuBLAS or OpenBLAS; the rest fuse like any other op.
import { optionsOf } from './arguments.js'
import { broadcastTo, cast, reshape, widen } from './ops/basic.js'
import * as e from './ops/elementwise.js'
import { matmul } from './ops/products.js'
import * as r from './ops/reductions.js'
import { transpose } from './ops/views.js'
import { resultType } from './promotion.js'
import { requireChoice, requireNumber, SCALAR, sameShape, showShape } from './shape.js'
import { inputOf, type Operand, type Tensor, variableOf, wrap } from './tensor.js'
import { commonDevice, type Variable } from './variable.js'

function ofRank(op: string, name: string, tensor: Tensor, rank: 1 | 2, transposed?: boolean): Variable {
  const x = variableOf(op, tensor)
  if (x.shape.length !== rank)
    throw new RangeError(
      `${op}: ${name} must be a ${rank === 1 ? 'vector' : 'matrix'}, not shape ${showShape(x.shape)}`,
    )
  return transposed ? transpose(x) : x
}

/** With beta 0 the addend is not read, so a NaN in it does not spread. */
function scaledSum(op: string, product: Variable, alpha = 1, addend?: Tensor, beta: number = addend ? 1 : 0): Tensor {
  requireNumber(op, 'alpha', alpha)
  if (requireNumber(op, 'beta', beta) !== 0 && addend === undefined)
    throw new TypeError(`${op}: beta is ${beta}, but there is nothing to add`)
  const other = addend === undefined ? null : broadcastTo(op, variableOf(op, addend), product.shape)
  commonDevice(op, [product, other ?? 0])
  const dtype = resultType([product, other ?? product, alpha, beta])
  const scale = (x: Variable, factor: number): Variable => {
    const wide = dtype === 'float16' || dtype === 'bfloat16' ? widen(x) : x
    return factor === 1 ? wide : e.mul(wide, factor)
  }
  return wrap(
    cast(other && beta !== 0 ? e.add(scale(product, alpha), scale(other, beta)) : scale(product, alpha), dtype),
  )
}

function overAll(op: string, tensor: Tensor, reduction: (x: Variable, axes: number[]) => Variable): Tensor {
  const x = variableOf(op, tensor)
  return wrap(reshape(reduction(reshape(x, [x.size]), [0]), SCALAR))
}

/** `alpha * a @ b + beta * c`, with either matrix transposed first. `beta` is 1 if `c` is given, unless set. */
export function gemm(
  a: Tensor,
  b: Tensor,
  options?: { alpha?: number; beta?: number; c?: Tensor; transA?: boolean; transB?: boolean },
): Tensor {
  const { alpha, beta, c, transA, transB } = optionsOf('gemm', options, ['alpha', 'beta', 'c', 'transA', 'transB'])
  return scaledSum(
    'gemm',
    matmul('gemm', ofRank('gemm', 'a', a, 2, transA), ofRank('gemm', 'b', b, 2, transB)),
    alpha,
    c,
    beta,
  )
}

/** `alpha * a @ x + beta * y`, with `a` transposed first if `trans`. `beta` is 1 if `y` is given, unless set. */
export function gemv(
  a: Tensor,
  x: Tensor,
  options?: { alpha?: number; beta?: number; y?: Tensor; trans?: boolean },
): Tensor {
  const { alpha, beta, y, trans } = optionsOf('gemv', options, ['alpha', 'beta', 'y', 'trans'])
  return scaledSum('gemv', matmul('gemv', ofRank('gemv', 'a', a, 2, trans), ofRank('gemv', 'x', x, 1)), alpha, y, beta)
}

/** `diag(v) @ m` for the left side, which is the default, or `m @ diag(v)` for the right. */
export function dgmm(m: Tensor, v: Tensor, options?: { side?: 'left' | 'right' }): Tensor {
  const side = requireChoice('dgmm', 'side', optionsOf('dgmm', options, ['side']).side ?? 'left', ['left', 'right'])
  const [matrix, vector] = [ofRank('dgmm', 'm', m, 2), ofRank('dgmm', 'v', v, 1)]
  if (vector.size !== matrix.shape[side === 'left' ? 0 : 1])
    throw new RangeError(
      `dgmm: vector ${showShape(vector.shape)} does not fit the ${side} side of ${showShape(matrix.shape)}`,
    )
  return wrap(e.mul(matrix, side === 'left' ? reshape(vector, [vector.size, 1]) : vector))
}

/** `alpha * x + y`, for tensors of one shape. */
export function axpy(alpha: Operand, x: Tensor, y: Tensor): Tensor {
  const [first, second] = [variableOf('axpy', x), variableOf('axpy', y)]
  if (!sameShape(first.shape, second.shape))
    throw new RangeError(`axpy: shapes differ: ${showShape(first.shape)} and ${showShape(second.shape)}`)
  return wrap(e.add(e.mul(first, inputOf('axpy', alpha)), second))
}

/** `alpha * x`. */
export const scal = (alpha: Operand, x: Tensor): Tensor => wrap(e.mul(variableOf('scal', x), inputOf('scal', alpha)))

/** The sum of the absolute values. */
export const asum = (x: Tensor): Tensor => overAll('asum', x, (flat, axes) => r.sum(e.abs(flat), axes))

/** The Euclidean norm, without overflow or underflow. */
export const nrm2 = (x: Tensor): Tensor => overAll('nrm2', x, (flat, axes) => r.norm(flat, 2, axes))

/** The flat position, from 0, of the first element with the greatest absolute value. */
export const iamax = (x: Tensor): Tensor => overAll('iamax', x, (flat, axes) => r.argmax(e.abs(flat), axes))

/** The flat position, from 0, of the first element with the least absolute value. */
export const iamin = (x: Tensor): Tensor => overAll('iamin', x, (flat, axes) => r.argmin(e.abs(flat), axes))
