// How the CPU cuts a kernel into tiles and jobs. It depends on the space alone, never on the number of threads or
// on what else is fused in, because it fixes the order in which a reduction adds.
import { ceilDiv, clamp, roundUp } from '../arithmetic.js'
import type { Space } from '../work.js'

/** Elements in a tile: a handful of float32 tiles fit the L1 cache. */
export const TILE = 1024
/** As in native/cpu/step.h. */
export const LANES = 16

const ENOUGH_JOBS = 64
const LEAST_JOB_ELEMENTS = 65536

/** A job is `groups` slabs, `width` of their columns and one `segment` of their length, `rows` at a time. */
export interface Tiling {
  /** True if a slab needs more than one tile. */
  readonly streams: boolean
  readonly groups: number
  readonly width: number
  readonly rows: number
  readonly segment: number
  /** How many rows lie side by side to fill the vector lanes. */
  readonly fold: number
}

export function tilingOf({ outer, length, inner }: Space): Tiling {
  const fitting = Math.floor(TILE / (length * inner))
  if (fitting > 0 && (inner === 1 || fitting * inner >= LANES)) {
    const groups = fitting > LANES ? fitting - (fitting % LANES) : fitting
    return { streams: false, groups, width: inner, rows: length, segment: length, fold: 1 }
  }
  const width = Math.min(inner, TILE)
  const fold = inner * LANES < TILE ? LANES / Math.min(LANES, inner & -inner) : 1
  const rows = Math.floor(TILE / (width * fold)) * fold
  const strips = outer * ceilDiv(inner, width)
  const parts = clamp(Math.floor((length * width) / LEAST_JOB_ELEMENTS), 1, Math.floor(ENOUGH_JOBS / strips))
  return { streams: true, groups: 1, width, rows, segment: roundUp(ceilDiv(length, parts), rows), fold }
}
