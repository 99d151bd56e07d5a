// Compiled kernels on disk. It only ever saves time: whatever goes wrong here, the kernel is compiled instead.
import { createHash, randomUUID } from 'node:crypto'
import {
  accessSync,
  closeSync,
  constants,
  fstatSync,
  futimesSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

const DIGEST_BYTES = 32
const MAX_FILES = 8192
const WRITES_BETWEEN_PRUNINGS = 256

let writes = 0

export const digestOf = (...parts: Array<string | Uint8Array>): Buffer =>
  parts.reduce((hash, part) => hash.update(part).update('\0'), createHash('sha256')).digest()

export function cacheFolder(): string {
  const root =
    process.env.WARPBOOK_CACHE_DIR || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'warpbook')
  return join(root, 'kernels')
}

/** These files are code that will run, so what anyone else could have written is not used. */
const isPrivate = ({ uid, mode }: Stats): boolean => uid === process.getuid?.() && (mode & 0o022) === 0

function privateFolder(): string {
  const folder = cacheFolder()
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  if (!isPrivate(statSync(folder))) throw new Error(`${folder} is not private`)
  return folder
}

/** Pruning goes by this time, which many file systems do not keep by themselves. */
function noteRead(descriptor: number, { mtime }: Stats): void {
  try {
    futimesSync(descriptor, new Date(), mtime)
  } catch {
    // A read-only cache is still worth reading.
  }
}

function readPrivate(path: string): Buffer {
  const descriptor = openSync(path, 'r')
  try {
    const stats = fstatSync(descriptor)
    if (!isPrivate(stats)) throw new Error(`${path} is not private`)
    noteRead(descriptor, stats)
    return readFileSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}

export function readCached(key: string): Buffer | undefined {
  try {
    const file = readPrivate(join(privateFolder(), key))
    const cubin = Buffer.from(file.subarray(DIGEST_BYTES))
    return digestOf(key, cubin).equals(file.subarray(0, DIGEST_BYTES)) ? cubin : undefined
  } catch {
    return undefined
  }
}

export function isCacheWritable(): boolean {
  try {
    accessSync(privateFolder(), constants.W_OK)
    return true
  } catch {
    return false
  }
}

function prune(folder: string): void {
  const names = readdirSync(folder)
  if (names.length <= MAX_FILES) return
  // Another process may be pruning too.
  const files = names
    .map((name) => join(folder, name))
    .map((path) => ({ path, used: statSync(path, { throwIfNoEntry: false })?.atimeMs ?? 0 }))
  for (const { path } of files.sort((a, b) => b.used - a.used).slice(MAX_FILES / 2)) rmSync(path, { force: true })
}

export function writeCached(key: string, cubin: Buffer): void {
  try {
    const folder = privateFolder()
    if (writes++ % WRITES_BETWEEN_PRUNINGS === 0) prune(folder)
    const draft = join(folder, `${randomUUID()}.part`)
    try {
      writeFileSync(draft, Buffer.concat([digestOf(key, cubin), cubin]), { mode: 0o600 })
      renameSync(draft, join(folder, key))
    } finally {
      rmSync(draft, { force: true })
    }
  } catch {
    // A full or read-only disk costs a compile next time, and nothing else.
  }
}
