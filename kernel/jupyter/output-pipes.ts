// Native code and child processes write to file descriptors 1 and 2 directly. Pipes in their place bring that text
// to the notebook.
import { execFileSync } from 'node:child_process'
import { closeSync, constants, mkdtempSync, openSync, rmSync, writeSync } from 'node:fs'
import { Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { StreamName } from '../cells/run.js'

const DESCRIPTORS = { stdout: 1, stderr: 2 }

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

/** Passes on the text that arrives on the reading end of a pipe. */
export function readPipe(descriptor: number, onText: (text: string) => void): void {
  new Socket({ fd: descriptor, writable: false }).setEncoding('utf8').on('data', onText)
}

/** Waits until what was written before the call has been passed on. */
export async function pipesAreRead(): Promise<void> {
  // The event loop polls once between these two, and a poll reads more than a pipe holds.
  await nextTurn()
  await nextTurn()
}
