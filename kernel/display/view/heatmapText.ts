import { isDiverging, Level, positionOfLevel } from './colors.js'
import { describeNonFinite, formatNested, formatNumber, formatType, textLine } from './format.js'
import { asSlices, mosaicLayout, perAxis } from './geometry.js'
import { extentFacts } from './heatmap.js'
import { printedValues } from './heatmapAxes.js'
import { library } from './libraries.js'
import type { HeatmapPayload, Pair } from './payload.js'

const MAX_SIZE: Pair = [16, 64]
/** Beyond this many, values off the scale are ordinary, and get the shade of its end instead of a mark. */
const MAX_MARKED_OUTLIERS = 64
const SEQUENTIAL_SHADES = '·░▒▓█'
const DIVERGING_SHADES = '=-·+#'
/** Cells that must not be lost, the least urgent first. */
const MARKS: [level: number, mark: string, meaning: string][] = [
  [Level.under, 'v', 'below'],
  [Level.over, '^', 'above'],
  [Level.negativeInfinity, 'i', '-inf'],
  [Level.positiveInfinity, 'I', '+inf'],
  [Level.nan, 'N', 'NaN'],
]

function labelledGrid({ shape, rowLabels, columnLabels }: HeatmapPayload, texts: string[]): string {
  if (shape.length > 2 || (!rowLabels && !columnLabels)) return formatNested(texts, shape)
  const [, rows, columns] = asSlices(shape)
  const lines = Array.from({ length: rows }, (_, row) => [
    rowLabels?.[row] ?? '',
    ...texts.slice(row * columns, (row + 1) * columns),
  ])
  if (columnLabels) lines.unshift(['', ...columnLabels])
  const widths = lines[0].map((_, column) => Math.max(...lines.map((line) => line[column].length)))
  return lines.map((line) => line.map((text, column) => text.padStart(widths[column])).join('  ')).join('\n')
}

/** The overview in characters, laid out as the picture is. Each is its cells' mean shade, or their most urgent mark. */
function shadedGrid(heatmap: HeatmapPayload, levels: Uint8Array): string {
  const { facets, cells } = mosaicLayout(heatmap)
  const grid = [Math.ceil(facets / heatmap.mosaic.across), heatmap.mosaic.across]
  const block = perAxis((axis) => Math.ceil(cells[axis] / Math.floor(MAX_SIZE[axis] / grid[axis])))
  const shades = isDiverging(heatmap.scale) ? DIVERGING_SHADES : SEQUENTIAL_SHADES
  const counts = new Uint32Array(256)
  for (let cell = 0; cell < levels.length; cell++) counts[levels[cell]]++
  const marks = MARKS.filter(
    ([level]) => counts[level] > 0 && (level < Level.under || counts[level] <= MAX_MARKED_OUTLIERS),
  )
  const urgencies = Int8Array.from(counts, (_, level) => marks.findIndex(([marked]) => marked === level))

  const character = (facet: number, top: number, left: number): string => {
    let [urgency, total, count] = [-1, 0, 0]
    for (let row = top; row < Math.min(top + block[0], cells[0]); row++) {
      for (let column = left; column < Math.min(left + block[1], cells[1]); column++, count++) {
        const level = levels[(facet * cells[0] + row) * cells[1] + column]
        total += positionOfLevel(level)
        urgency = Math.max(urgency, urgencies[level])
      }
    }
    return urgency >= 0 ? marks[urgency][1] : shades[Math.round((total / count) * (shades.length - 1))]
  }
  const { range } = library('d3-array')
  const facetLine = (facet: number, top: number): string =>
    range(0, cells[1], block[1])
      .map((left) => character(facet, top, left))
      .join('')
  const bands = range(0, facets, grid[1]).map((first) => {
    const inBand = range(first, Math.min(first + grid[1], facets))
    return range(0, cells[0], block[0])
      .map((top) => inBand.map((facet) => facetLine(facet, top)).join(' '))
      .join('\n')
  })
  const key = textLine(
    heatmap.extent && `${formatNumber(heatmap.scale.low)} ${shades} ${formatNumber(heatmap.scale.high)}`,
    ...marks.map(([, mark, meaning]) => `${mark} ${meaning}`),
  )
  return `${bands.join('\n\n')}\n${key}`
}

export function heatmapText(heatmap: HeatmapPayload, levels: Uint8Array): string {
  const line = textLine(
    heatmap.title,
    formatType(heatmap.dtype, heatmap.shape),
    ...extentFacts(heatmap).map((pair) => pair.join(' ')),
    ...describeNonFinite(heatmap.nonFinite).map(({ text }) => text),
  )
  const texts = printedValues(heatmap)
  return `${line}\n${texts ? labelledGrid(heatmap, texts) : shadedGrid(heatmap, levels)}`
}
