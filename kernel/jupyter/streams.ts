import { ChildProcess } from 'node:child_process'
import { Writable } from 'node:stream'
import { StringDecoder } from 'node:string_decoder'
import { currentFrontEnd, type StreamName } from '../cells/run.js'

const STREAMS = ['stdout', 'stderr'] as const

type Done = (error?: Error | null) => void

function cellStream(name: StreamName): Writable {
  const decoder = new StringDecoder()
  // `write` itself is replaced, because a Writable that is terminated halfway through one stays blocked for good.
  const write = (chunk: string | Uint8Array, encoding?: BufferEncoding | Done, done?: Done): boolean => {
    const encoded = typeof chunk === 'string' && typeof encoding === 'string' ? Buffer.from(chunk, encoding) : chunk
    const text = typeof encoded === 'string' ? encoded : decoder.write(encoded)
    if (text !== '') currentFrontEnd()?.write(name, text)
    const callback = typeof encoding === 'function' ? encoding : done
    if (callback) process.nextTick(callback, null)
    return true
  }
  const stream = new Writable({ write: (chunk, _encoding, done) => write(chunk, done) })
  return Object.assign(stream, { write, fd: STREAMS.indexOf(name) + 1 })
}

interface SpawnOptions {
  stdio?: unknown
}

/** A child that inherited the descriptors would write to whichever cell ran last, so it gets pipes of its own. */
function traceChildOutput(): void {
  const prototype = ChildProcess.prototype as ChildProcess & { spawn(options: SpawnOptions): unknown }
  const { spawn } = prototype
  prototype.spawn = function (options: SpawnOptions): unknown {
    const given: unknown[] = options.stdio === 'inherit' ? Array(3).fill('inherit') : [options.stdio].flat()
    const targets = given.map((entry, index) =>
      STREAMS.find(
        (name, offset) =>
          index > 0 && [process[name], offset + 1].includes(entry === 'inherit' ? index : (entry as number)),
      ),
    )
    if (!targets.some(Boolean)) return spawn.call(this, options)
    const result = spawn.call(this, {
      ...options,
      stdio: given.map((entry, index) => (targets[index] ? 'pipe' : entry)),
    })
    const frontEnd = currentFrontEnd()
    for (const [index, name] of targets.entries()) {
      const pipe = this.stdio?.[index] as NodeJS.ReadableStream | undefined
      if (name) pipe?.setEncoding('utf8').on('data', (text: string) => frontEnd?.write(name, text))
    }
    return result
  }
}

/** Sends what is written to `process.stdout` and `process.stderr` to the cell that it descends from. */
export function captureStreams(): void {
  for (const name of STREAMS) {
    Object.defineProperty(process, name, { value: cellStream(name), configurable: true, enumerable: true })
  }
  traceChildOutput()
}
