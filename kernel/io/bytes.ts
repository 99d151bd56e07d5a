import {
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  fsyncSync,
  openSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { FileError, quote } from './file-error.js'

/** Node reads and writes less than 2 GiB a call. */
const MOST_BYTES_A_CALL = 2 ** 30
const GATHERED_BYTES = 2 ** 16

/** Bytes to read from, in a file or in memory. */
export interface ByteSource {
  readonly size: number
  /** Of the open file, if it is one. */
  readonly descriptor?: number
  /** Gives `length` bytes, which are valid until the next read. */
  read(offset: number, length: number): Buffer
}

/** Takes bytes in order, and keeps no reference to them. */
export type ByteSink = (bytes: Uint8Array) => void

/** A source over bytes that are already in memory. */
export function memorySource(bytes: Buffer): ByteSource {
  return { size: bytes.length, read: (offset, length) => bytes.subarray(offset, offset + length) }
}

/** Refuses a source that ends before `end`, so that nothing is allocated on a header's word alone. */
export function requireBytes(source: ByteSource, end: number | bigint): void {
  if (source.size < end) {
    throw new FileError(`the file is shorter than its header claims: ${source.size} bytes, not ${end}`)
  }
}

/** An error that shows how the file starts, which tells a web page or a Git LFS pointer at a glance. */
export function wrongFormat(source: ByteSource, format: string): FileError {
  const start = source.read(0, Math.min(source.size, 32)).toString('latin1')
  return new FileError(`this is not ${format} file: it starts with ${quote(start)}`)
}

/** Opens a file for the time that `use` runs. */
export function readFile<Result>(path: string, use: (source: ByteSource) => Result): Result {
  // Opening a named pipe would otherwise wait for a writer.
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    const stats = fstatSync(descriptor)
    if (!stats.isFile()) throw new FileError('this is not a regular file')
    if (stats.size === 0) throw new FileError('the file is empty')
    let buffer = Buffer.alloc(0)
    const read = (offset: number, length: number): Buffer => {
      if (buffer.length < length) buffer = Buffer.allocUnsafeSlow(length)
      for (let done = 0; done < length; ) {
        const count = readSync(descriptor, buffer, done, Math.min(length - done, MOST_BYTES_A_CALL), offset + done)
        if (count === 0) throw new FileError('the file became shorter while it was read')
        done += count
      }
      return buffer.subarray(0, length)
    }
    return use({ size: stats.size, descriptor, read })
  } finally {
    closeSync(descriptor)
  }
}

/** Gathers small pieces, such as headers and biases, since a system call for each takes longer than the copy. */
function writeAll(descriptor: number, produce: (sink: ByteSink) => void): void {
  const write: ByteSink = (bytes) => {
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(descriptor, bytes, done, Math.min(bytes.length - done, MOST_BYTES_A_CALL))
    }
  }
  const gathered = Buffer.allocUnsafeSlow(GATHERED_BYTES)
  let length = 0
  produce((bytes) => {
    if (length + bytes.length > GATHERED_BYTES) {
      write(gathered.subarray(0, length))
      length = 0
    }
    if (bytes.length > GATHERED_BYTES) return write(bytes)
    gathered.set(bytes, length)
    length += bytes.length
  })
  write(gathered.subarray(0, length))
}

/** Writes beside the file and then renames, so that the path holds the old contents or all of the new. */
export function replaceFile(path: string, produce: (sink: ByteSink) => void): void {
  const existing = statSync(path, { throwIfNoEntry: false })
  if (existing && !existing.isFile()) throw new FileError('this is not a regular file')
  const target = existing ? realpathSync.native(path) : path
  const temporary = join(dirname(target), `.warpbook-${crypto.randomUUID()}.tmp`)
  const descriptor = openSync(temporary, 'wx')
  try {
    if (existing) fchmodSync(descriptor, existing.mode)
    writeAll(descriptor, produce)
    fsyncSync(descriptor)
    renameSync(temporary, target)
  } catch (error) {
    rmSync(temporary, { force: true })
    throw error
  } finally {
    closeSync(descriptor)
  }
}
