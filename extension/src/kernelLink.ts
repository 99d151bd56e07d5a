import type { Kernel, KernelMessage } from '@jupyterlab/services'
import { COMM_TARGET, type Reply, type Request } from '../../kernel/display/view/protocol.js'

export interface Answer extends Reply {
  buffer?: ArrayBuffer
}

export interface KernelLink {
  /** Rejects with a message fit to show the user. */
  ask(request: Request): Promise<Answer>
}

export const NO_DETAIL = 'This is the saved output. Run its cell in a Warpbook kernel to see more.'

export const NO_KERNEL: KernelLink = { ask: () => Promise.reject(new Error(NO_DETAIL)) }

/** A plain loop, because Uint8Array.from takes a frame's time over a tile. */
function decode(base64: string): ArrayBuffer {
  const text = atob(base64)
  const bytes = new Uint8Array(text.length)
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i)
  return bytes.buffer
}

/** One comm for a notebook, opened when first needed and again after a restart or a change of kernel. */
export class CommLink implements KernelLink {
  private open?: { kernel: Kernel.IKernelConnection; comm: Kernel.IComm }
  private readonly answers = new Map<number, Answer>()
  private requests = 0

  constructor(private readonly currentKernel: () => Kernel.IKernelConnection | null | undefined) {}

  async ask(request: Request): Promise<Answer> {
    const kernel = this.currentKernel()
    if (!request.source || !kernel || kernel.status === 'dead') throw new Error(NO_DETAIL)
    const id = this.requests++
    // The kernel goes idle once it has dealt with the request. If no reply came before that, none will.
    await this.commOf(kernel)
      .send(JSON.parse(JSON.stringify({ id, ...request })))
      .done.catch(() => undefined)
    const answer = this.answers.get(id)
    this.answers.delete(id)
    if (!answer || answer.error) throw new Error(answer?.error ?? NO_DETAIL)
    return answer
  }

  private commOf(kernel: Kernel.IKernelConnection): Kernel.IComm {
    if (this.open?.kernel === kernel && !this.open.comm.isDisposed) return this.open.comm
    const comm = kernel.createComm(COMM_TARGET)
    comm.onMsg = ({ content }: KernelMessage.ICommMsgMsg) => {
      const reply = content.data as unknown as Reply
      this.answers.set(reply.id, { ...reply, buffer: reply.tile === undefined ? undefined : decode(reply.tile) })
    }
    comm.open()
    this.open = { kernel, comm }
    return comm
  }
}
