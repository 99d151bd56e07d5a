import { isUint8Array } from 'node:util/types'
import type { Writer } from '../engine/device.js'
import { type DType, isFloat } from '../engine/dtype.js'
import { creationOf, deviceOf, type Indices, indicesOf, optionsOf, type TensorOptions } from './arguments.js'
import { flatten, plainView, surveyOf, type TensorSource, upload, uploadBytes } from './host.js'
import * as basic from './ops/basic.js'
import * as e from './ops/elementwise.js'
import * as indexing from './ops/indexing.js'
import * as views from './ops/views.js'
import { checkedDType, holds } from './promotion.js'
import { checkedShape, requireInteger, requireNumber, type Shape, show, showShape, sizeOf } from './shape.js'
import { Tensor, variableOf, wrap, wrapParameter } from './tensor.js'
import { detach, Variable } from './variable.js'

const FLOAT32 = { dtype: 'float32' } as const

/**
 * A tensor from a number, nested arrays or a typed array, which is copied. Numbers become float32, and a typed array
 * keeps its type. `shape` lays the elements out anew.
 */
export function tensor(source: TensorSource, options?: TensorOptions & { shape?: Shape }): Tensor {
  if (source instanceof Tensor)
    throw new TypeError('tensor: this is already a tensor; use .cast(), .to() or wb.parameter()')
  const survey = surveyOf('tensor', source)
  const { dtype, device, finish } = creationOf('tensor', options, survey, ['shape'])
  const value = upload(flatten('tensor', source, survey.shape, dtype), survey.shape, dtype, device)
  return finish(options?.shape === undefined ? value : views.reshapeTo(value, options.shape, 'tensor'))
}

/** A tensor from raw little-endian, row-major bytes. `fill` writes all of them in order, in chunks of any size. */
export function fromBytes(
  shape: Shape,
  dtype: DType,
  fill: (write: Writer) => void,
  options?: Omit<TensorOptions, 'dtype'>,
): Tensor {
  const dims = checkedShape('fromBytes', shape)
  const { device, finish } = creationOf('fromBytes', options, { dtype })
  const size = sizeOf('fromBytes', dims)
  let written = 0
  // A file's bool may be any byte, and ours are 0 or 1.
  const node = uploadBytes(checkedDType('fromBytes', dtype) === 'bool' ? 'uint8' : dtype, size, device, (write) =>
    fill((bytes, byteOffset) => {
      if (!isUint8Array(bytes)) throw new TypeError(`fromBytes: a chunk must be a Uint8Array, not ${show(bytes)}`)
      if (byteOffset !== written)
        throw new RangeError(`fromBytes: the next chunk starts at byte ${written}, not ${show(byteOffset)}`)
      const chunk = plainView(bytes, 'uint8') as Uint8Array
      write(chunk, written)
      written += chunk.length
    }),
  )
  if (written !== node.bytes) throw new RangeError(`fromBytes: only ${written} of ${node.bytes} bytes were written`)
  return finish(basic.cast(new Variable(node, dims), dtype))
}

function filled(op: string, shape: Shape, value: number, options: TensorOptions | undefined, like?: Variable): Tensor {
  if (typeof value !== 'number') throw new TypeError(`${op}: the value must be a number, not ${show(value)}`)
  const { dtype, device, finish } = creationOf(op, options, like ?? FLOAT32)
  return finish(basic.full(op, checkedShape(op, shape), value, dtype, device))
}

/** A tensor with `value` everywhere. */
export const full = (shape: Shape, value: number, options?: TensorOptions): Tensor =>
  filled('full', shape, value, options)

/** A tensor of zeros. */
export const zeros = (shape: Shape, options?: TensorOptions): Tensor => filled('zeros', shape, 0, options)

/** A tensor of ones. */
export const ones = (shape: Shape, options?: TensorOptions): Tensor => filled('ones', shape, 1, options)

/** Zeros with another tensor's shape, dtype and device. */
export function zerosLike(like: Tensor, options?: TensorOptions): Tensor {
  const x = variableOf('zerosLike', like)
  return filled('zerosLike', x.shape, 0, options, x)
}

/** Ones with another tensor's shape, dtype and device. */
export function onesLike(like: Tensor, options?: TensorOptions): Tensor {
  const x = variableOf('onesLike', like)
  return filled('onesLike', x.shape, 1, options, x)
}

/** The numbers from `start` (by default 0) up to but not including `stop`, `step` apart; float32 by default. */
export function arange(stop: number, options?: TensorOptions): Tensor
export function arange(start: number, stop: number, options?: TensorOptions): Tensor
export function arange(start: number, stop: number, step: number | undefined, options?: TensorOptions): Tensor
export function arange(...args: Array<number | TensorOptions | undefined>): Tensor {
  const options = typeof args.at(-1) === 'object' ? (args.pop() as TensorOptions) : undefined
  const numbers = args.filter((arg) => arg !== undefined).map((arg) => requireNumber('arange', 'each bound', arg))
  const [start, stop, step = 1] = numbers.length === 1 ? [0, numbers[0]] : numbers
  const count = Math.ceil((stop - start) / step) + 0
  if (!Number.isFinite(count) || !Number.isFinite(step) || (stop - start) / step < 0)
    throw new RangeError(`arange: steps of ${step} do not lead from ${start} to ${stop}`)
  const { dtype, device, finish } = creationOf('arange', options, FLOAT32)
  const ends = [start, start + (count - 1) * step]
  if (count > 0 && !ends.every((end) => holds(dtype, end)))
    throw new RangeError(`arange: ${dtype} cannot hold ${showShape(ends)}`)
  const isWhole = !isFloat(dtype) && Number.isSafeInteger(start) && Number.isSafeInteger(step)
  const positions = basic.cast(basic.positionsAlong([count], 0, device), isWhole ? 'int64' : 'float64')
  const values = e.add(e.mul(positions, step), start)
  if (isWhole) values.node.bounds = { low: Math.min(...ends), high: Math.max(...ends) }
  return finish(basic.cast(values, dtype))
}

/** `count` evenly spaced numbers from `start` to `stop`, both exact. */
export function linspace(start: number, stop: number, count: number, options?: TensorOptions): Tensor {
  const span = requireNumber('linspace', 'stop', stop) - requireNumber('linspace', 'start', start)
  const last = Math.max(1, requireInteger('linspace', 'the count', count, 0) - 1)
  const { dtype, device, finish } = creationOf('linspace', options, FLOAT32)
  const positions = basic.cast(basic.positionsAlong([count], 0, device), 'float64')
  const fromStart = e.add(e.mul(positions, span / last), start)
  const fromStop = e.sub(stop, e.mul(e.sub(last, positions), span / last))
  return finish(basic.cast(e.where(e.lt(positions, last / 2), fromStart, fromStop), dtype))
}

/** The identity matrix of `size` rows. */
export function eye(size: number, options?: TensorOptions): Tensor {
  requireInteger('eye', 'the size', size, 0)
  const creation = creationOf('eye', options, FLOAT32)
  return creation.finish(basic.cast(e.eq(views.diagonalNumbers(size, size, creation), 0), creation.dtype))
}

/** A matrix with a vector on its diagonal, or a matrix's diagonal. A positive `offset` is above the main one. */
export function diag(x: Tensor, options?: { offset?: number }): Tensor {
  return wrap(views.diag(variableOf('diag', x), optionsOf('diag', options, ['offset']).offset ?? 0))
}

/** Adds a last axis of `classes` entries, with 1 at each label and 0 elsewhere; float32 by default. */
export function oneHot(labels: Indices, classes: number, options?: Omit<TensorOptions, 'requiresGrad'>): Tensor {
  const { dtype = 'float32', device } = optionsOf('oneHot', options, ['dtype', 'device'])
  const indices = indicesOf(
    'oneHot',
    labels instanceof Tensor && device ? labels.to(device) : labels,
    deviceOf(device),
    'label',
  )
  const hot = indexing.oneHot(indices, requireInteger('oneHot', 'the number of classes', classes, 0))
  return wrap(basic.cast(hot, checkedDType('oneHot', dtype)))
}

/**
 * A parameter that starts with this tensor's value: `assign` or an optimizer can replace it, and `backward` fills its
 * `grad`. With `requiresGrad: false` it is state that changes but is not trained.
 */
export function parameter(value: Tensor, options?: { requiresGrad?: boolean }): Tensor {
  const { requiresGrad = true } = optionsOf('parameter', options, ['requiresGrad'])
  return wrapParameter('parameter', detach(variableOf('parameter', value)), requiresGrad)
}
