// The messages between the extension and the kernel.
import type { Pair } from './payload.js'

export const COMM_TARGET = 'warpbook.display'

/** The most cells on a side of an overview or a tile. No picture is drawn smaller, so each cell gets a pixel. */
export const TILE_SIDE = 256

/** A window of one slice, from `start` up to `stop`, in cells of `block` elements. */
export interface TileWindow {
  slice: number
  start: Pair
  stop: Pair
  block: Pair
}

/** Answered with `{ bits, tile }`: 32- or 64-bit floats, a cell each. */
export interface TileRequest {
  type: 'tile'
  source?: string
  window: TileWindow
}

/** Answered with `{ bundle }`: the heatmap of one row of a gradient table. */
export interface RowRequest {
  type: 'row'
  source?: string
  row: number
  part: 'gradient' | 'weights'
}

export type Request = TileRequest | RowRequest

/** A reply carries its request's `id`, and `error` in place of an answer when there is none. */
export interface Reply {
  id: number
  error?: string
  bits?: 32 | 64
  /** In base64, because Jupyter Server drops its link to a Kernel Gateway at the first binary message. */
  tile?: string
  bundle?: { data: Record<string, unknown>; metadata: Record<string, unknown> }
}

export function cellCounts({ start, stop, block }: TileWindow): Pair {
  return [Math.ceil((stop[0] - start[0]) / block[0]), Math.ceil((stop[1] - start[1]) / block[1])]
}
