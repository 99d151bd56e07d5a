// Compiled kernels on disk. It only ever saves time: whatever goes wrong here, the kernel is compiled instead.
import { createHash, randomUUID } from 'node:crypto'
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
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

/** Its files are code that will run, so a folder that anyone else could have written is not used. */
function privateFolder(): string {
  const folder = cacheFolder()
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const { uid, mode } = statSync(folder)
  if (uid !== process.getuid?.() || mode & 0o022) throw new Error(`${folder} is not private`)
  return folder
}

export function readCached(key: string): Buffer | undefined {
  try {
    const file = readFileSync(join(privateFolder(), key))
    const cubin = Buffer.from(file.subarray(DIGEST_BYTES))
    return digestOf(key, cubin).equals(file.subarray(0, DIGEST_BYTES)) ? cubin : undefined
  } catch {
    return undefined
  }
}

function prune(folder: string): void {
  const names = readdirSync(folder)
  if (names.length <= MAX_FILES) return
  const files = names.map((name) => ({ path: join(folder, name), used: statSync(join(folder, name)).atimeMs }))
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
