// How a tensor of any rank is laid out as slices, cells and pixels.
import { product, unravel } from '../../engine/arithmetic.js'
import type { HeatmapPayload, Mosaic, Pair, Triple } from './payload.js'
import { TILE_SIDE } from './protocol.js'

const MAX_FACETS = 64
const FACET_GAP = 6
const MAX_SIZE: Pair = [400, 640]
const MAX_CELL = 40
const THIN_CELL = 24

export { product, unravel }

export function perAxis(valueFor: (axis: 0 | 1) => number): Pair {
  return [valueFor(0), valueFor(1)]
}

/** The last two axes are rows and columns; a vector is one row. */
export function asSlices(shape: readonly number[]): Triple {
  return [product(shape.slice(0, -2)), shape.at(-2) ?? 1, shape.at(-1) ?? 1]
}

export function countBlocks(sizes: Triple, block: Triple): Triple {
  return sizes.map((size, axis) => Math.ceil(size / block[axis])) as Triple
}

/** The smallest blocks that bring the whole tensor, with no slice left out, within one tile's worth of cells. */
export function overviewBlock([slices, rows, columns]: Triple): Triple {
  const slicesPerFacet = Math.ceil(slices / MAX_FACETS)
  const side = Math.floor(TILE_SIDE / Math.sqrt(Math.ceil(slices / slicesPerFacet)))
  return [slicesPerFacet, Math.ceil(rows / side), Math.ceil(columns / side)]
}

/** The size of one slice on the page. Cells are square unless that would leave a sliver. */
export function sliceSize(extent: Pair): Pair {
  const cell = Math.min(MAX_CELL, MAX_SIZE[0] / extent[0], MAX_SIZE[1] / extent[1])
  return perAxis((axis) => Math.round(Math.max(extent[axis] * cell, Math.min(extent[axis] * THIN_CELL, TILE_SIDE))))
}

export function planMosaic(sizes: Triple, block: Triple): Mosaic {
  const [facets, ...cells] = countBlocks(sizes, block)
  const size = sliceSize([sizes[1], sizes[2]])
  if (sizes[0] === 1) {
    const fit = perAxis((axis) => Math.floor(size[axis] / cells[axis]))
    // Doubled pixels nearly double a noisy PNG, so a fine picture is left for the page to stretch.
    return { across: 1, gap: 0, magnify: perAxis((axis) => (fit[axis] < 3 ? 1 : fit[axis])) }
  }
  const across = facets <= 4 ? facets : facets <= 16 ? 4 : 8
  const shrink = Math.min(1, MAX_SIZE[1] / across / size[1], 560 / Math.ceil(facets / across) / size[0])
  const magnify = perAxis((axis) => Math.max(1, Math.floor((size[axis] * shrink) / cells[axis])))
  return { across, gap: FACET_GAP, magnify }
}

export interface MosaicLayout {
  facets: number
  /** Cells in a facet. */
  cells: Pair
  /** Pixels in a facet. */
  facetSize: Pair
  size: Pair
  /** The top left pixel of a facet. */
  corner(facet: number): Pair
}

export function mosaicLayout({
  shape,
  block,
  mosaic,
}: Pick<HeatmapPayload, 'shape' | 'block' | 'mosaic'>): MosaicLayout {
  const [facets, ...cells] = countBlocks(asSlices(shape), block)
  const facetSize = perAxis((axis) => cells[axis] * mosaic.magnify[axis])
  const grid = [Math.ceil(facets / mosaic.across), mosaic.across]
  return {
    facets,
    cells,
    facetSize,
    size: perAxis((axis) => grid[axis] * (facetSize[axis] + mosaic.gap) - mosaic.gap),
    corner: (facet) => perAxis((axis) => unravel(facet, grid)[axis] * (facetSize[axis] + mosaic.gap)),
  }
}
