// A caching allocator that takes back dead tensors by itself. All work on a device runs in order, so a block can
// be handed out again as soon as the last kernel that uses it has been queued.
import { getHeapStatistics } from 'node:v8'
import { powerOfTwoAtLeast, roundUp } from './arithmetic.js'
import { releaseAfter, sweep, watchedCount } from './collector.js'
import { formatBytes } from './format-bytes.js'
import { uninterrupted } from './interrupt.js'
import type { Backend } from './work.js'

const MIB = 2 ** 20
const MINOR_SWEEP_SHARE_OF_SLACK = 1 / 3
const MINOR_SWEEP_BLOCKS = 2048
const MAJOR_SWEEP_BLOCKS = 16384
const HEAP_BYTES_PER_SLACK = 32 * MIB
const LARGE_BLOCK_BYTES = 64 * MIB
const IDLE_MILLISECONDS = 10_000

/** For sanitizers, which see only what the system allocates: each block is its own allocation, and is never reused. */
export const IS_EXACT: boolean = process.env.WARPBOOK_EXACT_MEMORY === '1'

/** A block that belongs to whatever can still reach this object. */
export class Storage {
  constructor(readonly address: number) {}
}

export class OutOfMemoryError extends Error {
  override name = 'OutOfMemoryError'
}

/** Fine enough to tell a request from the room that was left. */
export const showBytes = (bytes: number): string => formatBytes(bytes, 4)

function configuredLimit(): number {
  const text = process.env.WARPBOOK_MEMORY_LIMIT
  if (!text) return Number.POSITIVE_INFINITY
  const match = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?$/i.exec(text.trim())
  if (!match) throw new Error(`WARPBOOK_MEMORY_LIMIT must be a size such as 512MiB or 2GB, not '${text}'`)
  const power = match[2] ? 'kmgt'.indexOf(match[2].toLowerCase()) + 1 : 0
  return Number(match[1]) * (match[3] ? 1024 : 1000) ** power
}

/** Rounds to one of a few sizes, so that freed blocks fit later requests. It wastes at most an eighth, or 2 MiB. */
export function blockBytes(bytes: number): number {
  if (IS_EXACT) return Math.max(1, bytes)
  return bytes <= 512 ? 512 : roundUp(bytes, Math.min(2 * MIB, Math.max(512, powerOfTwoAtLeast(bytes) / 16)))
}

export class Memory {
  live = 0
  cached = 0
  peak = 0
  private readonly limit: number
  /** How many bytes may be spent on going faster: dead tensors not yet swept, or intermediates held to fuse. */
  readonly slack: number
  private readonly spare = new Map<number, number[]>()
  private activity = 0
  private idleTimer: NodeJS.Timeout | undefined
  private bytesSinceSweep = 0
  private blocksSinceSweep = 0
  private largestSinceMajorSweep = 0
  private majorSweepAtBytes: number
  private majorSweepAtBlocks = MAJOR_SWEEP_BLOCKS

  constructor(private readonly backend: Backend) {
    this.limit = Math.min(configuredLimit(), backend.info.totalMemory)
    this.slack = Math.min(backend.slackBytes, this.limit / 4)
    this.majorSweepAtBytes = this.slack
  }

  /** `bytes` comes from `blockBytes`. */
  allocate(bytes: number): number {
    const address = this.reuse(bytes) || this.findRoom(bytes)
    this.noteActivity()
    this.live += bytes
    if (this.live > this.peak) this.peak = this.live
    return address
  }

  /** Starts the idle time anew. Dropping a tensor allocates nothing, so the end of every cell counts too. */
  noteActivity(): void {
    this.activity++
    if (!this.idleTimer) this.giveBackWhenIdle()
  }

  release(address: number, bytes: number): void {
    const blocks = this.spare.get(bytes)
    if (blocks) blocks.push(address)
    else this.spare.set(bytes, [address])
    this.live -= bytes
    this.cached += bytes
  }

  /** Ties an allocated block's life to the returned object's. */
  adopt(address: number, bytes: number): Storage {
    const storage = new Storage(address)
    releaseAfter(storage, this, address, bytes)
    this.bytesSinceSweep += bytes
    this.blocksSinceSweep++
    if (bytes > this.largestSinceMajorSweep) this.largestSinceMajorSweep = bytes
    return storage
  }

  sweepAll(): void {
    sweep('major')
    // A major sweep takes time in proportion to the heap, so with a large one it waits for more to collect.
    const worthwhile = Math.min(
      this.limit / 4,
      (this.slack * getHeapStatistics().used_heap_size) / HEAP_BYTES_PER_SLACK,
    )
    // The graph in hand is now old, so no minor sweep will free its result. That must not call for the next major one.
    const stranded = this.largestSinceMajorSweep
    this.largestSinceMajorSweep = 0
    this.majorSweepAtBytes = this.live + stranded + Math.max(this.slack, worthwhile, this.live / 2)
    this.majorSweepAtBlocks = 2 * watchedCount() + MAJOR_SWEEP_BLOCKS
  }

  emptyCache(): void {
    for (const [bytes, blocks] of this.spare) {
      this.spare.delete(bytes)
      this.cached -= bytes * blocks.length
      for (const address of blocks) this.backend.free(address, bytes)
    }
  }

  private reuse(bytes: number): number {
    if (IS_EXACT) this.emptyCache()
    const address = this.spare.get(bytes)?.pop() ?? 0
    if (address) this.cached -= bytes
    return address
  }

  private grow(bytes: number): number {
    // Blocks of sizes that never come back must not pile up.
    const ceiling = Math.min(this.limit, 1.25 * Math.max(this.peak, this.live + bytes) + this.slack)
    if (this.live + this.cached + bytes > ceiling) this.emptyCache()
    if (this.live + bytes > this.limit) return 0
    // Linux grants more than it has, and kills the process when that is written to.
    return bytes >= LARGE_BLOCK_BYTES && bytes > this.backend.freeBytes() ? 0 : this.backend.allocate(bytes)
  }

  private sweepIfDue(): void {
    if (this.bytesSinceSweep < this.slack * MINOR_SWEEP_SHARE_OF_SLACK && this.blocksSinceSweep < MINOR_SWEEP_BLOCKS)
      return
    this.bytesSinceSweep = this.blocksSinceSweep = 0
    sweep('minor')
    if (this.live > this.majorSweepAtBytes || watchedCount() > this.majorSweepAtBlocks) this.sweepAll()
  }

  /** Other processes may need the GPU, so memory goes back once nothing has happened for a while. */
  private giveBackWhenIdle(): void {
    const seen = this.activity
    this.idleTimer = setTimeout(() => {
      this.idleTimer = undefined
      if (this.activity !== seen) return this.giveBackWhenIdle()
      try {
        uninterrupted(() => {
          this.sweepAll()
          this.emptyCache()
        })
      } catch {
        // The device has crashed, and whoever next uses it is told.
      }
    }, IDLE_MILLISECONDS).unref()
  }

  private findRoom(bytes: number): number {
    this.sweepIfDue()
    const address = this.reuse(bytes) || this.grow(bytes)
    if (address) return address
    sweep('minor')
    const young = this.reuse(bytes)
    if (young) return young
    this.sweepAll()
    const reused = this.reuse(bytes)
    if (reused) return reused
    this.emptyCache()
    const last = this.grow(bytes)
    if (last) return last
    const free = Math.min(this.limit - this.live, this.backend.freeBytes())
    throw new OutOfMemoryError(
      `out of memory on ${this.backend.info.device}: asked for ${showBytes(bytes)}, with ${showBytes(free)} free ` +
        `and ${showBytes(this.live)} held by live tensors`,
    )
  }
}
