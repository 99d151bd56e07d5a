// Another thread stops a cell by terminating it, which skips `finally` blocks. This keeps it out of the
// stretches in which that would leave memory or parameters half changed.

const IDLE = 0
const BUSY = 1
const ASKED = 2
const TERMINATING = 3
const TERMINATION_WAIT_MS = 1000

export class InterruptError extends Error {
  override name = 'InterruptError'
  constructor() {
    super('interrupted')
  }
}

/** What `requestInterrupt` is given. It is shared memory so that tensor work can wait on it. */
export const interruptState: Int32Array = new Int32Array(new SharedArrayBuffer(4))

const resets: Array<() => void> = []
let depth = 0

/** 'terminate': stop the main thread now. 'deferred': it will throw an InterruptError itself, shortly. */
export function requestInterrupt(state: Int32Array): 'terminate' | 'deferred' {
  for (;;) {
    const seen = Atomics.load(state, 0)
    const next = seen === BUSY || seen === ASKED ? ASKED : TERMINATING
    if (Atomics.compareExchange(state, 0, seen, next) === seen) return next === ASKED ? 'deferred' : 'terminate'
  }
}

/** Takes a request back. Only the main thread may, from between two of its instructions. */
export function withdrawInterrupt(): void {
  Atomics.compareExchange(interruptState, 0, ASKED, BUSY)
  Atomics.compareExchange(interruptState, 0, TERMINATING, IDLE)
  Atomics.notify(interruptState, 0)
}

/** Registers a mode, such as noGrad, whose own `finally` a termination may skip. */
export function onInterrupt(reset: () => void): void {
  resets.push(reset)
}

export function resetAfterInterrupt(): void {
  depth = 0
  Atomics.store(interruptState, 0, IDLE)
  for (const reset of resets) reset()
}

/** Runs `work` with termination held off. */
export function uninterrupted<T>(work: () => T): T {
  while (depth === 0 && Atomics.compareExchange(interruptState, 0, IDLE, BUSY) === TERMINATING) {
    if (Atomics.wait(interruptState, 0, TERMINATING, TERMINATION_WAIT_MS) === 'timed-out') throw new InterruptError()
  }
  depth++
  let result: T
  let wasAsked = false
  try {
    result = work()
  } finally {
    if (--depth === 0) wasAsked = Atomics.exchange(interruptState, 0, IDLE) === ASKED
  }
  if (wasAsked) throw new InterruptError()
  return result
}

/** For long uninterrupted work, at a point where throwing is safe. */
export function stopIfAsked(): void {
  if (Atomics.load(interruptState, 0) === ASKED) throw new InterruptError()
}
