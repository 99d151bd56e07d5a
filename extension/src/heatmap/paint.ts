import { inkOn, paletteOf } from '../../../kernel/display/view/colors.js'
import { formatElement } from '../../../kernel/display/view/format.js'
import { perAxis } from '../../../kernel/display/view/geometry.js'
import { printedValue, widthToPrint } from '../../../kernel/display/view/heatmapAxes.js'
import type { HeatmapPayload, Pair } from '../../../kernel/display/view/payload.js'
import { cellCounts } from '../../../kernel/display/view/protocol.js'
import type { Tile } from './tiles.js'
import { clamp, type Viewport } from './viewport.js'

const SMALLEST_PRINTED: Pair = [16, 16]
const pictures = new WeakMap<Tile, OffscreenCanvas>()

/** The tile at a pixel a cell. */
function pictureOf(tile: Tile, { scale }: HeatmapPayload): OffscreenCanvas {
  let picture = pictures.get(tile)
  if (!picture) {
    const [rows, columns] = cellCounts(tile)
    const colors = new Uint32Array(Uint8Array.from(paletteOf(scale).flat()).buffer)
    const pixels = Uint32Array.from(tile.levels, (level) => colors[level])
    picture = new OffscreenCanvas(columns, rows)
    picture.getContext('2d')?.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), columns, rows), 0, 0)
    pictures.set(tile, picture)
  }
  return picture
}

/** The tile's cells that are in view: the first, and the one after the last. */
function visibleCells(tile: Tile, view: Viewport): [Pair, Pair] {
  const edge = (place: Pair, round: (cells: number) => number): Pair =>
    perAxis((axis) => clamp(round((place[axis] - tile.start[axis]) / tile.block[axis]), 0, cellCounts(tile)[axis]))
  return [edge(view.start, Math.floor), edge(view.placeAt(view.size), Math.ceil)]
}

function printValues(context: CanvasRenderingContext2D, tile: Tile, view: Viewport, heatmap: HeatmapPayload): void {
  const { values } = tile
  if (!values || view.cellSize.some((size, axis) => size < SMALLEST_PRINTED[axis] || tile.block[axis] > 1)) return
  const [first, end] = visibleCells(tile, view)
  const palette = paletteOf(heatmap.scale)
  const labels: { value: number; ink: string; point: Pair }[] = []
  for (let row = first[0]; row < end[0]; row++) {
    for (let column = first[1]; column < end[1]; column++) {
      const offset = row * cellCounts(tile)[1] + column
      const point = view.pointOf([tile.start[0] + row + 0.5, tile.start[1] + column + 0.5])
      labels.push({
        value: values[offset],
        ink: inkOn(palette[tile.levels[offset]]),
        point,
      })
    }
  }
  const precise = labels.map(({ value }) => formatElement(value, heatmap.dtype, 4))
  const brief = labels.map(({ value }) => printedValue(value, heatmap.dtype))
  const texts = [precise, brief].find((candidates) => widthToPrint(candidates) <= view.cellSize[1])
  if (!texts) return
  context.font = `11px ${getComputedStyle(document.body).getPropertyValue('--jp-content-font-family') || 'sans-serif'}`
  context.textAlign = 'center'
  context.textBaseline = 'middle'
  for (const [index, { ink, point }] of labels.entries()) {
    context.fillStyle = ink
    context.fillText(texts[index], point[1], point[0] + 1, view.cellSize[1] - 2)
  }
}

/** Draws the tiles in order, so a finer one covers the overview wherever it reaches. */
export function paint(canvas: HTMLCanvasElement, tiles: Tile[], view: Viewport, heatmap: HeatmapPayload): void {
  const density = Math.max(1, window.devicePixelRatio)
  ;[canvas.height, canvas.width] = view.size.map((size) => Math.round(size * density))
  const context = canvas.getContext('2d') as CanvasRenderingContext2D
  context.scale(density, density)
  context.imageSmoothingEnabled = false
  for (const tile of tiles) {
    // Only the cells in view are drawn: at full zoom the whole overview would be millions of pixels across.
    const [first, end] = visibleCells(tile, view)
    const [from, to] = [first, end].map((cell) =>
      view.pointOf(perAxis((axis) => tile.start[axis] + cell[axis] * tile.block[axis])),
    )
    const source = [first[1], first[0], end[1] - first[1], end[0] - first[0]] as const
    context.drawImage(pictureOf(tile, heatmap), ...source, from[1], from[0], to[1] - from[1], to[0] - from[0])
    printValues(context, tile, view, heatmap)
  }
}
