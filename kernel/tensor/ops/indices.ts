// Checks labels and indices: at the call if the host has them, not at all if they are known to be
// right, and otherwise on the device.
import { isFloat } from '../../engine/dtype.js'
import { showPosition } from '../shape.js'
import type { Variable } from '../variable.js'
import { cast } from './basic.js'
import * as e from './elementwise.js'
import { isVetted } from './vetting.js'

/** The numbers of an index that was given as a plain array. */
export const hostValues: WeakMap<Variable, ArrayLike<number>> = new WeakMap()

export interface IndexRule {
  readonly op: string
  /** 'label' or 'index' */
  readonly noun: string
  readonly low: number
  /** The first value that is too high. */
  readonly end: number
  /** Ends the sentence "... is out of range for". */
  readonly range: string
  /** A value that is allowed outside the range. */
  readonly except?: number
}

const wording =
  ({ op, noun, range }: IndexRule) =>
  (value: number, index: string): string =>
    `${op}: ${noun} ${value} at ${noun === 'label' ? 'row' : 'position'} ${index} is out of range for ${range}`

export function isKnownWithin({ node: { bounds }, size }: Variable, low: number, end: number): boolean {
  return size === 0 || (bounds !== null && bounds.low >= low && bounds.high < end)
}

/** As int32 or int64. A value that fails on the device becomes 0 until the error is thrown. */
export function checkedIndices(given: Variable, rule: IndexRule): Variable {
  const { op, noun, low, end, except } = rule
  if (isFloat(given.dtype) || given.dtype === 'bool')
    throw new TypeError(`${op}: each ${noun} must be an integer, but their dtype is ${given.dtype}; use .cast('int32')`)
  const indices = given.dtype === 'uint8' ? cast(given, 'int32') : given
  if (isKnownWithin(indices, low, end)) return indices
  const values = hostValues.get(given)
  if (values) {
    for (let i = 0; i < values.length; i++)
      if ((values[i] < low || values[i] >= end) && values[i] !== except)
        throw new RangeError(wording(rule)(values[i], showPosition(i, given.shape)))
    return indices
  }
  if (end === 0 && except === undefined) throw new RangeError(`${op}: every ${noun} is out of range for ${rule.range}`)
  const passes = (x: Variable): Variable => {
    const isInside = e.and(e.ge(x, low), e.lt(x, end))
    return except === undefined ? isInside : e.or(isInside, e.eq(x, except))
  }
  if (isVetted(indices, `${low} ${end} ${except}`, passes)) return indices
  return e.checked(indices, passes(indices), wording(rule))
}
