import { itemSize, readBytes, type Tensor } from '../tensor/index.js'
import { type ByteSink, type ByteSource, requireBytes, wrongFormat } from './bytes.js'
import { FileError, quote } from './file-error.js'
import { isCountList, readArray } from './stored-array.js'
import { findStoredType, type StoredType, storedTypeOf } from './stored-types.js'

const MAGIC = Buffer.from('\x93NUMPY', 'latin1')
const VERSION_1_PREFIX_BYTES = 10
const DATA_ALIGNMENT = 64
const MOST_HEADER_BYTES = 2 ** 20

/** What NumPy's other kinds of dtype hold. A descr that is a list describes records. */
const OTHER_KINDS: Record<string, string> = {
  O: 'pickled Python objects, which could run code',
  U: 'text',
  S: 'text',
  c: 'complex numbers',
  M: 'dates',
  m: 'durations',
  '[': 'records with named fields',
}

function readHeader(source: ByteSource): { text: string; end: number } {
  if (!source.read(0, Math.min(source.size, MAGIC.length)).equals(MAGIC)) throw wrongFormat(source, 'a .npy')
  requireBytes(source, VERSION_1_PREFIX_BYTES)
  const [major, minor] = source.read(MAGIC.length, 2)
  if (major < 1 || major > 3) throw new FileError(`only .npy versions 1 to 3 are known, not ${major}.${minor}`)

  const lengthBytes = major === 1 ? 2 : 4
  const start = MAGIC.length + 2 + lengthBytes
  requireBytes(source, start)
  const length = source.read(start - lengthBytes, lengthBytes).readUIntLE(0, lengthBytes)
  requireBytes(source, start + length)
  if (length > MOST_HEADER_BYTES) throw new FileError(`the header of ${length} bytes is over the limit of 1 MiB`)
  return { text: source.read(start, length).toString('latin1'), end: start + length }
}

/** Finds one key's value in the header, which is a Python dictionary literal. */
function headerField(header: string, key: string, value: RegExp): string {
  const match = new RegExp(`['"]${key}['"]\\s*:\\s*${value.source}`).exec(header)
  if (!match) throw new FileError(`the header has no valid '${key}': ${quote(header.trim())}`)
  return match[1]
}

function parseType(header: string): { type: StoredType; bigEndian: boolean } {
  const descr = headerField(header, 'descr', /(\[|['"][^'"]*)/).replace(/^['"]/, '')
  const code = descr.replace(/^[<>|=]/, '')
  const type = findStoredType('npy', code)
  if (type) return { type, bigEndian: descr.startsWith('>') }
  const contents = OTHER_KINDS[code[0]] ?? `the dtype ${quote(descr)}`
  throw new FileError(`the array holds ${contents}; save it from NumPy as integers or floats of up to 64 bits`)
}

function parseShape(header: string): number[] {
  const written = headerField(header, 'shape', /\(([^()]*)\)/)
  // Python 2 wrote an L after long integers.
  const shape = (written.match(/[^\s,]+/g) ?? []).map((size) => Number(size.replace(/L$/, '')))
  if (!isCountList(shape)) throw new FileError(`the header's shape is not a list of sizes: ${quote(written)}`)
  return shape
}

/** Reads a .npy file of any version, byte order and layout. */
export function readNpy(source: ByteSource, device: string | undefined): Tensor {
  const { text, end } = readHeader(source)
  const array = { ...parseType(text), shape: parseShape(text), offset: end }
  if (headerField(text, 'fortran_order', /(True|False)/) === 'False') return readArray(source, array, device)
  return readArray(source, { ...array, shape: array.shape.toReversed() }, device).T
}

/** The bytes that come before a tensor's elements in a version 1.0 file. */
export function npyHeader({ dtype, shape }: Tensor): Buffer {
  const { npy } = storedTypeOf(dtype)
  if (!npy) throw new FileError(`NumPy has no ${dtype}; use .safetensors, or cast('float32') first`)
  const tuple = `(${shape.join(', ')}${shape.length === 1 ? ',' : ''})`
  const dictionary = `{'descr': '${itemSize(dtype) === 1 ? '|' : '<'}${npy}', 'fortran_order': False, 'shape': ${tuple}, }`

  const total = Math.ceil((VERSION_1_PREFIX_BYTES + dictionary.length + 1) / DATA_ALIGNMENT) * DATA_ALIGNMENT
  const header = Buffer.alloc(total, ' ')
  header.set([...MAGIC, 1, 0])
  header.writeUInt16LE(total - VERSION_1_PREFIX_BYTES, MAGIC.length + 2)
  header.write(dictionary, VERSION_1_PREFIX_BYTES)
  header.write('\n', total - 1)
  return header
}

/** Writes a tensor as a .npy file. */
export function writeNpy(sink: ByteSink, tensor: Tensor): void {
  sink(npyHeader(tensor))
  readBytes(tensor, sink)
}
