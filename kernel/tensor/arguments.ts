// Arguments that several public functions take in the same way.
import type { Device } from '../engine/device.js'
import { defaultDevice, deviceNamed } from '../engine/devices.js'
import { type DType, isFloat } from '../engine/dtype.js'
import { flatten, surveyOf, type TensorSource, upload } from './host.js'
import { hostValues } from './ops/indices.js'
import { checkedDType, holds } from './promotion.js'
import { show, showPosition } from './shape.js'
import { Tensor, variableOf, wrap, wrapParameter } from './tensor.js'
import type { Variable } from './variable.js'

/** A device's name: 'cpu', 'cuda' or 'cuda:N'. */
export type DeviceName = string

/** Options for making a tensor. */
export interface TensorOptions {
  dtype?: DType
  /** 'cpu', 'cuda' or 'cuda:N'. By default the GPU if there is one. */
  device?: DeviceName
  /** Makes it a parameter. */
  requiresGrad?: boolean
}

/** Integer indices or labels: a tensor, or plain numbers. */
export type Indices = Tensor | TensorSource

/** A misspelt option would otherwise change a result in silence. */
export function optionsOf<T extends object>(
  op: string,
  options: T | undefined,
  names: ReadonlyArray<keyof T & string>,
): T {
  if (options === undefined) return {} as T
  if (typeof options !== 'object' || options === null || Array.isArray(options) || options instanceof Tensor)
    throw new TypeError(`${op}: options are an object such as { ${names[0]} }, not ${show(options)}`)
  for (const name in options)
    if (!names.includes(name)) throw new TypeError(`${op}: there is no option '${name}'; it has ${names.join(', ')}`)
  return options
}

export const CREATION_OPTIONS = ['dtype', 'device', 'requiresGrad'] as const

export const deviceOf = (name: string | undefined): Device => (name === undefined ? defaultDevice() : deviceNamed(name))

export interface Creation {
  readonly dtype: DType
  readonly device: Device
  readonly finish: (value: Variable) => Tensor
}

export function creationOf<T extends TensorOptions>(
  op: string,
  given: T | undefined,
  fallback: { dtype: DType; device?: Device; floatsOnly?: boolean },
  others: ReadonlyArray<keyof T & string> = [],
): Creation {
  const options = optionsOf(op, given, [...CREATION_OPTIONS, ...others])
  const dtype = checkedDType(op, options.dtype ?? fallback.dtype)
  if (fallback.floatsOnly && !isFloat(dtype)) throw new TypeError(`${op}: the dtype must be a float, not ${dtype}`)
  const device = options.device === undefined && fallback.device ? fallback.device : deviceOf(options.device)
  return { dtype, device, finish: (value) => (options.requiresGrad ? wrapParameter(op, value, true) : wrap(value)) }
}

/** A tensor as it is, or plain numbers as `dtype` on `device`. */
export function variableFrom(op: string, value: Tensor | TensorSource, dtype: DType, device: Device): Variable {
  if (value instanceof Tensor) return variableOf(op, value)
  const { shape } = surveyOf(op, value)
  return upload(flatten(op, value, shape, dtype), shape, dtype, device)
}

export function indicesOf(op: string, value: Indices, device: Device, noun = 'index'): Variable {
  if (value instanceof Tensor) return variableOf(op, value)
  const { shape, dtype: given } = surveyOf(op, value)
  if (given === 'bool') throw new TypeError(`${op}: each ${noun} must be an integer, not true or false`)
  // A copy, since a later argument's getter could change the caller's array between the upload and the check.
  const numbers = flatten(op, value, shape, 'float64').slice() as Float64Array
  const odd = numbers.findIndex((number) => !Number.isSafeInteger(number))
  if (odd >= 0)
    throw new RangeError(`${op}: ${noun} ${numbers[odd]} at position ${showPosition(odd, shape)} is not an integer`)
  const dtype = numbers.every((number) => holds('int32', number)) ? 'int32' : 'int64'
  const indices = upload(flatten(op, numbers, [numbers.length], dtype), shape, dtype, device)
  hostValues.set(indices, numbers)
  return indices
}
