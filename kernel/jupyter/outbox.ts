import type { StreamName } from '../cells/run.js'
import type { Header, Outgoing } from './wire.js'

/** Jupyter Server drops output beyond 1,000 messages a second, so a flood leaves in batches this far apart. */
const BATCH_MILLISECONDS = 50
/** How many stretches of text a batch keeps apart. After that, stdout and stderr lose their interleaving. */
const MOST_STRETCHES = 16
const MOST_CHARACTERS_A_MESSAGE = 1 << 20

interface Stretch {
  parent: Header
  name: StreamName
  text: string
}

/** Sends IOPub messages in order, joining text and dropping display updates that a later one replaces. */
export class Outbox {
  private stretches: Stretch[] = []
  private readonly updates = new Map<string, Outgoing>()
  private timer: NodeJS.Timeout | undefined

  constructor(private readonly send: (message: Outgoing) => void) {}

  write(parent: Header, name: StreamName, text: string): void {
    const candidates = this.stretches.length < MOST_STRETCHES ? this.stretches.slice(-1) : this.stretches
    const stretch = candidates.findLast((other) => other.name === name && other.parent.msg_id === parent.msg_id)
    if (stretch) stretch.text += text
    else this.stretches.push({ parent, name, text })
    if ((stretch?.text ?? text).length >= MOST_CHARACTERS_A_MESSAGE) this.flush()
    else this.flushSoon()
  }

  update(displayId: string, message: Outgoing): void {
    this.updates.set(displayId, message)
    this.flushSoon()
  }

  publish(message: Outgoing): void {
    this.flush()
    this.send(message)
  }

  flush(): void {
    clearTimeout(this.timer)
    this.timer = undefined
    for (const { parent, name, text } of this.stretches) {
      this.send({ type: 'stream', parent, content: JSON.stringify({ name, text }) })
    }
    for (const message of this.updates.values()) this.send(message)
    this.stretches = []
    this.updates.clear()
  }

  private flushSoon(): void {
    this.timer ??= setTimeout(() => this.flush(), BATCH_MILLISECONDS)
  }
}
