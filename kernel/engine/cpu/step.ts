// What a CPU program is made of, as native/cpu/step.h reads it.
import type { Layout } from '../layout.js'
import type { Level } from '../work.js'

export interface Register {
  readonly index: number
  /** It holds one block of a single value. */
  readonly repeated: boolean
}

/** A share of a later tile of some tensor, which a step brings into the cache as it works. */
export interface Fetch {
  readonly slot: number
  readonly itemBytes: number
  /** From the tile in hand. */
  readonly offsetBytes: number
  /** Cache lines for each block of the step's own tile. */
  readonly lines: number
}

export interface Step {
  readonly loop: string
  readonly output: number
  readonly inputs: readonly Register[]
  readonly setting: number
  slot: number
  layout: Layout
  /**
   * Where it writes: over its last tile, in its place in a whole slab that a later pass reads again, or straight
   * into the tensor at `slot`.
   */
  home: 'tile' | 'slab' | 'result'
  arenaOffset: number
  fetch: Fetch
}

export interface Section {
  readonly level: Level
  readonly steps: Step[]
}

export const NO_FETCH: Fetch = { slot: 0, itemBytes: 0, offsetBytes: 0, lines: 0 }
