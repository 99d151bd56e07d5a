// Compares the displays whose numbers are saved as pixels.
import { Level, positionOfLevel, positionScale } from '../display/view/colors.js'
import { formatList, formatNumber } from '../display/view/format.js'
import { mosaicLayout, product, unravel } from '../display/view/geometry.js'
import { library } from '../display/view/libraries.js'
import type { HeatmapPayload, ImagesPayload } from '../display/view/payload.js'
import { compareJson, type Difference, isClose, MOST_DIFFERENCES, type Tolerance } from './numbers.js'

export interface SavedHeatmap {
  payload: HeatmapPayload
  png: string
}

const NON_FINITE = new Map<number, number>([
  [Level.nan, Number.NaN],
  [Level.negativeInfinity, -Infinity],
  [Level.positiveInfinity, Infinity],
])

const decoded = (png: string) => library('fast-png').decode(Buffer.from(png, 'base64'))

/** The value that each colour level stands for, and how far the next level's is from it. */
function levelValues({ scale }: HeatmapPayload): { value: number; step: number }[] {
  const position = positionScale(scale)
  const valueAt = (level: number): number => position.invert(positionOfLevel(level))
  return Array.from({ length: 256 }, (_, level) => {
    const onRamp = level === Level.over ? 254 : Math.max(level, Level.first)
    return { value: NON_FINITE.get(level) ?? valueAt(level), step: Math.abs(valueAt(onRamp + 1) - valueAt(onRamp)) }
  })
}

/** The index of the first element that a cell of the overview stands for. */
function elementAt({ shape, block }: HeatmapPayload, facet: number, row: number, column: number): string {
  const index = [...unravel(facet * block[0], shape.slice(0, -2)), row * block[1], column * block[2]]
  return `${product(block) > 1 ? 'block' : 'element'} ${formatList(index.slice(-shape.length))}`
}

function compareOverviews(saved: SavedHeatmap, got: SavedHeatmap, tolerance: Tolerance): Difference[] {
  const { facets, cells, size, corner } = mosaicLayout(saved.payload)
  const [tall, wide] = saved.payload.mosaic.magnify
  const sides = [saved, got].map(({ payload, png }) => ({ pixels: decoded(png).data, levels: levelValues(payload) }))
  const differences: Difference[] = []
  for (let cell = 0; cell < facets * product(cells) && differences.length <= MOST_DIFFERENCES; cell++) {
    const [facet, row, column] = unravel(cell, [facets, ...cells])
    const [top, left] = corner(facet)
    const pixel = (top + row * tall) * size[1] + left + column * wide
    const [a, b] = sides.map(({ pixels, levels }) => levels[pixels[pixel]])
    // A value on the border between two colours may get either.
    if (isClose(a.value, b.value, tolerance, 1.001 * Math.max(a.step, b.step))) continue
    const [before, after] = [a, b].map(({ value }) => `about ${formatNumber(value)}`)
    differences.push({ where: `heatmap ${elementAt(saved.payload, facet, row, column)}`, saved: before, got: after })
  }
  return differences
}

export function compareHeatmaps(saved: SavedHeatmap, got: SavedHeatmap, tolerance: Tolerance): Difference[] {
  const [before, after] = [saved, got].map(({ payload: { values, scale, extent, nonFinite, ...frame } }) => ({
    frame,
    values,
    totals: { extent, nonFinite },
  }))
  const inFrame = compareJson('heatmap', before.frame, after.frame, tolerance)
  if (inFrame.length > 0) return inFrame
  const place = (index: number): string => `heatmap element ${formatList(unravel(index, before.frame.shape))}`
  return [
    ...(before.values?.flatMap((value, index) => compareJson(place(index), value, after.values?.[index], tolerance)) ??
      compareOverviews(saved, got, tolerance)),
    ...compareJson('heatmap', before.totals, after.totals, tolerance),
  ]
}

export function compareImages(saved: ImagesPayload, got: ImagesPayload, tolerance: Tolerance): Difference[] {
  const [before, after] = [saved, got].map(({ images, ...frame }) => ({ ...frame, labels: images.map((i) => i.label) }))
  const inFrame = compareJson('images', before, after, tolerance)
  if (inFrame.length > 0) return inFrame
  return saved.images.flatMap(({ png }, index) => {
    const [a, b] = [png, got.images[index].png].map(decoded)
    const isNear = (value: number, at: number): boolean =>
      isClose(value / 255, b.data[at] / 255, tolerance, 1.001 / 255)
    const at = a.data.findIndex((value, place) => !isNear(value, place))
    if (at < 0) return []
    const where = `image ${index}, pixel ${formatList(unravel(at, [a.height, a.width, a.channels]).slice(0, 2))}`
    return [{ where, saved: String(a.data[at]), got: String(b.data[at]) }]
  })
}
