import { creationOf } from '../tensor/arguments.js'
import { uploadFile } from '../tensor/host.js'
import { fromBytes, itemSize, type Tensor } from '../tensor/index.js'
import { checkedShape, sizeOf } from '../tensor/shape.js'
import { Variable } from '../tensor/variable.js'
import { type ByteSource, requireBytes } from './bytes.js'
import { FileError } from './file-error.js'
import type { StoredType } from './stored-types.js'

/** Small enough to stay in the processor's cache between the read and the copy. */
const CHUNK_BYTES = 2 ** 20

const SWAPS: Record<number, 'swap16' | 'swap32' | 'swap64' | undefined> = { 2: 'swap16', 4: 'swap32', 8: 'swap64' }

/** Where a row-major array lies in a file, and in what form. */
export interface StoredArray {
  readonly offset: number
  readonly shape: readonly number[]
  readonly type: StoredType
  readonly bigEndian?: boolean
}

/** Whether a header's value is a list of sizes or offsets. */
export function isCountList(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((count) => Number.isSafeInteger(count) && count >= 0)
}

/** The bytes that an array takes in its file. */
export function storedLength({ shape, type }: Pick<StoredArray, 'shape' | 'type'>): number {
  return shape.includes(0) ? 0 : shape.reduce((product, size) => product * size, type.size)
}

function requireTensorShape(shape: readonly number[]): void {
  try {
    sizeOf('its shape', checkedShape('its shape', shape))
  } catch (error) {
    throw new FileError((error as Error).message)
  }
}

/** Reads an array into a tensor directly or a chunk at a time, so that the host never holds a second copy. */
export function readArray(source: ByteSource, array: StoredArray, device: string | undefined): Tensor {
  const { offset, shape, type } = array
  const length = storedLength(array)
  requireBytes(source, offset + length)
  requireTensorShape(shape)
  const swap = array.bigEndian ? SWAPS[type.size] : undefined
  if (source.descriptor !== undefined && !swap && !type.convert) {
    const { device: target, finish } = creationOf('load', { device }, type)
    const node = uploadFile(type.dtype, length / type.size, target, source.descriptor, offset)
    // After a failure, the reads below find its cause.
    if (node) return finish(new Variable(node, shape))
  }
  const growth = itemSize(type.dtype) / type.size

  const fill = (write: (bytes: Uint8Array, byteOffset: number) => void): void => {
    for (let done = 0; done < length; done += CHUNK_BYTES) {
      const chunk = source.read(offset + done, Math.min(CHUNK_BYTES, length - done))
      if (swap) chunk[swap]()
      // The copy aligns the elements, which may lie at any offset in an archive.
      const converted = type.convert?.(new Uint8Array(chunk).buffer)
      write(converted ? new Uint8Array(converted.buffer) : chunk, done * growth)
    }
  }
  return fromBytes(shape, type.dtype, fill, { device })
}
