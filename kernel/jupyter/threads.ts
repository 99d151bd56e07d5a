// What the main thread, which runs cells, and the socket thread say to each other.
import type { MessagePort } from 'node:worker_threads'
import type { StreamName } from '../cells/run.js'
import type { Connection } from './connection.js'
import type { Content, Header, Outgoing } from './wire.js'

export interface SocketThreadSettings {
  connection: Connection
  /** The reading ends of the pipes that stand in for the process's own stdout and stderr. */
  outputPipes: Record<StreamName, number>
  /** `InputAnswer`s arrive on `port`, and `signal` wakes the main thread for each. */
  input: { port: MessagePort; signal: Int32Array }
}

export interface ShellRequest {
  header: Header
  content: Content
  buffers: Uint8Array[]
}

export type ToMainThread = { kind: 'request'; request: ShellRequest } | { kind: 'exit'; failure?: string }

export type ToSocketThread =
  | { kind: 'stream'; parent: Header; name: StreamName; text: string }
  | { kind: 'publish'; message: Outgoing; replaces?: string }
  | { kind: 'input'; id: number; prompt: string; password: boolean }
  | { kind: 'done'; reply?: Content }
  | { kind: 'interrupt' }
  | { kind: 'close'; closed: Int32Array }

export interface InputAnswer {
  id: number
  value: string
}
