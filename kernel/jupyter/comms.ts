import { randomUUID } from 'node:crypto'
import type { TwoWayComm } from '../cells/run.js'
import type { ShellRequest } from './threads.js'
import type { Content } from './wire.js'

type Publish = (type: string, content: Content, buffers?: Uint8Array[]) => void
type Opener = (comm: TwoWayComm, data: unknown) => void

interface OpenComm {
  target: string
  messageHandlers: ((data: unknown, buffers: Uint8Array[]) => void)[]
  closeHandlers: (() => void)[]
}

/** The comms between this kernel and its front ends. */
export class Comms {
  private readonly targets = new Map<string, Opener>()
  private readonly comms = new Map<string, OpenComm>()

  constructor(private readonly publish: Publish) {}

  registerTarget(target: string, open: Opener): void {
    this.targets.set(target, open)
  }

  /** Opens a comm from the kernel's side. */
  open(target: string, data: unknown): TwoWayComm {
    const id = randomUUID()
    this.publish('comm_open', { comm_id: id, target_name: target, data })
    return this.add(id, target)
  }

  /** Handles a `comm_open`, `comm_msg` or `comm_close` from a front end. */
  receive({ header, content, buffers }: ShellRequest): void {
    const id = String(content.comm_id)
    const comm = this.comms.get(id)
    if (header.msg_type === 'comm_open') this.accept(id, String(content.target_name), content.data)
    else if (header.msg_type === 'comm_close') this.forget(id)
    else for (const handler of comm?.messageHandlers ?? []) handler(content.data, buffers)
  }

  /** The `comms` of the reply to a `comm_info_request`. */
  list(wanted: unknown): Content {
    const matching = [...this.comms].filter(([, { target }]) => !wanted || target === wanted)
    return Object.fromEntries(matching.map(([id, { target }]) => [id, { target_name: target }]))
  }

  private accept(id: string, target: string, data: unknown): void {
    const comm = this.add(id, target)
    const open = this.targets.get(target)
    try {
      if (open) open(comm, data)
      else comm.close()
    } catch (error) {
      comm.close()
      throw error
    }
  }

  private add(id: string, target: string): TwoWayComm {
    const comm: OpenComm = { target, messageHandlers: [], closeHandlers: [] }
    this.comms.set(id, comm)
    return {
      send: (data, buffers) => {
        if (this.comms.has(id)) this.publish('comm_msg', { comm_id: id, data: data ?? {} }, buffers)
      },
      close: (data = {}) => {
        if (this.comms.has(id)) this.publish('comm_close', { comm_id: id, data })
        this.forget(id)
      },
      onMessage: (handler) => void comm.messageHandlers.push(handler),
      onClose: (handler) => void comm.closeHandlers.push(handler),
    }
  }

  private forget(id: string): void {
    const comm = this.comms.get(id)
    this.comms.delete(id)
    for (const handler of comm?.closeHandlers ?? []) handler()
  }
}
