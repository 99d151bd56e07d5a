import { setTimeout as sleep } from 'node:timers/promises'
import type { MessagePort } from 'node:worker_threads'
import type { StreamName } from '../cells/run.js'
import { KERNEL_INFO } from './kernel-info.js'
import { Outbox } from './outbox.js'
import { pipesAreRead, readPipe } from './output-pipes.js'
import { endOtherProcesses, interruptChildProcesses } from './processes.js'
import { type RouterChannel, Sockets } from './sockets.js'
import type { InputAnswer, SocketThreadSettings, ToMainThread, ToSocketThread } from './threads.js'
import type { Content, Header, Incoming } from './wire.js'

/** A failed cell's reply waits this long, so that the cells which "Run All" sent behind it are all here to abort. */
const ABORT_MILLISECONDS = 25
const RETRY_DEFERRED_MILLISECONDS = 50
const RETRY_TERMINATED_MILLISECONDS = 500
/** How long the main thread gets to exit, which it cannot do while it is stuck in native code. */
const EXIT_MILLISECONDS = 2000
const PARENT_POLL_MILLISECONDS = 1000

/** A shell request that the main thread is working on. */
interface Job {
  request: Incoming
  done: Promise<Content | undefined>
  finish(reply: Content | undefined): void
}

function raise(signal: Int32Array): void {
  Atomics.add(signal, 0, 1)
  Atomics.notify(signal, 0)
}

/** The part of the kernel that must answer while a cell runs: sockets, the queue of requests and interrupts. */
export class Server {
  private readonly sockets: Sockets
  private readonly outbox = new Outbox((message) => this.sockets.send('iopub', [Buffer.from(message.type)], message))
  private readonly queue: Incoming[] = []
  private readonly aborted = new WeakSet<Incoming>()
  private isWorking = false
  private job: Job | undefined
  private interruption: Promise<void> | undefined
  private latestCell: Header | undefined
  private isSilenced = false
  private executionCount = 0
  private awaitedInput: number | undefined

  constructor(
    private readonly settings: SocketThreadSettings,
    private readonly mainThread: MessagePort,
  ) {
    this.sockets = new Sockets(settings.connection)
    for (const name of ['stdout', 'stderr'] as const) {
      readPipe(settings.outputPipes[name], (text) => this.writeUntraced(name, text))
    }
  }

  async start(): Promise<void> {
    this.mainThread.on('message', (message: ToSocketThread) => this.onMainThreadMessage(message))
    try {
      await this.sockets.bind()
    } catch (error) {
      this.exit((error as Error).message)
      return
    }
    this.publishStatus('starting')
    void this.sockets.listen('shell', (request) => this.enqueue(request))
    void this.sockets.listen('control', (request) => this.onControl(request))
    void this.sockets.listen('stdin', (reply) => this.onInput(reply))

    // Jupyter sets this unless the kernel is meant to outlive whatever started it.
    const parent = process.env.JPY_PARENT_PID ? process.ppid : undefined
    if (parent) setInterval(() => process.ppid === parent || this.shutDown(), PARENT_POLL_MILLISECONDS)
  }

  private onMainThreadMessage(message: ToSocketThread): void {
    switch (message.kind) {
      case 'stream':
        this.outbox.write(message.parent, message.name, message.text)
        break
      case 'publish':
        if (message.replaces === undefined) this.outbox.publish(message.message)
        else this.outbox.update(message.replaces, message.message)
        break
      case 'input':
        this.askForInput(message)
        break
      case 'done':
        this.job?.finish(message.reply)
        break
      case 'close':
        this.close(message.closed)
        break
      case 'interrupt':
        this.interrupt()
    }
  }

  /** Text from a file descriptor says nothing of its origin, so it goes to the latest cell. */
  private writeUntraced(name: StreamName, text: string): void {
    if (this.latestCell && !this.isSilenced) this.outbox.write(this.latestCell, name, text)
  }

  private publishStatus(state: string, request?: Incoming): void {
    this.outbox.publish({
      type: 'status',
      parent: request?.header,
      content: JSON.stringify({ execution_state: state }),
    })
  }

  private reply(channel: RouterChannel, request: Incoming, content: Content): void {
    const type = request.header.msg_type.replace(/_request$/, '_reply')
    this.sockets.send(channel, request.identities, { type, parent: request.header, content: JSON.stringify(content) })
  }

  /** Answers the requests that need no help from the main thread, and says whether this was one. */
  private answerAlone(channel: RouterChannel, request: Incoming): boolean {
    const type = request.header.msg_type
    if (type === 'kernel_info_request') this.reply(channel, request, KERNEL_INFO)
    else if (type === 'interrupt_request') {
      this.interrupt()
      this.reply(channel, request, { status: 'ok' })
    } else if (type === 'shutdown_request') {
      const content = { status: 'ok', restart: Boolean(request.content.restart) }
      this.reply(channel, request, content)
      this.outbox.publish({ type: 'shutdown_reply', parent: request.header, content: JSON.stringify(content) })
      setImmediate(() => this.shutDown())
    } else return false
    return true
  }

  private onControl(request: Incoming): void {
    // While a cell runs, an idle status would make front ends show the kernel as free.
    const isFree = !this.isWorking
    if (isFree) this.publishStatus('busy', request)
    if (!this.answerAlone('control', request)) {
      const evalue = `${request.header.msg_type} is not supported on the control channel`
      this.reply('control', request, { status: 'error', ename: 'UnsupportedRequest', evalue, traceback: [] })
    }
    if (isFree) this.publishStatus('idle', request)
  }

  private enqueue(request: Incoming): void {
    this.queue.push(request)
    if (!this.isWorking) void this.work()
  }

  private async work(): Promise<void> {
    this.isWorking = true
    for (let request = this.queue.shift(); request; request = this.queue.shift()) {
      // An interrupt that is still under way must not hit the next request.
      if (this.interruption) await this.interruption
      const isAborted = this.aborted.has(request)
      // A cell is on its way while the status is sent. This thread reads none of its output before that is done.
      const cell = request.header.msg_type === 'execute_request' && !isAborted ? this.delegate(request) : undefined
      this.publishStatus('busy', request)
      if (isAborted) this.reply('shell', request, { status: 'aborted', execution_count: this.executionCount })
      else if (!this.answerAlone('shell', request)) await (cell ?? this.delegate(request))
      this.publishStatus('idle', request)
    }
    this.isWorking = false
  }

  private async delegate(request: Incoming): Promise<void> {
    const { header, content, buffers } = request
    const isCell = header.msg_type === 'execute_request'
    this.isSilenced = content.silent === true
    if (isCell && !this.isSilenced) this.latestCell = header
    let finish!: Job['finish']
    const done = new Promise<Content | undefined>((resolve) => {
      finish = resolve
    })
    this.job = { request, done, finish }
    this.mainThread.postMessage({ kind: 'request', request: { header, content, buffers } } satisfies ToMainThread)
    const reply = await done
    this.job = undefined
    this.awaitedInput = undefined
    if (isCell) await pipesAreRead()
    this.isSilenced = false
    this.outbox.flush()
    if (!reply) return

    if (typeof reply.execution_count === 'number') this.executionCount = reply.execution_count
    if (isCell && reply.status === 'error' && content.stop_on_error !== false && content.silent !== true) {
      await sleep(ABORT_MILLISECONDS)
      for (const waiting of this.queue) if (waiting.header.msg_type === 'execute_request') this.aborted.add(waiting)
    }
    this.reply('shell', request, reply)
  }

  private askForInput({ id, prompt, password }: ToSocketThread & { kind: 'input' }): void {
    if (!this.job) return
    const { identities, header } = this.job.request
    this.awaitedInput = id
    this.outbox.flush()
    this.sockets.send('stdin', identities, {
      type: 'input_request',
      parent: header,
      content: JSON.stringify({ prompt, password }),
    })
  }

  private onInput({ header, content }: Incoming): void {
    if (header.msg_type !== 'input_reply' || this.awaitedInput === undefined) return
    const { port, signal } = this.settings.input
    port.postMessage({ id: this.awaitedInput, value: String(content.value ?? '') } satisfies InputAnswer)
    this.awaitedInput = undefined
    raise(signal)
  }

  private interrupt(): void {
    if (this.interruption && this.job) interruptChildProcesses()
    this.interruption ??= this.interruptUntilDone(this.job).finally(() => {
      this.interruption = undefined
    })
  }

  private async interruptUntilDone(job: Job | undefined): Promise<void> {
    const { interruptMainThread } = await import('../cells/interrupter.js')
    for (;;) {
      const answer = interruptMainThread()
      // The main thread may be waiting for one of them, and only then can it answer.
      if (job) interruptChildProcesses()
      const isStopped = await answer
      if (!isStopped) await sleep(RETRY_DEFERRED_MILLISECONDS)
      else {
        if (job) await Promise.race([job.done, sleep(RETRY_TERMINATED_MILLISECONDS)])
        if (!job || this.job !== job) return
      }
    }
  }

  private shutDown(): void {
    this.interrupt()
    setTimeout(() => {
      endOtherProcesses()
      process.kill(process.pid, 'SIGKILL')
    }, EXIT_MILLISECONDS)
    this.exit()
  }

  private exit(failure?: string): void {
    this.mainThread.postMessage({ kind: 'exit', failure } satisfies ToMainThread)
  }

  private close(closed: Int32Array): void {
    this.outbox.flush()
    this.sockets.close()
    // Pending receives end on the next turn.
    setImmediate(() => raise(closed))
  }
}
