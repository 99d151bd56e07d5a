// Shares the fetching of later tiles among a pass's steps. Without it, memory idles while a tile is computed, and
// arithmetic idles while the next one arrives.
import { powerOfTwoAtLeast } from '../arithmetic.js'
import type { Step } from './step.js'
import { TILE } from './tiling.js'

/** A tensor that a pass reads or writes in order. */
export interface Stream {
  readonly slot: number
  readonly itemBytes: number
  /** In elements, from the tile in hand to the one that is wanted. */
  readonly ahead: number
}

export function shareFetching(streams: readonly Stream[], steps: readonly Step[]): void {
  const idle = [...steps]
  for (const [i, { slot, itemBytes, ahead }] of streams.entries()) {
    // A block has as many cache lines as an element has bytes.
    const lines = powerOfTwoAtLeast(itemBytes / Math.max(1, Math.floor(idle.length / (streams.length - i))))
    for (const [share, step] of idle.splice(0, itemBytes / lines).entries())
      step.fetch = { slot, itemBytes, lines, offsetBytes: ahead * itemBytes + share * lines * TILE }
  }
}
