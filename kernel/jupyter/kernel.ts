import { MessageChannel, Worker } from 'node:worker_threads'
import { CompilerClient } from '../cells/compiler-client.js'
import { readConnection } from './connection.js'
import { keepLog, redirectOutputToPipes } from './output-pipes.js'
import { endOtherProcesses } from './processes.js'
import type { SocketLine } from './request-front-end.js'
import { captureStreams } from './streams.js'
import type { SocketThreadSettings, ToMainThread } from './threads.js'

const CLOSE_MILLISECONDS = 1000

function newSignal(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT))
}

/** Makes this process a Jupyter kernel until it is shut down. */
export async function startKernel(connectionFile: string): Promise<void> {
  const connection = readConnection(connectionFile)
  const log = keepLog()
  const outputPipes = redirectOutputToPipes()
  // A new thread would otherwise open Node's own streams, which make a write to a full pipe fail instead of wait.
  captureStreams()
  const directory = process.cwd()
  const compiler = new CompilerClient(directory)

  const { port1, port2 } = new MessageChannel()
  const signal = newSignal()
  const workerData: SocketThreadSettings = { connection, outputPipes, input: { port: port2, signal } }
  const socketThread = new Worker(new URL('./socket-thread.js', import.meta.url), { workerData, transferList: [port2] })
  const line: SocketLine = { post: (message) => socketThread.postMessage(message), input: { port: port1, signal } }
  // The compiler's start is the longest, so the rest of the kernel loads while that is under way.
  const shell = import('./shell.js').then(({ openShell }) => openShell(directory, compiler, line))

  const exit = (failure?: string): void => {
    if (failure !== undefined) log(`warpbook: ${failure}`)
    process.exit(failure === undefined ? 0 : 1)
  }
  socketThread.on('error', (error) => exit(error.stack))
  socketThread.on('message', async (message: ToMainThread) => {
    if (message.kind === 'exit') exit(message.failure)
    else line.post({ kind: 'done', reply: await (await shell).handle(message.request) })
  })
  process.on('SIGINT', () => line.post({ kind: 'interrupt' }))
  process.on('exit', () => {
    // ZeroMQ's addon aborts the process if its thread is torn down with sockets open.
    const closed = newSignal()
    line.post({ kind: 'close', closed })
    Atomics.wait(closed, 0, 0, CLOSE_MILLISECONDS)
    endOtherProcesses()
  })
  await shell.catch((error: Error) => exit(error.stack))
}
