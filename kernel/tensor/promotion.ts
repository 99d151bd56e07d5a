// PyTorch's rules for the dtype of a result.
import { type DType, dtypes, isFloat, isHalf } from '../engine/dtype.js'
import { requireChoice } from './shape.js'

const NAMES = Object.keys(dtypes) as DType[]
const WIDTHS: Record<DType, number> = {
  bool: 0,
  uint8: 1,
  int32: 2,
  int64: 3,
  float16: 4,
  bfloat16: 4,
  float32: 5,
  float64: 6,
}
const RANGES: Partial<Record<DType, readonly [number, number]>> = {
  bool: [0, 1],
  uint8: [0, 255],
  int32: [-(2 ** 31), 2 ** 31 - 1],
  // The greatest number below 2^63.
  int64: [-(2 ** 63), 2 ** 63 - 1024],
}

export const checkedDType = (op: string, dtype: DType): DType => requireChoice(op, 'dtype', dtype, NAMES)

export function promote(a: DType, b: DType): DType {
  if (a === b) return a
  return WIDTHS[a] === WIDTHS[b] ? 'float32' : WIDTHS[a] > WIDTHS[b] ? a : b
}

const kindOf = (dtype: DType): number => (dtype === 'bool' ? 0 : isFloat(dtype) ? 2 : 1)

/** A 0-d tensor or a number decides the dtype only if it is of a higher kind: bool, then integer, then float. */
const yieldTo = (strong: DType | undefined, weak: DType | undefined): DType | undefined =>
  !strong || (weak && kindOf(weak) > kindOf(strong)) ? weak : strong

export function resultType(operands: ReadonlyArray<{ dtype: DType; shape: readonly number[] } | number>): DType {
  let ranked: DType | undefined
  let scalar: DType | undefined
  let plain: DType | undefined
  for (const operand of operands) {
    if (typeof operand === 'number') plain = Number.isSafeInteger(operand) && plain !== 'float32' ? 'int64' : 'float32'
    else if (operand.shape.length > 0) ranked = promote(ranked ?? operand.dtype, operand.dtype)
    else scalar = promote(scalar ?? operand.dtype, operand.dtype)
  }
  return ranked || scalar ? (yieldTo(ranked, yieldTo(scalar, plain)) as DType) : 'float32'
}

export const floatType = (dtype: DType): DType => (isFloat(dtype) ? dtype : 'float32')

/** The type that a multi-step float computation works in. */
export const workingType = (dtype: DType): DType => (isHalf(dtype) ? 'float32' : floatType(dtype))

/** The type that sums and products are given in. */
export const totalType = (dtype: DType): DType => (isFloat(dtype) ? dtype : 'int64')

export function holds(dtype: DType, value: number): boolean {
  const range = RANGES[dtype]
  return !range || (value >= range[0] && value <= range[1])
}
