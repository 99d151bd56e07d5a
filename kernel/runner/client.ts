// Starts a kernel and talks to it over Jupyter's protocol, so a cell runs exactly as it does in JupyterLab.
import { type ChildProcess, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Dealer, Subscriber } from 'zeromq'
import { CHANNELS, readConnection } from '../jupyter/connection.js'
import { type Content, type Incoming, Wire } from '../jupyter/wire.js'
import { KERNEL_PROGRAM } from '../setup/jupyter-folders.js'

const OPTIONS = { linger: 0, reconnectInterval: 10 }

export class KernelDied extends Error {}

export class KernelClient {
  private readonly folder = mkdtempSync(join(tmpdir(), 'warpbook-'))
  private readonly sockets = {
    shell: new Dealer({ ...OPTIONS, sendTimeout: 0 }),
    control: new Dealer({ ...OPTIONS, sendTimeout: 0 }),
    iopub: new Subscriber({ ...OPTIONS, receiveHighWaterMark: 0 }),
  }
  /** Emits `reply ID` and `idle ID` for each request. */
  private readonly answers = new EventEmitter()
  private readonly wire: Wire
  private readonly process: ChildProcess
  private readonly ended: Promise<string>
  private isSubscribed = false

  constructor(
    directory: string,
    private readonly onPublished: (message: Incoming) => void,
  ) {
    process.once('exit', this.removeFolder)
    const path = join(this.folder, 'connection.json')
    const ports = Object.fromEntries(CHANNELS.map((channel, index) => [`${channel}_port`, index + 1]))
    writeFileSync(path, JSON.stringify({ transport: 'ipc', ip: join(this.folder, 'ipc'), key: randomUUID(), ...ports }))
    const { addresses, key, algorithm } = readConnection(path)
    this.wire = new Wire(key, algorithm)
    this.sockets.iopub.subscribe()
    for (const channel of ['shell', 'control', 'iopub'] as const) this.sockets[channel].connect(addresses[channel])
    void this.listen('shell')
    void this.listen('iopub')

    // With its own group and JPY_PARENT_PID, the kernel and all that it starts end when this process does.
    this.process = spawn(process.execPath, [KERNEL_PROGRAM, path], {
      cwd: directory,
      env: { ...process.env, JPY_PARENT_PID: String(process.pid) },
      stdio: ['ignore', 'ignore', 'inherit'],
      detached: true,
    })
    this.ended = once(this.process, 'exit').then(([code, signal]) => signal ?? `exit code ${code}`, String)
  }

  /** Waits until no output can be missed, and gives the kernel's description of itself. */
  async ready(): Promise<Content> {
    for (;;) {
      const id = this.send('shell', 'kernel_info_request', {})
      const info = await this.answer(`reply ${id}`)
      if (this.isSubscribed) return info
    }
  }

  /** Gives the request's id at once, and its reply when all of its output has arrived. */
  execute(content: Content): { id: string; reply: Promise<Content> } {
    const id = this.send('shell', 'execute_request', { allow_stdin: false, stop_on_error: false, ...content })
    return { id, reply: Promise.all([this.answer(`reply ${id}`), this.answer(`idle ${id}`)]).then(([reply]) => reply) }
  }

  /** The kernel ends itself within seconds, even in the middle of a cell. */
  async stop(): Promise<void> {
    this.send('control', 'shutdown_request', { restart: false })
    await this.ended
    for (const socket of Object.values(this.sockets)) socket.close()
    process.off('exit', this.removeFolder)
    this.removeFolder()
  }

  private readonly removeFolder = (): void => rmSync(this.folder, { recursive: true, force: true })

  private send(channel: 'shell' | 'control', type: string, content: Content): string {
    const frames = this.wire.encode([], { type, content: JSON.stringify(content) })
    void this.sockets[channel].send(frames)
    // The header follows the delimiter and the signature.
    return JSON.parse(frames[2] as string).msg_id
  }

  private async answer(event: string): Promise<Content> {
    const answer = await Promise.race([once(this.answers, event), this.ended])
    if (typeof answer === 'string') throw new KernelDied(`the kernel ended (${answer})`)
    return answer[0]
  }

  private async listen(channel: 'shell' | 'iopub'): Promise<void> {
    for await (const frames of this.sockets[channel]) {
      const message = this.wire.decode(frames)
      if (!message) continue
      const { parent, content } = message
      if (channel === 'shell') this.answers.emit(`reply ${parent.msg_id}`, content)
      else {
        this.isSubscribed = true
        this.onPublished(message)
        if (content.execution_state === 'idle') this.answers.emit(`idle ${parent.msg_id}`, content)
      }
    }
  }
}
