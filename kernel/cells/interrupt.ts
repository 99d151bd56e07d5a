// The main thread's half of an interrupt. `Interrupter` calls into it through the inspector, between two
// instructions of whatever is running.
import { createRequire } from 'node:module'
import { interruptState, requestInterrupt, resetAfterInterrupt, withdrawInterrupt } from '../engine/interrupt.js'
import { executingRun, type Run } from './run.js'

export const INTERRUPT_HOOK = 'warpbook.interrupt'

/** Ends a run's code at an `await`, and is the error that an interrupted cell reports. */
export class Interrupted extends Error {
  override name = 'InterruptError'

  constructor() {
    super('The cell was interrupted')
  }
}

interface Foreground {
  run: Run
  stop(error: Interrupted): void
}

interface Look {
  hasTurned: boolean
}

let foreground: Foreground | undefined
let isHeldOff = false
let isUnwinding = false
let look: Look | undefined

/** Names the run that an interrupt is for, and what to call once its code can no longer be running. */
export function setForeground(next: Foreground | undefined): void {
  foreground = next
}

export function withoutInterrupts<T>(action: () => T): T {
  const before = isHeldOff
  isHeldOff = true
  try {
    return action()
  } finally {
    isHeldOff = before
  }
}

/** Whether an uncaught error is only the echo of an interrupt. */
export function isInterruptEcho(error: unknown): boolean {
  const isInterruptError = error instanceof Error && error.name === 'InterruptError'
  return isUnwinding || (isInterruptError && executingRun()?.interrupted !== false)
}

function terminateRunningCode(error: Interrupted): void {
  // Termination skips the code that pops Node's stack of async contexts, and Node aborts when it finds one left over.
  // Its handler for uncaught errors is the one way to empty that stack.
  isUnwinding = true
  ;(process as unknown as { _fatalException(error: Error): void })._fatalException(error)
  isUnwinding = false
  const { Session }: typeof import('node:inspector') = createRequire(import.meta.url)('node:inspector')
  const session = new Session()
  session.connect()
  setImmediate(() => session.disconnect())
  session.post('Runtime.terminateExecution')
}

function watchEventLoop(): Look {
  const started = { hasTurned: false }
  setImmediate(() => {
    started.hasTurned = true
  })
  return started
}

/** Returns whether the interrupt is done with. If not, it has to be asked for again. */
function onInterrupt(): boolean {
  const target = foreground
  const lastLook = look
  look = undefined
  const executing = executingRun()
  if (target) target.run.interrupted = true
  // An earlier cell's callback may only be passing. It is stopped if the event loop has not turned by the next try.
  const isSpared = executing?.interrupted === false && lastLook?.hasTurned !== false
  if (isSpared) {
    withdrawInterrupt()
    if (!lastLook) {
      look = watchEventLoop()
      return false
    }
  } else {
    if (executing) executing.interrupted = true
    if (isHeldOff || requestInterrupt(interruptState) === 'deferred') return false
  }

  const error = new Interrupted()
  setImmediate(() => {
    resetAfterInterrupt()
    target?.stop(error)
  })
  if (executing && !isSpared) terminateRunningCode(error)
  // Tensor work that comes before the reset would wait for a termination.
  else withdrawInterrupt()
  return true
}

export function acceptInterrupts(): void {
  Object.defineProperty(globalThis, Symbol.for(INTERRUPT_HOOK), { value: onInterrupt })
}
