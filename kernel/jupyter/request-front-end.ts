import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads'
import type { FrontEnd, StreamName, TwoWayComm } from '../cells/run.js'
import type { Comms } from './comms.js'
import type { InputAnswer, ShellRequest, ToSocketThread } from './threads.js'
import type { Content, Header } from './wire.js'

type Bundle = Parameters<FrontEnd['show']>[0]

/** The main thread's line to the socket thread. Posting delivers at once, in a synchronous loop too. */
export interface SocketLine {
  post(message: ToSocketThread): void
  input: { port: MessagePort; signal: Int32Array }
}

let inputCount = 0

/** Only a view's own bytes should be copied to the other thread, not the whole buffer behind it. */
function ownBytes(view: Uint8Array): Uint8Array {
  if (!ArrayBuffer.isView(view)) throw new TypeError('comm buffers must be typed arrays')
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice()
}

/** Sends output with one request as its parent, which is how a front end finds the cell that it belongs to. */
export class RequestFrontEnd implements FrontEnd {
  /** Whether the request is still unanswered. Only then can it ask for input. */
  isOpen = true
  private readonly parent: Header
  private readonly silent: boolean
  private readonly allowsInput: boolean

  constructor(
    { header, content }: ShellRequest,
    private readonly line: SocketLine,
    private readonly comms: Comms,
  ) {
    this.parent = header
    this.silent = content.silent === true
    this.allowsInput = content.allow_stdin === true
  }

  publish(type: string, content: Content, buffers: Uint8Array[] = [], replaces?: string): void {
    if (this.silent && !type.startsWith('comm_')) return
    const message = { type, content: JSON.stringify(content), parent: this.parent, buffers: buffers.map(ownBytes) }
    this.line.post({ kind: 'publish', message, replaces })
  }

  write(name: StreamName, text: string): void {
    if (!this.silent) this.line.post({ kind: 'stream', parent: this.parent, name, text })
  }

  show({ data, metadata }: Bundle, displayId?: string): void {
    this.publish('display_data', {
      data,
      metadata,
      transient: displayId === undefined ? {} : { display_id: displayId },
    })
  }

  update({ data, metadata }: Bundle, displayId: string): void {
    this.publish('update_display_data', { data, metadata, transient: { display_id: displayId } }, [], displayId)
  }

  clear(wait: boolean): void {
    this.publish('clear_output', { wait })
  }

  prompt(prompt: string, password: boolean): string {
    if (!this.allowsInput) throw new Error('prompt: this front end does not take input')
    if (!this.isOpen) throw new Error('prompt: the cell has already ended')
    const { port, signal } = this.line.input
    const id = ++inputCount
    this.line.post({ kind: 'input', id, prompt, password })
    for (;;) {
      const seen = Atomics.load(signal, 0)
      // An answer with another id is for a prompt that was interrupted.
      const answer: InputAnswer | undefined = receiveMessageOnPort(port)?.message
      if (answer?.id === id) return answer.value
      if (!answer) Atomics.wait(signal, 0, seen)
    }
  }

  openComm(target: string, data: unknown): TwoWayComm {
    return this.comms.open(target, data)
  }

  onComm(target: string, open: (comm: TwoWayComm, data: unknown) => void): void {
    this.comms.registerTarget(target, open)
  }
}
