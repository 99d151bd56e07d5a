// The cells that a heatmap can draw: those saved in the output, and finer ones from the kernel.
import { decode } from 'fast-png'
import { Level, levelsOf, positionOfLevel, positionScale } from '../../../kernel/display/view/colors.js'
import { digitsToTell, formatExact, formatList, formatNumber } from '../../../kernel/display/view/format.js'
import { asSlices, mosaicLayout, perAxis, product, unravel } from '../../../kernel/display/view/geometry.js'
import { sliceName } from '../../../kernel/display/view/heatmap.js'
import type { HeatmapPayload, Pair } from '../../../kernel/display/view/payload.js'
import { cellCounts, type TileWindow } from '../../../kernel/display/view/protocol.js'
import type { Answer } from '../kernelLink.js'

export interface Tile extends TileWindow {
  /** How many slices, from `slice` on, each cell stands for. */
  depth: number
  levels: Uint8Array
  /** Without these, only each cell's colour is known. */
  values?: ArrayLike<number>
}

export type AskForTile = (window: TileWindow) => Promise<Answer>

/** Reads the colour levels back from the PNG, facet by facet. */
export function decodeOverview(heatmap: HeatmapPayload, png: string): Uint8Array {
  const { facets, cells, size, corner } = mosaicLayout(heatmap)
  const { data, width, height, palette } = decode(Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0)))
  if (!palette || height !== size[0] || width !== size[1]) throw new Error('its picture does not match its shape.')
  const [tall, wide] = heatmap.mosaic.magnify
  const levels = new Uint8Array(facets * product(cells))
  for (let facet = 0, cell = 0; facet < facets; facet++) {
    const [top, left] = corner(facet)
    for (let row = 0; row < cells[0]; row++) {
      for (let column = 0; column < cells[1]; column++)
        levels[cell++] = data[(top + row * tall) * width + left + column * wide]
    }
  }
  return levels
}

/** The facet of the overview that has the slice in it. */
export function savedTile(heatmap: HeatmapPayload, levels: Uint8Array, slice: number): Tile {
  const [slices, ...stop] = asSlices(heatmap.shape)
  const [depth, ...block] = heatmap.block
  const facet = Math.floor(slice / depth)
  const cells = product(mosaicLayout(heatmap).cells)
  return {
    slice: facet * depth,
    depth: Math.min(depth, slices - facet * depth),
    start: [0, 0],
    stop,
    block,
    levels: levels.subarray(facet * cells, (facet + 1) * cells),
    values: heatmap.values?.slice(facet * cells, (facet + 1) * cells).map(Number),
  }
}

export async function fetchTile(heatmap: HeatmapPayload, window: TileWindow, ask: AskForTile): Promise<Tile> {
  const { bits, buffer = new ArrayBuffer(0) } = await ask(window)
  const values = bits === 64 ? new Float64Array(buffer) : new Float32Array(buffer)
  return { ...window, depth: 1, values, levels: levelsOf(values, heatmap.scale) }
}

/** Whether fetching `window` would show nothing that the tile does not. */
export function satisfies(tile: Tile, window: TileWindow): boolean {
  const covers = (axis: number): boolean =>
    tile.start[axis] <= window.start[axis] &&
    tile.stop[axis] >= window.stop[axis] &&
    tile.block[axis] <= window.block[axis]
  const isPreciseEnough = tile.values !== undefined || product(window.block) > 1
  return tile.slice === window.slice && tile.depth === 1 && isPreciseEnough && [0, 1].every(covers)
}

export function contains({ start, stop }: Tile, element: Pair): boolean {
  return element.every((index, axis) => index >= start[axis] && index < stop[axis])
}

/** The elements that the cell around `element` stands for, and that cell's position in the tile. */
export function cellAround(tile: Tile, element: Pair): { from: Pair; to: Pair; offset: number } {
  const cell = perAxis((axis) => Math.floor((element[axis] - tile.start[axis]) / tile.block[axis]))
  const from = perAxis((axis) => tile.start[axis] + cell[axis] * tile.block[axis])
  const to = perAxis((axis) => Math.min(from[axis] + tile.block[axis], tile.stop[axis]))
  return { from, to, offset: cell[0] * cellCounts(tile)[1] + cell[1] }
}

function valueOfColor({ scale }: HeatmapPayload, level: number): string {
  const digits = digitsToTell(scale.low, scale.high)
  const known: Record<number, string> = {
    [Level.nan]: '= NaN',
    [Level.negativeInfinity]: '= -inf',
    [Level.positiveInfinity]: '= inf',
    [Level.under]: `< ${formatNumber(scale.low, digits)}`,
    [Level.over]: `> ${formatNumber(scale.high, digits)}`,
  }
  return known[level] ?? `≈ ${formatNumber(positionScale(scale).invert(positionOfLevel(level)), digits)}`
}

/** Such as `[3, 7] = 0.25`, or `most extreme of [0:16, 32:48] ≈ 4.1`. */
export function describeCell(heatmap: HeatmapPayload, tile: Tile, element: Pair): string {
  const { shape, rowLabels, columnLabels, dtype } = heatmap
  const { from, to, offset } = cellAround(tile, element)
  const within = from
    .map((first, axis) => (to[axis] - first > 1 ? `${first}:${to[axis]}` : first))
    .slice(Math.max(0, 2 - shape.length))
  const where =
    tile.depth > 1
      ? `${formatList(within)} in slices ${sliceName(heatmap, tile.slice)} to ${sliceName(heatmap, tile.slice + tile.depth - 1)}`
      : formatList([...unravel(tile.slice, shape.slice(0, -2)), ...within])
  const value = tile.values
    ? `= ${formatExact(tile.values[offset], dtype)}`
    : valueOfColor(heatmap, tile.levels[offset])
  if (tile.depth > 1 || within.some((index) => typeof index === 'string')) return `most extreme of ${where} ${value}`
  const names = [rowLabels?.[from[0]], columnLabels?.[from[1]]].filter((name) => name !== undefined)
  return `${where} ${value}${names.length > 0 ? `  (${names.join(', ')})` : ''}`
}
