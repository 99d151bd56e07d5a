/** The element types a tensor can have. */
export type DType = 'float32' | 'float64' | 'float16' | 'bfloat16' | 'int32' | 'int64' | 'uint8' | 'bool'

/** Type names in cuda/types.h: the ones arithmetic uses, and the ones memory holds. */
export type ComputeType = 'f32' | 'f64' | 'i32' | 'i64' | 'u8'
export type StoredType = ComputeType | 'f16' | 'bf16'

export interface Traits {
  readonly code: number
  readonly bytes: number
  readonly stored: StoredType
  readonly compute: ComputeType
}

export const dtypes: Readonly<Record<DType, Traits>> = {
  float32: { code: 0, bytes: 4, stored: 'f32', compute: 'f32' },
  float64: { code: 1, bytes: 8, stored: 'f64', compute: 'f64' },
  float16: { code: 2, bytes: 2, stored: 'f16', compute: 'f32' },
  bfloat16: { code: 3, bytes: 2, stored: 'bf16', compute: 'f32' },
  int32: { code: 4, bytes: 4, stored: 'i32', compute: 'i32' },
  int64: { code: 5, bytes: 8, stored: 'i64', compute: 'i64' },
  uint8: { code: 6, bytes: 1, stored: 'u8', compute: 'u8' },
  bool: { code: 7, bytes: 1, stored: 'u8', compute: 'u8' },
}

export const storedBytes: Readonly<Record<StoredType, number>> = {
  f32: 4,
  f64: 8,
  f16: 2,
  bf16: 2,
  i32: 4,
  i64: 8,
  u8: 1,
}

/** Looking up a property by a name that varies is slow, and most nodes are float32. */
export const traitsOf = (dtype: DType): Traits => (dtype === 'float32' ? dtypes.float32 : dtypes[dtype])

/** The number of bytes in one element. */
export const itemSize = (dtype: DType): number => dtypes[dtype].bytes
export const isHalf = (dtype: DType): boolean => dtype === 'float16' || dtype === 'bfloat16'
export const isFloat = (dtype: DType): boolean => dtype === 'float32' || dtype === 'float64' || isHalf(dtype)
