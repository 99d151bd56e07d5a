import { colorBar } from './colorBar.js'
import { inkOn, Level, NON_FINITE_COLORS, paletteOf, toHex } from './colors.js'
import { counted, describeNonFinite, digitsToTell, formatElement, formatList, formatType } from './format.js'
import { type Axes, frameMarkup, labelWidth, outline } from './frame.js'
import { asSlices, mosaicLayout, perAxis, product, unravel } from './geometry.js'
import { printedValues, sliceAxes, sliceFrame } from './heatmapAxes.js'
import { card, div, element, fact, heading, type Markup, MUTED, note, picture, px, span, swatch } from './markup.js'
import type { HeatmapPayload, Pair } from './payload.js'

const MAX_RINGS = 12
const RING_RADIUS = 7

/** The overview in both its forms: the colour level of each cell, facet by facet, and the PNG of them in base64. */
export interface Overview {
  levels: Uint8Array
  png: string
}

export function extentFacts({ extent, dtype }: HeatmapPayload): [string, string][] {
  if (!extent) return []
  const [min, max] = extent.map((value) => formatElement(value, dtype, digitsToTell(...extent)))
  return [
    ['min', min],
    ['max', max],
  ]
}

export function heatmapHeading(heatmap: HeatmapPayload): Markup {
  return heading(
    heatmap.title,
    span(MUTED, formatType(heatmap.dtype, heatmap.shape)),
    ...extentFacts(heatmap).map(fact),
    heatmap.scale.type !== 'linear' && span(MUTED, 'log scale'),
    ...describeNonFinite(heatmap.nonFinite).map(({ kind, text }) => swatch(NON_FINITE_COLORS[kind], text)),
  )
}

export function describeBlock(block: readonly number[]): string | undefined {
  if (product(block) === 1) return undefined
  return `Each cell shows the most extreme of ${block.filter((size) => size > 1).join(' × ')} values.`
}

/** Rings around the cells that are non-finite or off the scale, for each kind that is rare enough to be missed. */
export function rings(
  heatmap: HeatmapPayload,
  levels: Uint8Array,
  centerOf: (cell: number) => Pair | undefined,
): Markup[] {
  const palette = paletteOf(heatmap.scale)
  return [Level.nan, Level.negativeInfinity, Level.positiveInfinity, Level.under, Level.over].flatMap((level) => {
    const cells: number[] = []
    for (let cell = levels.indexOf(level); cell >= 0; cell = levels.indexOf(level, cell + 1)) {
      if (cells.push(cell) > MAX_RINGS) return []
    }
    return cells.flatMap((cell) => {
      const center = centerOf(cell)
      if (!center) return []
      const [top, left] = center.map((place) => px(place - RING_RADIUS))
      const box = `position:absolute;box-sizing:border-box;top:${top};left:${left};width:${2 * RING_RADIUS}px;height:${2 * RING_RADIUS}px`
      const edge = `border:2px solid ${toHex(palette[level])};border-radius:50%;box-shadow:0 0 0 2px ${inkOn(palette[level])}`
      return element('div', { class: 'warpbook-ring', style: `${box};${edge}` })
    })
  })
}

/** Whether cells of this size in pixels are small enough for a lone one to need a ring. */
export function needsRings(cellSize: Pair): boolean {
  return Math.min(...cellSize) < RING_RADIUS
}

export function sliceName({ shape }: HeatmapPayload, slice: number): string {
  return formatList(unravel(slice, shape.slice(0, -2)))
}

/** All slices side by side. Each row of facets is labelled with the index of its first. */
export function facetsMarkup(heatmap: HeatmapPayload, { levels, png }: Overview): Markup {
  const { facets, cells, facetSize, size, corner } = mosaicLayout(heatmap)
  const { across, magnify } = heatmap.mosaic
  const firsts = Array.from({ length: Math.ceil(facets / across) }, (_, row) => row * across)
  const name = (facet: number): string => sliceName(heatmap, facet * heatmap.block[0])
  const lastRow = Array.from({ length: facets - firsts[firsts.length - 1] }, (_, column) => column)
  const axes: Axes =
    firsts.length > 1
      ? { x: [], y: firsts.map((facet) => ({ at: corner(facet)[0] + facetSize[0] / 2, text: name(facet) })) }
      : { x: lastRow.map((facet) => ({ at: corner(facet)[1] + facetSize[1] / 2, text: name(facet) })), y: [] }
  const centerOf = (cell: number): Pair => {
    const [facet, ...place] = unravel(cell, [facets, ...cells])
    return perAxis((axis) => corner(facet)[axis] + (place[axis] + 0.5) * magnify[axis])
  }
  const margins: [number, number] = [labelWidth(axes.y.map(({ text }) => text)), axes.x.length > 0 ? 20 : 8]
  return frameMarkup(
    { size, margins, xLabel: heatmap.xLabel, yLabel: heatmap.yLabel },
    axes,
    [
      picture(png, size, heatmap.title ?? 'Heatmap', true),
      ...(needsRings(magnify) ? rings(heatmap, levels, centerOf) : []),
    ],
    colorBar(heatmap, size[0]),
  )
}

export function describeFacets({ shape, block }: HeatmapPayload): string {
  const order = `${counted(asSlices(shape)[0], 'slice')}, ${block[0] > 1 ? `${block[0]} to a facet, ` : ''}from left to right.`
  return [order, describeBlock(block)].filter(Boolean).join(' ')
}

function printedGrid(heatmap: HeatmapPayload, texts: string[], levels: Uint8Array, [height]: Pair): Markup {
  const [, rows, columns] = asSlices(heatmap.shape)
  const palette = paletteOf(heatmap.scale)
  const cells = texts.map((text, cell) => {
    const color = palette[levels[cell]]
    return div(`background-color:${toHex(color)};color:${inkOn(color)}`, text)
  })
  const grid = `display:grid;grid-template-columns:${'1fr '.repeat(columns).trim()};text-align:center;font-size:11px`
  return div(`${grid};line-height:${px(height / rows)}`, ...cells)
}

function sliceMarkup(heatmap: HeatmapPayload, { levels, png }: Overview): Markup {
  const frame = sliceFrame(heatmap)
  const [, ...extent] = asSlices(heatmap.shape)
  const { cells } = mosaicLayout(heatmap)
  const cellSize = perAxis((axis) => frame.size[axis] / cells[axis])
  const centerOf = (cell: number): Pair => perAxis((axis) => (unravel(cell, cells)[axis] + 0.5) * cellSize[axis])
  const texts = printedValues(heatmap)
  const area = [
    texts
      ? printedGrid(heatmap, texts, levels, frame.size)
      : picture(png, frame.size, heatmap.title ?? 'Heatmap', true),
    outline(),
    ...(needsRings(cellSize) ? rings(heatmap, levels, centerOf) : []),
  ]
  return frameMarkup(frame, sliceAxes(heatmap, frame.size, [0, 0], extent), area, colorBar(heatmap, frame.size[0]))
}

export function heatmapMarkup(heatmap: HeatmapPayload, overview: Overview): Markup {
  const isFaceted = asSlices(heatmap.shape)[0] > 1
  const caption = isFaceted ? describeFacets(heatmap) : describeBlock(heatmap.block)
  return card(
    heatmapHeading(heatmap),
    (isFaceted ? facetsMarkup : sliceMarkup)(heatmap, overview),
    caption && note(caption),
  )
}
