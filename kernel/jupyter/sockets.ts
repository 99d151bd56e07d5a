import { Publisher, Router } from 'zeromq'
import { CHANNELS, type Connection } from './connection.js'
import { type Incoming, type Outgoing, Wire } from './wire.js'

export type RouterChannel = 'shell' | 'control' | 'stdin'

/** With no timeout a send never waits, so sends cannot overlap; with no high-water mark none is dropped. */
const OPTIONS = { sendTimeout: 0, sendHighWaterMark: 0, linger: 500 }
/** A client that reconnects keeps its identity, and would get no replies while its old connection lingers. */
const ROUTER_OPTIONS = { ...OPTIONS, handover: true }

/** A kernel's five sockets. It answers the heartbeat by itself. */
export class Sockets {
  private readonly wire: Wire
  private readonly sockets = {
    shell: new Router(ROUTER_OPTIONS),
    control: new Router(ROUTER_OPTIONS),
    stdin: new Router(ROUTER_OPTIONS),
    hb: new Router(ROUTER_OPTIONS),
    iopub: new Publisher(OPTIONS),
  }

  constructor(private readonly connection: Connection) {
    this.wire = new Wire(connection.key, connection.algorithm)
  }

  async bind(): Promise<void> {
    const { addresses } = this.connection
    const results = await Promise.allSettled(CHANNELS.map((channel) => this.sockets[channel].bind(addresses[channel])))
    for (const [index, result] of results.entries()) {
      if (result.status === 'rejected') {
        throw new Error(`cannot listen on ${addresses[CHANNELS[index]]}: ${result.reason.message}`)
      }
    }
    void this.echoHeartbeats()
  }

  /** Calls `handle` with each message that is well formed and rightly signed, until the sockets close. */
  async listen(channel: RouterChannel, handle: (message: Incoming) => void): Promise<void> {
    for await (const frames of this.sockets[channel]) {
      const message = this.wire.decode(frames)
      if (message) handle(message)
    }
  }

  send(channel: RouterChannel | 'iopub', identities: Buffer[], message: Outgoing): void {
    const socket = this.sockets[channel]
    if (!socket.closed) void socket.send(this.wire.encode(identities, message))
  }

  close(): void {
    for (const channel of CHANNELS) this.sockets[channel].close()
  }

  private async echoHeartbeats(): Promise<void> {
    for await (const frames of this.sockets.hb) await this.sockets.hb.send(frames)
  }
}
