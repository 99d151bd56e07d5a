// Checks that run on the device, such as a label's range. Each node carries the unconfirmed checks behind it, so
// that nothing computed from a bad value is ever shown.
import type { Node } from './graph.js'
import type { Backend } from './work.js'

export const FAULT_BYTES = 40

interface Failure {
  readonly message: string
  readonly frames: string
}

export interface Check {
  readonly id: number
  /** This and the stack of the call that made it are let go once it has passed, since a kept loss keeps its check. */
  describe: (value: number, position: number) => string
  frames: string
  /** One that a failed or interrupted flush never reached stays waiting until its result is needed. */
  state: 'waiting' | 'launched' | 'passed' | Failure
}

/** Checks that had no verdict in that round of confirmation, by id. Nodes share these. */
export interface Doubts {
  readonly checks: readonly Check[]
  readonly round: number
}

const PASSED: Omit<Check, 'id'> = { state: 'passed', describe: () => '', frames: '' }

function errorOf({ message, frames }: Failure): Error {
  const error = new RangeError(message)
  error.stack = `RangeError: ${message}${frames}`
  return error
}

/** Both must be of the present round. */
export function mergeDoubts(a: Doubts | null, b: Doubts | null): Doubts | null {
  if (!a || !b || a === b) return a ?? b
  const checks: Check[] = []
  let next = 0
  for (const check of a.checks) {
    for (; next < b.checks.length && b.checks[next].id <= check.id; next++)
      if (b.checks[next] !== check) checks.push(b.checks[next])
    checks.push(check)
  }
  while (next < b.checks.length) checks.push(b.checks[next++])
  return checks.length === a.checks.length ? a : checks.length === b.checks.length ? b : { checks, round: a.round }
}

export const awaitsLaunch = ({ doubts }: Node): boolean =>
  doubts?.checks.some(({ state }) => state === 'waiting') ?? false

export class Faults {
  private count = 0
  private countAtConfirmation = 0
  private round = 0
  private launched = new Map<number, Check>()
  private readonly record = new Float64Array(FAULT_BYTES / 8)

  constructor(private readonly backend: Backend) {}

  get unconfirmed(): number {
    return Math.max(this.count - this.countAtConfirmation, this.launched.size)
  }

  /** Makes the node a check. */
  attach(node: Node, check: Check): void {
    node.check = check
    node.doubts = mergeDoubts(node.doubts, { checks: [check], round: this.round })
  }

  create(describe: Check['describe']): Check {
    // Read now: until it is, the stack holds on to every frame's receiver, tensors among them.
    const stack = new Error().stack ?? ''
    return { id: ++this.count, describe, frames: stack.slice(stack.indexOf('\n')), state: 'waiting' }
  }

  launch(check: Check): void {
    // A recipe that is computed again repeats its checks, to the same end.
    if (check.state === 'passed') return
    if (check.state === 'waiting') check.state = 'launched'
    this.launched.set(check.id, check)
  }

  /** Reads, in the same wait, whether a check has failed, and throws if one has. */
  readAndConfirm(addresses: readonly number[], targets: readonly Uint8Array[]): void {
    if (this.unconfirmed === 0) {
      this.backend.read(addresses, targets)
      return
    }
    const { launched } = this
    const bytes = new Uint8Array(this.record.buffer)
    // Whatever the read throws, these checks will not be heard of again.
    this.launched = new Map()
    this.countAtConfirmation = this.count
    this.round++
    this.backend.read([...addresses, this.backend.faultAddress], [...targets, bytes])
    const [first, last, position, value] = this.record
    const culprit = launched.get(first)
    const failure = culprit && { message: culprit.describe(value, position), frames: culprit.frames }
    // The device names only the first and last that failed, so none between them can be trusted.
    for (const check of launched.values()) {
      if (failure && check.id >= first && check.id <= last) check.state = failure
      else Object.assign(check, PASSED)
    }
    if (!failure) return
    this.backend.write(this.backend.faultAddress, bytes.fill(0))
    throw errorOf(failure)
  }

  isSpoiled(node: Node): boolean {
    return this.failureBehind(node) !== undefined
  }

  /** Throws if the node was computed from a value that failed its check, and forgets the checks that passed. */
  review(node: Node): void {
    if (!node.doubts || node.doubts.round === this.round) return
    const failure = this.failureBehind(node)
    if (failure) throw errorOf({ ...failure, message: `this tensor comes from a failed call: ${failure.message}` })
    const checks = node.doubts.checks.filter(({ state }) => state !== 'passed')
    node.doubts = checks.length > 0 ? { checks, round: this.round } : null
  }

  private failureBehind({ doubts }: Node): Failure | undefined {
    if (!doubts || doubts.round === this.round) return undefined
    for (const { state } of doubts.checks) if (typeof state === 'object') return state
    return undefined
  }
}
