// How the CPU cuts a kernel into tiles and jobs. For a reduction it depends on the space alone, never on the number
// of threads or on what else is fused in, because it fixes the order of adding.
import { ceilDiv, clamp, product, roundUp } from '../arithmetic.js'
import { isContiguous, type Layout } from '../layout.js'
import { type Kernel, type Space, sizeOf } from '../work.js'

/** Elements in a tile: a handful of float32 tiles fit the L1 cache. */
export const TILE = 1024
/** As in native/cpu/step.h. */
export const LANES = 16

const ENOUGH_JOBS = 64
const LEAST_JOB_ELEMENTS = 65536
/** Each range of jobs makes its own tables, which fewer tiles would not repay. */
const LEAST_TABULATED_ELEMENTS = 128 * TILE
const TRANSPOSED_ROWS = 16
/** With fewer columns than this, the cache keeps each one's line from one row to the next anyway. */
const LEAST_TRANSPOSED_COLUMNS = 256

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

export type Cut = Space & Tiling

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

const isOneStretch = ({ rows, width, inner }: Cut): boolean => rows === 1 || width === inner

/** Whether each tile is one stretch of the tensor. */
export const isInOrder = (cut: Cut, layout: Layout): boolean => isContiguous(layout) && isOneStretch(cut)

/** After how many elements a layout repeats itself, if all tiles can share one table of it; otherwise 0. */
export function periodOf(cut: Cut, { dims, strides }: Layout): number {
  const period = product(dims, 1)
  const isWorthwhile = strides[0] === 0 && period <= TILE && sizeOf(cut) >= LEAST_TABULATED_ELEMENTS
  return isWorthwhile && isOneStretch(cut) ? period : 0
}

/** The space in which a layout's contiguous axis runs down the rows, if that axis is not its last. */
export function transposedSpace({ dims, strides }: Layout): Space | null {
  const axis = strides.indexOf(1)
  const space = { outer: product(dims, 0, axis), length: dims[axis], inner: product(dims, axis + 1) }
  const isScattered = Math.abs(strides.at(-1) ?? 0) >= TRANSPOSED_ROWS
  return isScattered && space.length >= TRANSPOSED_ROWS && space.inner >= LEAST_TRANSPOSED_COLUMNS ? space : null
}

/** Work with no reduction may go in any order, so a transposed input is read in tiles that use whole cache lines. */
export function cutOf({ space, values, reductions }: Kernel): Cut {
  const loads = reductions === 0 && space.outer === sizeOf(space) ? values.filter(({ kind }) => kind === 'load') : []
  const across = loads.map(({ layout }) => transposedSpace(layout)).find(Boolean)
  if (!across) return { ...space, ...tilingOf(space) }
  const rows = TRANSPOSED_ROWS
  return { ...across, streams: false, groups: 1, width: TILE / rows, rows, segment: across.length, fold: 1 }
}
