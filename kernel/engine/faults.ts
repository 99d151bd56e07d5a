// Checks that run on the device, such as a label's range. They are numbered as they are made, and each node
// carries the span of unconfirmed checks behind it, so that nothing computed from a bad value is ever shown.
import type { Node } from './graph.js'
import type { Backend } from './work.js'

export const FAULT_BYTES = 40

export interface Check {
  readonly id: number
  readonly describe: (value: number, position: number) => string
  /** The stack of the call that made it. */
  readonly frames: string
}

interface Failure {
  readonly first: number
  readonly last: number
  readonly message: string
  readonly frames: string
}

function errorOf({ message, frames }: Failure): Error {
  const error = new RangeError(message)
  error.stack = `RangeError: ${message}${frames}`
  return error
}

export class Faults {
  private count = 0
  private confirmed = 0
  private launched = new Map<number, Check>()
  private readonly failures: Failure[] = []
  private readonly record = new Float64Array(FAULT_BYTES / 8)

  constructor(private readonly backend: Backend) {}

  get unconfirmed(): number {
    return Math.max(this.count - this.confirmed, this.launched.size)
  }

  create(describe: Check['describe']): Check {
    // Read now: until it is, the stack holds on to every frame's receiver, tensors among them.
    const stack = new Error().stack ?? ''
    return { id: ++this.count, describe, frames: stack.slice(stack.indexOf('\n')) }
  }

  launch(check: Check): void {
    this.launched.set(check.id, check)
  }

  /** Reads, in the same wait, whether a check has failed, and throws if one has. Every check must have been flushed. */
  readAndConfirm(addresses: readonly number[], targets: readonly Uint8Array[]): void {
    if (this.unconfirmed === 0) {
      this.backend.read(addresses, targets)
      return
    }
    const { launched } = this
    const bytes = new Uint8Array(this.record.buffer)
    // Whatever the read throws, these checks will not be heard of again.
    this.launched = new Map()
    this.confirmed = this.count
    this.backend.read([...addresses, this.backend.faultAddress], [...targets, bytes])
    const [first, last, position, value] = this.record
    const check = launched.get(first)
    if (!check) return
    this.backend.write(this.backend.faultAddress, bytes.fill(0))
    const failure = { first, last, message: check.describe(value, position), frames: check.frames }
    this.failures.push(failure)
    throw errorOf(failure)
  }

  isSpoiled(node: Node): boolean {
    return this.failureBehind(node) !== undefined
  }

  /** Throws if the node was computed from a value that failed its check, and forgets the checks that passed. */
  review(node: Node): void {
    if (node.lastCheck === 0 || node.firstCheck > this.confirmed) return
    const failure = this.failureBehind(node)
    if (failure) throw errorOf({ ...failure, message: `this tensor comes from a failed call: ${failure.message}` })
    if (node.lastCheck <= this.confirmed) node.firstCheck = node.lastCheck = 0
    else node.firstCheck = this.confirmed + 1
  }

  private failureBehind({ firstCheck, lastCheck }: Node): Failure | undefined {
    return lastCheck === 0
      ? undefined
      : this.failures.findLast(({ first, last }) => first <= lastCheck && last >= firstCheck)
  }
}
