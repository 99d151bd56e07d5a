import type AdmZip from 'adm-zip'
import type { ZipInputFile } from 'fflate'
import { itemSize, type Tensor } from '../tensor/index.js'
import { type ByteSink, type ByteSource, memorySource, wrongFormat } from './bytes.js'
import { about, FileError, quote } from './file-error.js'
import { library } from './libraries.js'
import { npyHeader, readNpy, writeNpy } from './npy.js'

/** An archive is unpacked in memory, and this is the largest buffer that Node 20 has. */
const MOST_BYTES = 2 ** 32 - 1
/** More than the zip records of one entry take, beside the two copies of its name. */
const ENTRY_OVERHEAD_BYTES = 256
const MOST_CHUNK_BYTES = 2 ** 26
const STORED = 0
const DEFLATED = 8

function requireWithinLimit(bytes: number): void {
  if (bytes > MOST_BYTES) {
    throw new FileError(`${bytes} bytes is over the limit of 4 GiB for .npz; .npy and .safetensors have no limit`)
  }
}

function unlessDamaged<Result>(unpack: () => Result): Result {
  try {
    return unpack()
  } catch (error) {
    throw new FileError(`the archive is cut short or damaged (${(error as Error).message})`)
  }
}

/** The library's own `getData` copies, and sums in JavaScript, which together take ten times as long as this. */
function unpackEntry(entry: AdmZip.IZipEntry): Buffer {
  const { crc32, inflateRawSync, constants } = library('node:zlib')
  const { method, size, crc, encrypted } = entry.header
  if (encrypted || (method !== STORED && method !== DEFLATED)) {
    throw new FileError('the entry is encrypted, or compressed by another method than deflate')
  }
  requireWithinLimit(size)
  return unlessDamaged(() => {
    const packed = entry.getCompressedData()
    // An entry that fits one chunk is not copied again.
    const chunkSize = Math.min(size + constants.Z_MIN_CHUNK, MOST_CHUNK_BYTES)
    const bytes = method === STORED ? packed : inflateRawSync(packed, { maxOutputLength: size, chunkSize })
    if (crc32(bytes) !== crc) throw new Error('its checksum is wrong')
    return bytes
  })
}

/** Reads the arrays of a .npz file, compressed or not. */
export function readNpz(source: ByteSource, device: string | undefined): [string, Tensor][] {
  if (source.read(0, Math.min(source.size, 2)).toString() !== 'PK') throw wrongFormat(source, 'a .npz')
  requireWithinLimit(source.size)
  const Archive = library('adm-zip')
  const bytes = source.read(0, source.size)
  const entries = unlessDamaged(() => new Archive(bytes, { noSort: true }).getEntries())
  // Entries that share their bytes could unpack to any size at all.
  if (entries.reduce((sum, { header }) => sum + header.compressedSize, 0) > source.size)
    throw new FileError('the archive is cut short or damaged (its entries claim more bytes than it has)')
  return entries
    .filter((entry) => !entry.isDirectory && !entry.entryName.startsWith('__MACOSX/'))
    .map((entry) => {
      const name = entry.entryName.replace(/\.npy$/, '')
      return [name, about(quote(name), () => readNpy(memorySource(unpackEntry(entry)), device))]
    })
}

/** The library's `ZipPassThrough` or `ZipDeflate`, with Node's much faster checksum and compressor. */
class Entry implements ZipInputFile {
  size = 0
  crc = 0
  ondata: ZipInputFile['ondata']

  constructor(
    readonly filename: string,
    readonly compression: typeof STORED | typeof DEFLATED,
  ) {}

  push(chunk: Uint8Array, final = false): void {
    const { crc32, deflateRawSync, constants } = library('node:zlib')
    if (chunk.length > 0) this.crc = crc32(chunk, this.crc)
    this.size += chunk.length
    // Pieces that end in a flush join into one stream.
    const finishFlush = final ? constants.Z_FINISH : constants.Z_SYNC_FLUSH
    const packed = this.compression === STORED ? chunk : deflateRawSync(chunk, { finishFlush })
    this.ondata?.(null, packed as Uint8Array<ArrayBuffer>, final)
  }
}

/** Writes tensors as a .npz file, a chunk at a time. */
export function writeNpz(sink: ByteSink, tensors: [string, Tensor][], compress: boolean): void {
  const entryBytes = ([name, tensor]: [string, Tensor]): number =>
    about(quote(name), () => npyHeader(tensor).length) +
    tensor.size * itemSize(tensor.dtype) +
    2 * Buffer.byteLength(name) +
    ENTRY_OVERHEAD_BYTES
  requireWithinLimit(tensors.reduce((total, entry) => total + entryBytes(entry), 0))

  const { Zip } = library('fflate')
  const archive = new Zip((error, chunk) => {
    if (error) throw error
    sink(chunk)
  })
  for (const [name, tensor] of tensors) {
    const entry = new Entry(`${name}.npy`, compress ? DEFLATED : STORED)
    archive.add(entry)
    writeNpy((chunk) => entry.push(chunk), tensor)
    entry.push(new Uint8Array(0), true)
  }
  archive.end()
}
