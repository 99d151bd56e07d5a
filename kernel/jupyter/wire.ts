import { createHmac, randomUUID, timingSafeEqual } from 'node:crypto'

export const PROTOCOL_VERSION = '5.4'
const DELIMITER = Buffer.from('<IDS|MSG>')

export type Content = Record<string, unknown>

export interface Header {
  msg_id: string
  msg_type: string
  [field: string]: unknown
}

export interface Incoming {
  /** The ROUTER socket's way back to the sender. */
  identities: Buffer[]
  header: Header
  parent: Partial<Header>
  content: Content
  buffers: Uint8Array[]
}

export interface Outgoing {
  type: string
  /** As JSON, so that content which has none fails on the thread, and in the cell, that made it. */
  content: string
  parent?: Header
  buffers?: Uint8Array[]
}

function parseObject(frame: Buffer): Content {
  const value: unknown = JSON.parse(frame.toString())
  if (typeof value !== 'object' || value === null || Array.isArray(value)) throw new TypeError('not an object')
  return value as Content
}

/** Signs, frames and verifies the messages of one connection. */
export class Wire {
  private readonly session = randomUUID()

  /** An empty `key` turns signing off, as the protocol says. */
  constructor(
    private readonly key: string,
    private readonly algorithm: string,
  ) {}

  encode(identities: Buffer[], { type, content, parent, buffers = [] }: Outgoing): (string | Uint8Array)[] {
    const header = {
      msg_id: randomUUID(),
      msg_type: type,
      session: this.session,
      username: 'kernel',
      date: new Date().toISOString(),
      version: PROTOCOL_VERSION,
    }
    const parts = [JSON.stringify(header), JSON.stringify(parent ?? {}), '{}', content]
    return [...identities, DELIMITER, this.sign(parts), ...parts, ...buffers]
  }

  /** Returns undefined for frames that are malformed or wrongly signed. */
  decode(frames: Buffer[]): Incoming | undefined {
    const delimiter = frames.findIndex((frame) => frame.equals(DELIMITER))
    if (delimiter < 0 || frames.length < delimiter + 6) return undefined
    const [signature, ...body] = frames.slice(delimiter + 1)
    const parts = body.slice(0, 4)
    const expected = Buffer.from(this.sign(parts))
    if (this.key !== '' && !(signature.length === expected.length && timingSafeEqual(signature, expected))) {
      return undefined
    }
    try {
      const [header, parent, , content] = parts.map(parseObject)
      if (typeof header.msg_id !== 'string' || typeof header.msg_type !== 'string') return undefined
      // Copied, because a frame's memory belongs to ZeroMQ and cannot go to another thread.
      const buffers = body.slice(4).map((buffer) => new Uint8Array(buffer))
      return { identities: frames.slice(0, delimiter), header: header as Header, parent, content, buffers }
    } catch {
      return undefined
    }
  }

  private sign(parts: (string | Buffer)[]): string {
    if (this.key === '') return ''
    const hmac = createHmac(this.algorithm, this.key)
    for (const part of parts) hmac.update(part)
    return hmac.digest('hex')
  }
}
