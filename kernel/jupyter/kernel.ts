import { MessageChannel, Worker } from 'node:worker_threads'
import { Notebook } from '../cells/notebook.js'
import { interruptState } from '../engine/interrupt.js'
import { readConnection } from './connection.js'
import { keepLog, redirectOutputToPipes } from './output-pipes.js'
import { endOtherProcesses } from './processes.js'
import type { SocketLine } from './request-front-end.js'
import { Shell } from './shell.js'
import { captureStreams } from './streams.js'
import type { SocketThreadSettings, ToMainThread } from './threads.js'

/** Makes this process a Jupyter kernel until it is shut down. */
export function startKernel(connectionFile: string): void {
  const connection = readConnection(connectionFile)
  const log = keepLog()
  const outputPipes = redirectOutputToPipes()
  captureStreams()
  const notebook = new Notebook(process.cwd())

  const { port1, port2 } = new MessageChannel()
  const signal = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT))
  const workerData: SocketThreadSettings = { connection, interruptState, outputPipes, input: { port: port2, signal } }
  const socketThread = new Worker(new URL('./socket-thread.js', import.meta.url), { workerData, transferList: [port2] })
  const line: SocketLine = { post: (message) => socketThread.postMessage(message), input: { port: port1, signal } }
  const shell = new Shell(notebook, line)

  const exit = (failure?: string): void => {
    if (failure !== undefined) log(`warpbook: ${failure}`)
    process.exit(failure === undefined ? 0 : 1)
  }
  socketThread.on('error', (error) => exit(error.stack))
  socketThread.on('message', async (message: ToMainThread) => {
    if (message.kind === 'exit') exit(message.failure)
    else line.post({ kind: 'done', reply: await shell.handle(message.request) })
  })
  process.on('SIGINT', () => line.post({ kind: 'interrupt' }))
  process.on('exit', endOtherProcesses)
}
