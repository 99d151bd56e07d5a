import { shortest } from '../tensor/decimals.js'
import { eval as evaluate, type Tensor } from '../tensor/index.js'
import type { Bundle } from './host.js'
import { checkOptions, type Labels, LIST, RANGE, SCALE, type TensorLike, TITLES, toLabels, toTensor } from './input.js'
import { show, toBundle } from './output.js'
import { encodePng } from './png.js'
import { pool } from './pooling.js'
import { chooseShading, extentWithin, mostExtreme, type Shading } from './shading.js'
import { holdForZoom, offer } from './sources.js'
import { type Floats, finitePartGiven, measurable } from './statistics.js'
import { summaryBundle } from './summary.js'
import { levelsOf, paletteOf } from './view/colors.js'
import { asSlices, mosaicLayout, overviewBlock, planMosaic, product, unravel } from './view/geometry.js'
import { heatmapMarkup } from './view/heatmap.js'
import { sliceFrame } from './view/heatmapAxes.js'
import { heatmapText } from './view/heatmapText.js'
import { type HeatmapPayload, toFigure } from './view/payload.js'
import { cellCounts, TILE_SIDE, type TileWindow } from './view/protocol.js'

/** Up to this many elements are saved in the notebook, so that they can be read exactly with no kernel. */
const MAX_SAVED_VALUES = 1024

export interface HeatmapOptions {
  title?: string
  /** What the columns are. */
  xLabel?: string
  /** What the rows are. */
  yLabel?: string
  /** A name for each row, such as the class names of a confusion matrix. */
  rowLabels?: Labels
  /** A name for each column. */
  columnLabels?: Labels
  /** `'log'` spreads the colours over orders of magnitude, on both sides of zero for signed data. */
  scale?: 'linear' | 'log'
  /** The values at the ends of the colour bar. By default, the data's range without its outliers. */
  range?: [low: number, high: number]
}

const RULES = { ...TITLES, rowLabels: LIST, columnLabels: LIST, scale: SCALE, range: RANGE }

/**
 * Shows a tensor of any size as a picture. The last two axes are rows and columns, and other axes become facets.
 * Where a cell stands for many elements it shows the most extreme, so a lone NaN, infinity or spike is never lost.
 * In JupyterLab, hover for values and zoom in to single elements.
 *
 * @example heatmap(confusion, { rowLabels: classes, columnLabels: classes, yLabel: 'true', xLabel: 'predicted' })
 */
export function heatmap(values: TensorLike, options: HeatmapOptions = {}): void {
  checkOptions('heatmap', options, RULES)
  show(heatmapBundle(toTensor('heatmap', values), options))
}

export function heatmapBundle(x: Tensor, options: HeatmapOptions): Bundle {
  if (x.size === 0) return summaryBundle(x)
  const sizes = asSlices(x.shape)
  const rowLabels = toLabels('heatmap: rowLabels', options.rowLabels, sizes[1], 'rows')
  const columnLabels = toLabels('heatmap: columnLabels', options.columnLabels, sizes[2], 'columns')
  evaluate(x)
  const floats = measurable(x)
  const block = overviewBlock(sizes)
  const extremes = pool(floats.reshape(sizes), block)
  const min = extremes.lows.includes(NaN) ? NaN : extentWithin(extremes.lows)[0]
  const { nonFinite, extent } = finitePartGiven(floats, min, extentWithin(extremes.highs)[1])
  const shading = chooseShading(extremes, options.scale, options.range)
  const shown = mostExtreme(extremes, shading)
  const isSaved = x.size <= MAX_SAVED_VALUES && product(block) === 1

  const { title, xLabel, yLabel } = options
  const payload: HeatmapPayload = {
    kind: 'heatmap',
    ...{ title, xLabel, yLabel, rowLabels, columnLabels },
    shape: [...x.shape],
    dtype: x.dtype,
    scale: shading.scale,
    extent,
    nonFinite,
    block,
    mosaic: planMosaic(sizes, block),
    values: isSaved ? Array.from(shown, (value) => toFigure(shortest(value, x.dtype))) : undefined,
  }
  const levels = levelsOf(shown, shading.scale)
  const png = mosaicPng(payload, levels)
  const size = sizes[0] > 1 ? mosaicLayout(payload).size : sliceFrame(payload).size
  const forms = {
    markup: heatmapMarkup(payload, { levels, png }),
    text: heatmapText(payload, levels),
    picture: { png, size },
  }
  return toBundle(payload, forms, { device: x.device, source: isSaved ? undefined : offerTiles(x, shading) })
}

function mosaicPng(payload: HeatmapPayload, levels: Uint8Array): string {
  const { facets, cells, facetSize, size, corner } = mosaicLayout(payload)
  const [tall, wide] = payload.mosaic.magnify
  const pixels = new Uint8Array(size[0] * size[1])
  for (let facet = 0; facet < facets; facet++) {
    const [top, left] = corner(facet)
    for (let row = 0; row < cells[0]; row++) {
      const [from, to] = [(facet * cells[0] + row) * cells[1], (top + row * tall) * size[1] + left]
      for (let pixel = 0; pixel < facetSize[1]; pixel++) pixels[to + pixel] = levels[from + Math.floor(pixel / wide)]
      for (let copy = 1; copy < tall; copy++) pixels.copyWithin(to + copy * size[1], to, to + facetSize[1])
    }
  }
  return encodePng(pixels, size, paletteOf(payload.scale))
}

function offerTiles(x: Tensor, shading: Shading): string | undefined {
  return offer(() => tileSource(holdForZoom(x), shading))
}

/** Kept apart from `offerTiles` so that the closure cannot capture the tensor. */
function tileSource(recall: () => Tensor, shading: Shading): { tile(window: TileWindow): Floats } {
  return { tile: (window) => readTile(recall(), window, shading) }
}

function readTile(x: Tensor, window: TileWindow, shading: Shading): Floats {
  const { slice, start, stop, block } = window
  const [slices, ...extent] = asSlices(x.shape)
  const fits = (axis: number): boolean =>
    start[axis] >= 0 && start[axis] < stop[axis] && stop[axis] <= extent[axis] && block[axis] >= 1
  const isValid =
    [slice, ...start, ...stop, ...block].every(Number.isInteger) &&
    slice >= 0 &&
    slice < slices &&
    [0, 1].every(fits) &&
    cellCounts(window).every((count) => count <= TILE_SIDE + 1)
  if (!isValid) throw new RangeError(`No such tile: ${JSON.stringify(window)}`)
  const matrix = x.shape.length < 2 ? x.detach().reshape(extent) : x.detach()
  const part = matrix.slice(...unravel(slice, x.shape.slice(0, -2)), [start[0], stop[0]], [start[1], stop[1]])
  return mostExtreme(pool(measurable(part).unsqueeze(0), [1, ...block]), shading)
}
