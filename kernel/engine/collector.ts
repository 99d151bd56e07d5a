// Finds the tensors that the program can no longer reach, without waiting for the event loop.
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { addon } from './native.js'

type Collect = (options?: { type: 'minor' }) => void

export interface Releaser {
  release(address: number, bytes: number): void
}

/** By id. A slot is vacant from the sweep that frees its block until its id is used again. */
const blocks: Array<{ releaser: Releaser; address: number; bytes: number }> = []
const vacant: number[] = []
let collect: Collect | undefined
// An owner that has outlived two minor collections is out of their reach, so they need not poll it.
let young = 0
let younger = 0

/**
 * Sweeps come while a graph is being run, so V8 sees graphs survive and would start making them in its old space.
 * Then only major collections could free tensors.
 */
const keepNewObjectsYoung = (): void => setFlagsFromString('--no-allocation-site-pretenuring')

/** Releases the block once `owner` has been collected and a sweep has noticed. */
export function releaseAfter(owner: object, releaser: Releaser, address: number, bytes: number): void {
  if (blocks.length === 0) keepNewObjectsYoung()
  const id = vacant.pop() ?? blocks.push({ releaser, address, bytes }) - 1
  const block = blocks[id]
  block.releaser = releaser
  block.address = address
  block.bytes = bytes
  addon().watch(owner, id)
}

export const watchedCount = (): number => blocks.length - vacant.length

function collector(): Collect {
  setFlagsFromString('--expose-gc')
  return runInNewContext('gc')
}

/** So little survives that waking V8's helper threads would take longer than the collection. */
function collectYoung(collect: Collect): void {
  setFlagsFromString('--no-parallel-scavenge')
  collect({ type: 'minor' })
  setFlagsFromString('--parallel-scavenge')
}

/** A minor sweep takes about a tenth of a millisecond; a major one grows with the JavaScript heap. */
export function sweep(kind: 'minor' | 'major'): void {
  collect ??= collector()
  if (kind === 'minor') collectYoung(collect)
  else collect()
  const ids = addon().takeCollected(kind === 'minor' ? young : 0)
  for (const id of ids) {
    const { releaser, address, bytes } = blocks[id]
    releaser.release(address, bytes)
    vacant.push(id)
  }
  young = Math.max(kind === 'minor' ? young : 0, younger - ids.length)
  younger = watchedCount()
}
