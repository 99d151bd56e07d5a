import { type DType, itemSize } from '../tensor/index.js'
import { FileError } from './file-error.js'

/** An element type as files hold it, and how it becomes one of our dtypes. */
export interface StoredType {
  /** NumPy's code, without the byte order. */
  readonly npy?: string
  readonly safetensors: string
  readonly size: number
  readonly dtype: DType
  /** Turns little-endian elements, which fill `bytes`, into those of `dtype`. */
  readonly convert?: (bytes: ArrayBuffer) => ArrayBufferView
}

const OURS: Record<DType, Pick<StoredType, 'npy' | 'safetensors' | 'convert'>> = {
  float64: { npy: 'f8', safetensors: 'F64' },
  float32: { npy: 'f4', safetensors: 'F32' },
  float16: { npy: 'f2', safetensors: 'F16' },
  bfloat16: { safetensors: 'BF16' },
  int64: { npy: 'i8', safetensors: 'I64' },
  int32: { npy: 'i4', safetensors: 'I32' },
  uint8: { npy: 'u1', safetensors: 'U8' },
  // A file may hold any non-zero byte for true.
  bool: { npy: 'b1', safetensors: 'BOOL', convert: (bytes) => lookUp(bytes, Uint8Array, Math.sign) },
}

/** Maps bytes through a function that is called only once for each of the 256. */
function lookUp(
  bytes: ArrayBuffer,
  Output: Uint8ArrayConstructor | Uint16ArrayConstructor,
  meaning: (byte: number) => number,
): ArrayBufferView {
  const table = Uint16Array.from({ length: 256 }, (_, byte) => meaning(byte))
  const input = new Uint8Array(bytes)
  const output = new Output(input.length)
  for (let index = 0; index < input.length; index++) output[index] = table[input[index]]
  return output
}

/** An 8-bit float with 4 exponent bits has no infinities, and one NaN of each sign. */
function e4m3ToBfloat16(byte: number): number {
  const exponent = (byte >> 3) & 15
  const fraction = (byte & 7) / 8
  const magnitude =
    (byte & 127) === 127 ? NaN : exponent === 0 ? fraction * 2 ** -6 : (1 + fraction) * 2 ** (exponent - 7)
  return new Uint16Array(Float32Array.of(byte & 128 ? -magnitude : magnitude).buffer)[1]
}

function uint32ToInt64(bytes: ArrayBuffer): ArrayBufferView {
  const input = new Uint32Array(bytes)
  const halves = new Uint32Array(2 * input.length)
  for (let index = 0; index < input.length; index++) halves[2 * index] = input[index]
  return halves
}

function uint64ToInt64(bytes: ArrayBuffer): ArrayBufferView {
  const halves = new Int32Array(bytes)
  for (let high = 1; high < halves.length; high += 2) {
    if (halves[high] < 0)
      throw new FileError(`the uint64 ${new BigUint64Array(bytes)[high >> 1]} does not fit in int64`)
  }
  return halves
}

const WIDENED: StoredType[] = [
  { npy: 'i1', safetensors: 'I8', size: 1, dtype: 'int32', convert: (bytes) => new Int32Array(new Int8Array(bytes)) },
  { npy: 'i2', safetensors: 'I16', size: 2, dtype: 'int32', convert: (bytes) => new Int32Array(new Int16Array(bytes)) },
  {
    npy: 'u2',
    safetensors: 'U16',
    size: 2,
    dtype: 'int32',
    convert: (bytes) => new Int32Array(new Uint16Array(bytes)),
  },
  { npy: 'u4', safetensors: 'U32', size: 4, dtype: 'int64', convert: uint32ToInt64 },
  { npy: 'u8', safetensors: 'U64', size: 8, dtype: 'int64', convert: uint64ToInt64 },
  {
    safetensors: 'F8_E4M3',
    size: 1,
    dtype: 'bfloat16',
    convert: (bytes) => lookUp(bytes, Uint16Array, e4m3ToBfloat16),
  },
  // This one is the high byte of a float16.
  {
    safetensors: 'F8_E5M2',
    size: 1,
    dtype: 'float16',
    convert: (bytes) => lookUp(bytes, Uint16Array, (byte) => byte << 8),
  },
]

const LOADABLE: readonly StoredType[] = [
  ...(Object.keys(OURS) as DType[]).map((dtype) => ({ ...OURS[dtype], dtype, size: itemSize(dtype) })),
  ...WIDENED,
]

/** How a tensor of this dtype is saved. */
export function storedTypeOf(dtype: DType): Pick<StoredType, 'npy' | 'safetensors'> {
  return OURS[dtype]
}

/** The type that a format calls `name`, if it can be loaded. */
export function findStoredType(format: 'npy' | 'safetensors', name: string): StoredType | undefined {
  return LOADABLE.find((type) => type[format] === name)
}
