import { inspect } from 'node:util'
import { itemSize, readBytes, type Tensor } from '../tensor/index.js'
import { show } from '../tensor/shape.js'
import { type ByteSink, type ByteSource, requireBytes, wrongFormat } from './bytes.js'
import { about, FileError, quote } from './file-error.js'
import { isCountList, readArray, type StoredArray, storedLength } from './stored-array.js'
import { findStoredType, storedTypeOf } from './stored-types.js'

const LENGTH_BYTES = 8
/** The format's own limit. */
const MOST_HEADER_BYTES = 100_000_000
const METADATA_KEY = '__metadata__'

interface HeaderEntry {
  dtype: string
  shape: readonly number[]
  data_offsets: readonly number[]
}

function readHeader(source: ByteSource): { entries: Record<string, Partial<HeaderEntry> | null>; end: number } {
  if (source.size <= LENGTH_BYTES || source.read(LENGTH_BYTES, 1).toString() !== '{') {
    throw wrongFormat(source, 'a .safetensors')
  }
  const claimed = source.read(0, LENGTH_BYTES).readBigUInt64LE()
  requireBytes(source, BigInt(LENGTH_BYTES) + claimed)
  const length = Number(claimed)
  if (length > MOST_HEADER_BYTES) throw new FileError(`the header of ${length} bytes is over the limit of 100 MB`)
  const text = source.read(LENGTH_BYTES, length).toString()
  try {
    return { entries: JSON.parse(text), end: LENGTH_BYTES + length }
  } catch (error) {
    throw new FileError(`the header is not valid JSON (${(error as Error).message})`)
  }
}

function parseEntry(entry: Partial<HeaderEntry> | null, dataStart: number): StoredArray {
  const { dtype, shape, data_offsets: offsets } = entry ?? {}
  if (typeof dtype !== 'string' || !isCountList(shape) || !isCountList(offsets) || offsets.length !== 2) {
    const given = inspect(entry, { depth: 2, breakLength: Number.POSITIVE_INFINITY })
    throw new FileError(`the header needs a dtype, a shape and two offsets: ${quote(given)}`)
  }
  const type = findStoredType('safetensors', dtype)
  if (!type) throw new FileError(`the dtype ${quote(dtype)} is not supported`)
  const needed = storedLength({ shape, type })
  const given = offsets[1] - offsets[0]
  if (needed !== given) {
    throw new FileError(`${dtype} of shape ${show(shape)} takes ${needed} bytes, but its offsets span ${given}`)
  }
  return { offset: dataStart + offsets[0], shape, type }
}

/** The format lets no byte belong to two tensors or to none, which also bounds the memory that a file can ask for. */
function requireExactCover(source: ByteSource, arrays: [string, StoredArray][], dataStart: number): void {
  const inFileOrder = arrays.toSorted(([, a], [, b]) => a.offset - b.offset || storedLength(a) - storedLength(b))
  let end = dataStart
  for (const [name, array] of inFileOrder) {
    if (array.offset !== end) {
      throw new FileError(`${quote(name)} starts at byte ${array.offset}, but what is before it ends at ${end}`)
    }
    end += storedLength(array)
  }
  requireBytes(source, end)
  if (source.size > end)
    throw new FileError(`the file is longer than its header claims: ${source.size} bytes, not ${end}`)
}

/** Reads the tensors of a .safetensors file, once its whole header has been checked. */
export function readSafetensors(source: ByteSource, device: string | undefined): [string, Tensor][] {
  const { entries, end } = readHeader(source)
  const arrays = Object.entries(entries)
    .filter(([name]) => name !== METADATA_KEY)
    .map(([name, entry]): [string, StoredArray] => [name, about(quote(name), () => parseEntry(entry, end))])
  requireExactCover(source, arrays, end)
  return arrays.map(([name, array]) => [name, about(quote(name), () => readArray(source, array, device))])
}

/** Writes tensors as a .safetensors file. */
export function writeSafetensors(sink: ByteSink, tensors: [string, Tensor][]): void {
  const entries = new Map<string, HeaderEntry | undefined>(tensors.map(([name]) => [name, undefined]))
  if (entries.has(METADATA_KEY)) throw new FileError(`the format keeps the name ${METADATA_KEY} for itself`)

  // With the widest elements first, each tensor is aligned for readers that map the file.
  const inFileOrder = tensors.toSorted(([, a], [, b]) => itemSize(b.dtype) - itemSize(a.dtype))
  let end = 0
  for (const [name, { dtype, shape, size }] of inFileOrder) {
    const start = end
    end += size * itemSize(dtype)
    entries.set(name, { dtype: storedTypeOf(dtype).safetensors, shape, data_offsets: [start, end] })
  }

  const json = JSON.stringify(Object.fromEntries(entries))
  const length = Math.ceil(Buffer.byteLength(json) / LENGTH_BYTES) * LENGTH_BYTES
  const header = Buffer.alloc(LENGTH_BYTES + length, ' ')
  header.writeBigUInt64LE(BigInt(length))
  header.write(json, LENGTH_BYTES)
  sink(header)
  for (const [, tensor] of inFileOrder) readBytes(tensor, sink)
}
