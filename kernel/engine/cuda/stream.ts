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
  private readonly native = addon()

  /** The addon, for a call that reads or waits. */
  forWaiting(): Addon {
    const { holder } = this
    this.holder = null
    holder?.release()
    return this.native
  }

  /** The addon, for a call that may change the GPU's memory. */
  forWriting(): Addon {
    this.mailbox.expect(0)
    return this.forWaiting()
  }

  launch(packed: PackedLaunch, args: Float64Array): void {
    const native = this.forWaiting()
    packed.fill(args, this.mailbox)
    native.cudaLaunch(packed.bytes)
  }
}
