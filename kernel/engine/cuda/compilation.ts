// Gets a source's machine code from the disk cache, or compiles it on another thread while the program goes on.
import { availableParallelism } from 'node:os'
import { stopIfAsked, uninterrupted } from '../interrupt.js'
import { addon } from '../native.js'
import { cacheKeyOf, finishCompiling, startCompiling } from './compiler.js'
import { isCacheWritable, readCached, writeCached } from './disk-cache.js'

const THREADS = Math.min(availableParallelism(), 16)
/** The oldest beyond these is compiled only if it is asked for again. */
const MAX_WAITING = 256
const POLL_MILLISECONDS = 50

const waiting = new Set<Compilation>()
/** With their jobs' numbers. */
const running = new Map<Compilation, number>()
let timer: NodeJS.Timeout | undefined

export class Compilation {
  /** The program can do without it, so it takes no other's turn and `finishCompilations` leaves it running. */
  isDispensable = false
  private readonly key: string
  private cubin: Buffer | undefined
  private failure: unknown

  constructor(
    private readonly source: string,
    private readonly capability: number,
  ) {
    this.key = cacheKeyOf(source, capability)
    this.cubin = readCached(this.key)
  }

  /** Whether it has its machine code. If not, and it has not failed, the compile has a place in the queue. */
  request({ isDispensable = false } = {}): boolean {
    if (!this.isOver) {
      this.isDispensable = isDispensable
      if (!running.has(this)) waiting.add(this)
      if (waiting.size > MAX_WAITING) waiting.delete(waiting.values().next().value as Compilation)
      advance()
    }
    return this.cubin !== undefined
  }

  /** Only here, where the code is needed, is a failure an error. */
  machineCode(): Buffer {
    this.finish()
    if (this.cubin) return this.cubin
    // The cause may pass, as a lack of memory does.
    const { failure } = this
    this.failure = undefined
    throw failure
  }

  /** Waits for the compile, without waiting for its turn. */
  finish(): void {
    if (this.isOver) return
    stopIfAsked()
    if (!running.has(this)) this.start()
    this.collect()
    advance()
  }

  start(): void {
    waiting.delete(this)
    running.set(this, startCompiling(this.source, this.capability))
  }

  collect(): void {
    const job = running.get(this) as number
    running.delete(this)
    try {
      this.cubin = finishCompiling(job)
      writeCached(this.key, this.cubin)
    } catch (error) {
      this.failure = error
    }
  }

  private get isOver(): boolean {
    return this.cubin !== undefined || this.failure !== undefined
  }
}

const isNeeded = ({ isDispensable }: Compilation): boolean => !isDispensable
const unfinished = (): Compilation[] => [...running.keys(), ...waiting]

function advance(): void {
  for (const [compilation, job] of running) if (addon().nvrtcIsDone(job)) compilation.collect()
  for (const compilation of waiting) {
    if ([...running.keys()].filter(isNeeded).length >= THREADS) break
    compilation.start()
  }
  if (running.size === 0 || timer) return
  timer = setTimeout(() => {
    timer = undefined
    advance()
  }, POLL_MILLISECONDS).unref()
}

export function finishCompilations(): void {
  if (running.size === 0) return
  uninterrupted(() => {
    for (const compilation of unfinished().filter(isNeeded)) compilation.finish()
  })
}

// The next process then finds them on disk. Otherwise the addon cancels them.
process.once('exit', (code) => {
  if (code !== 0 || running.size === 0 || !isCacheWritable()) return
  finishCompilations()
  for (const compilation of unfinished()) compilation.finish()
})
