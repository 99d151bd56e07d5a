// Finds the tensors that the program can no longer reach, without waiting for the event loop.
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { addon } from './native.js'

type Collect = (options?: { type: 'minor' }) => void

export interface Releaser {
  release(address: number, bytes: number): void
}

const watched = new Map<number, { releaser: Releaser; address: number; bytes: number }>()
let nextId = 0
let collect: Collect | undefined
// An owner that has outlived two minor collections is out of their reach, so they need not poll it.
let young = 0
let younger = 0

/** Releases the block once `owner` has been collected and a sweep has noticed. */
export function releaseAfter(owner: object, releaser: Releaser, address: number, bytes: number): void {
  watched.set(nextId, { releaser, address, bytes })
  addon().watch(owner, nextId++)
}

export const watchedCount = (): number => watched.size

function collector(): Collect {
  setFlagsFromString('--expose-gc')
  return runInNewContext('gc')
}

/** A minor sweep takes about a tenth of a millisecond; a major one grows with the JavaScript heap. */
export function sweep(kind: 'minor' | 'major'): void {
  collect ??= collector()
  if (kind === 'minor') collect({ type: 'minor' })
  else collect()
  const ids = addon().takeCollected(kind === 'minor' ? young : 0)
  for (const id of ids) {
    const block = watched.get(id)
    watched.delete(id)
    block?.releaser.release(block.address, block.bytes)
  }
  young = Math.max(kind === 'minor' ? young : 0, younger - ids.length)
  younger = watched.size
}
