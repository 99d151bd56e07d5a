// Native code and child processes write to file descriptors 1 and 2 directly. Pipes in their place bring that text
// to the notebook.
import { execFileSync } from 'node:child_process'
import { closeSync, constants, mkdtempSync, openSync, readSync, rmSync, writeSync } from 'node:fs'
import { Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { StringDecoder } from 'node:string_decoder'
import type { StreamName } from '../cells/run.js'

const DESCRIPTORS = { stdout: 1, stderr: 2 }
/** A pipe holds no more than this, so one read empties it. */
const PIPE_BYTES = 1 << 20

/** Returns a way to write to Jupyter's log after the redirection. A log that is a socket cannot be opened again. */
export function keepLog(): (line: string) => void {
  try {
    const log = openSync('/proc/self/fd/2', constants.O_WRONLY | constants.O_APPEND | constants.O_NONBLOCK)
    return (line) => writeSync(log, `${line}\n`)
  } catch {
    return () => {}
  }
}

/**
 * Replaces descriptors 1 and 2 with pipes and returns their reading ends. A new file takes the lowest free
 * descriptor, so call this before another thread can open one.
 */
export function redirectOutputToPipes(): Record<StreamName, number> {
  const directory = mkdtempSync(join(tmpdir(), 'warpbook-'))
  try {
    // Node can neither make a bare pipe nor duplicate a descriptor.
    execFileSync('mkfifo', ['stdout', 'stderr'], { cwd: directory, stdio: 'ignore' })
    const redirect = (name: StreamName): number => {
      const readingEnd = openSync(join(directory, name), constants.O_RDONLY | constants.O_NONBLOCK)
      closeSync(DESCRIPTORS[name])
      openSync(join(directory, name), constants.O_WRONLY)
      return readingEnd
    }
    return { stdout: redirect('stdout'), stderr: redirect('stderr') }
  } finally {
    rmSync(directory, { recursive: true })
  }
}

/** Passes on the text that arrives on the reading end of one pipe. */
export class OutputPipe {
  private readonly decoder = new StringDecoder()
  private readonly buffer = Buffer.allocUnsafe(PIPE_BYTES)

  constructor(
    private readonly descriptor: number,
    private readonly onText: (text: string) => void,
  ) {
    new Socket({ fd: descriptor, writable: false }).on('data', (bytes: Buffer) => this.deliver(bytes))
  }

  /** Passes on now what has been written so far. */
  drain(): void {
    try {
      this.deliver(this.buffer.subarray(0, readSync(this.descriptor, this.buffer)))
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error
    }
  }

  private deliver(bytes: Buffer): void {
    const text = this.decoder.write(bytes)
    if (text !== '') this.onText(text)
  }
}
