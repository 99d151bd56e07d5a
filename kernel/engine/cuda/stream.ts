// The one way to the GPU's stream. It sends launches that were held back for a graph before anything can pass them,
// and tells the mailbox of every write.
import { type Addon, addon } from '../native.js'
import { Mailbox } from './mailbox.js'
import type { PackedLaunch } from './packed.js'

export interface Holder {
  /** Sends what it holds, one launch at a time. */
  release(): void
}

export class Stream {
  readonly mailbox: Mailbox = new Mailbox()
  /** Whoever has launches that are filled in and not yet sent. */
  holder: Holder | null = null
  /** The host has just waited for the GPU, which now waits for the host. */
  private isIdle = true
  private readonly native = addon()

  /** The addon, for a call that must come after all work so far. */
  inTurn(): Addon {
    const { holder } = this
    this.holder = null
    this.isIdle = false
    holder?.release()
    return this.native
  }

  /** The addon, for a call that may change the GPU's memory. */
  forWriting(): Addon {
    this.mailbox.expect(0)
    return this.inTurn()
  }

  noteWait(): void {
    this.isIdle = true
  }

  launch(packed: PackedLaunch, args: Float64Array): void {
    const { isIdle } = this
    const native = this.inTurn()
    packed.fill(args, this.mailbox)
    // Handing a launch to the other thread frees this one sooner, but starts the GPU later.
    if (isIdle) native.cudaLaunchHere(packed.bytes)
    else native.cudaLaunch(packed.bytes)
  }
}
