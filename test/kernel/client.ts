// A Jupyter client that speaks the wire protocol to a real kernel process, with no Python.
import { spawn } from 'node:child_process'
import { createHmac, randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { stripVTControlCharacters } from 'node:util'
import { afterAll, beforeAll } from 'vitest'
import { Dealer, Subscriber } from 'zeromq'

export const root = fileURLToPath(new URL('../..', import.meta.url))
export const command = join(root, 'dist/cli/main.js')

const PORTS = { shell_port: 1, control_port: 2, stdin_port: 3, iopub_port: 4, hb_port: 5 }

export function temporaryFolder() {
  return mkdtempSync(join(tmpdir(), 'warpbook-test-'))
}

export function writeConnectionFile(folder, fields = {}) {
  const connection = { transport: 'ipc', ip: join(folder, 'socket'), key: randomUUID(), ...PORTS, ...fields }
  const path = join(folder, 'connection.json')
  writeFileSync(path, JSON.stringify(connection))
  return { path, ...connection }
}

export class Kernel {
  folder = temporaryFolder()
  connection = writeConnectionFile(this.folder)
  /** Everything received so far, on any channel. */
  messages = []
  arrivals = new EventEmitter().setMaxListeners(0)
  sockets = {}

  async start(env = {}) {
    this.process = spawn(process.execPath, [command, 'kernel', this.connection.path], {
      cwd: this.folder,
      env: { ...process.env, JPY_PARENT_PID: String(process.pid), ...env },
      stdio: ['ignore', 'inherit', 'inherit'],
      detached: true,
    })
    this.exited = once(this.process, 'exit')
    const options = { routingId: randomUUID(), linger: 0, sendTimeout: 0, reconnectInterval: 10 }
    for (const channel of ['shell', 'control', 'stdin', 'hb']) this.sockets[channel] = new Dealer(options)
    this.sockets.iopub = new Subscriber({ linger: 0, reconnectInterval: 10 })
    this.sockets.iopub.subscribe()
    for (const [channel, socket] of Object.entries(this.sockets)) {
      socket.connect(`ipc://${this.connection.ip}-${PORTS[`${channel}_port`]}`)
      if (channel !== 'hb') void this.receive(channel, socket)
    }
    // A subscription takes effect some time after the connection.
    while (!this.messages.some(({ channel }) => channel === 'iopub')) await this.reply(this.send('kernel_info_request'))
    return this
  }

  async stop() {
    if (this.process.exitCode === null && this.process.signalCode === null) {
      this.send('shutdown_request', { restart: false }, { channel: 'control' })
    }
    await this.exited
    for (const socket of Object.values(this.sockets)) socket.close()
    rmSync(this.folder, { recursive: true })
  }

  async receive(channel, socket) {
    for await (const frames of socket) {
      const [signature, ...rest] = frames.slice(frames.findIndex((frame) => String(frame) === '<IDS|MSG>') + 1)
      const parts = rest.slice(0, 4).map(String)
      if (String(signature) !== this.sign(parts)) throw new Error('the kernel signed a message wrongly')
      const [header, parent, , content] = parts.map((part) => JSON.parse(part))
      this.messages.push({ channel, type: header.msg_type, parent: parent.msg_id, content, buffers: rest.slice(4) })
      this.arrivals.emit('message')
    }
  }

  sign(parts, key = this.connection.key) {
    return createHmac('sha256', key).update(parts.join('')).digest('hex')
  }

  /** Sends a message and returns its id. */
  send(type, content = {}, { channel = 'shell', key = this.connection.key, buffers = [] } = {}) {
    const header = { msg_id: randomUUID(), msg_type: type, session: 'test', version: '5.4' }
    const parts = [header, {}, {}, content].map((part) => JSON.stringify(part))
    void this.sockets[channel].send(['<IDS|MSG>', this.sign(parts, key), ...parts, ...buffers])
    return header.msg_id
  }

  async waitFor(test) {
    const died = this.exited.then(() => new Promise((resolve) => setTimeout(resolve, 500, 'died')))
    for (let seen = 0; ; ) {
      for (; seen < this.messages.length; seen++) if (test(this.messages[seen])) return this.messages[seen]
      if ((await Promise.race([once(this.arrivals, 'message'), died])) === 'died') throw new Error('the kernel died')
    }
  }

  async reply(id) {
    const isReply = ({ parent, channel }) => parent === id && (channel === 'shell' || channel === 'control')
    return (await this.waitFor(isReply)).content
  }

  request(type, content, options) {
    return this.reply(this.send(type, content, options))
  }

  outputs(id, type) {
    return this.messages.filter(
      (message) => message.parent === id && message.channel === 'iopub' && message.type === type,
    )
  }

  text(id, name = 'stdout') {
    const streams = this.outputs(id, 'stream').filter(({ content }) => content.name === name)
    return stripVTControlCharacters(streams.map(({ content }) => content.text).join(''))
  }

  printed(id, text, name = 'stdout') {
    return this.waitFor(({ parent, type }) => parent === id && type === 'stream' && this.text(id, name).includes(text))
  }

  idle(id) {
    return this.waitFor(({ parent, content }) => parent === id && content.execution_state === 'idle')
  }

  /** Starts a cell and returns its id. */
  submit(code, fields = {}) {
    return this.send('execute_request', { code, silent: false, allow_stdin: true, ...fields })
  }

  async finished(id) {
    const reply = await this.reply(id)
    await this.idle(id)
    return {
      id,
      ...reply,
      traceback: stripVTControlCharacters(reply.traceback?.join('\n') ?? ''),
      result: this.outputs(id, 'execute_result')[0]?.content.data['text/plain'],
      stdout: this.text(id),
      stderr: this.text(id, 'stderr'),
    }
  }

  run(code, fields) {
    return this.finished(this.submit(code, fields))
  }

  /** Runs cells that must succeed, and returns the text of the last one's result. */
  async value(...cells) {
    const results = []
    for (const code of cells) {
      const cell = await this.run(code)
      if (cell.status !== 'ok') throw new Error(`${code}\n${cell.traceback}`)
      results.push(cell.result)
    }
    return results.at(-1)
  }

  interrupt() {
    return this.request('interrupt_request', {}, { channel: 'control' })
  }

  /** `‸` in `marked` is the cursor. */
  atCursor(type, marked, fields = {}) {
    return this.request(type, { code: marked.replace('‸', ''), cursor_pos: [...marked].indexOf('‸'), ...fields })
  }

  /** Writes files beside the notebook. */
  write(files) {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.folder, name)), { recursive: true })
      writeFileSync(join(this.folder, name), text)
    }
  }
}

/** One kernel for all the tests of a file. */
export function sharedKernel(env) {
  const kernel = new Kernel()
  beforeAll(() => kernel.start(env))
  afterAll(() => kernel.stop())
  return kernel
}
