// Numbers that a loop hands to a live view. A tensor is set aside unread, so that no step waits for the device.
import { readAll, Tensor } from '../tensor/index.js'
import { describe } from './input.js'

/** A number, or a tensor with one element. */
export type Scalar = number | Tensor

export function holdScalar(caller: string, value: Scalar): Scalar {
  if (typeof value === 'number') return value
  // Detached, so that a parameter gives the value it has now and a loss does not keep its graph.
  if (value instanceof Tensor && value.size === 1) return value.detach()
  throw new TypeError(`${caller}: expected a number or a tensor with one element, got ${describe(value)}`)
}

/** Reads all the tensors among the values with one wait for the device. */
export function readScalars(values: readonly Scalar[]): number[] {
  const tensors = values.filter((value) => value instanceof Tensor)
  const arrays = tensors.length > 0 ? readAll(tensors) : []
  let next = 0
  return values.map((value) => (typeof value === 'number' ? value : Number(arrays[next++][0])))
}
