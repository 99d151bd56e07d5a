// Gets a source's machine code from the disk cache, or compiles it on another thread while the program goes on.
import { availableParallelism } from 'node:os'
import { stopIfAsked } from '../interrupt.js'
import { addon } from '../native.js'
import { cacheKeyOf, finishCompiling, startCompiling } from './compiler.js'
import { readCached, writeCached } from './disk-cache.js'

const THREADS = Math.min(availableParallelism(), 16)
/** The oldest beyond these is compiled only if it is asked for again. */
const MAX_WAITING = 256
const POLL_MILLISECONDS = 50

const waiting = new Set<Compilation>()
/** With their jobs' numbers. */
const running = new Map<Compilation, number>()
let timer: NodeJS.Timeout | undefined

export class Compilation {
  /** Neither an exit nor `finishCompilations` waits for it. */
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

  /** Whether `finish` would return at once. If not, the compile has a place in the queue. */
  request({ isDispensable = false } = {}): boolean {
    if (this.isOver) return true
    this.isDispensable = isDispensable
    if (!running.has(this)) waiting.add(this)
    if (waiting.size > MAX_WAITING) waiting.delete(waiting.values().next().value as Compilation)
    advance()
    return this.isOver
  }

  /** The machine code. It does not wait for its turn. */
  finish(): Buffer {
    if (!this.isOver) {
      stopIfAsked()
      if (!running.has(this)) this.start()
      this.collect()
      advance()
    }
    if (this.cubin) return this.cubin
    // The cause may pass, as a lack of memory does.
    const { failure } = this
    this.failure = undefined
    throw failure
  }

  start(): void {
    waiting.delete(this)
    running.set(this, startCompiling(this.source, this.capability))
  }

  /** Waits for the running job. A failure is kept for whoever needs the code. */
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

  get hasFailed(): boolean {
    return this.failure !== undefined
  }

  private get isOver(): boolean {
    return this.cubin !== undefined || this.hasFailed
  }
}

function advance(): void {
  for (const [compilation, job] of running) if (addon().nvrtcIsDone(job)) compilation.collect()
  for (const compilation of waiting) {
    if (running.size >= THREADS) break
    compilation.start()
  }
  if (running.size === 0 || timer) return
  timer = setTimeout(() => {
    timer = undefined
    advance()
  }, POLL_MILLISECONDS).unref()
}

export function finishCompilations(): void {
  for (const compilation of [...running.keys(), ...waiting]) if (!compilation.isDispensable) compilation.finish()
}

// The next process then finds them on disk.
process.once('exit', () => {
  for (const [compilation, job] of running)
    if (!compilation.isDispensable || addon().nvrtcIsDone(job)) compilation.collect()
})
