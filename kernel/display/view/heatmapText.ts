import { isDiverging, Level, positionOfLevel } from './colors.js'
import { describeNonFinite, formatNested, formatNumber, formatType, textLine } from './format.js'
import { asSlices, mosaicLayout } from './geometry.js'
import { extentFacts } from './heatmap.js'
import { printedValues } from './heatmapAxes.js'
import type { HeatmapPayload, Pair } from './payload.js'

const MAX_SIZE: Pair = [16, 64]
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

/** The overview in characters, its facets stacked. Each shows the mean shade of its cells, or the most urgent mark. */
function shadedGrid(heatmap: HeatmapPayload, levels: Uint8Array): string {
  const columns = mosaicLayout(heatmap).cells[1]
  const rows = levels.length / columns
  const [down, across] = [Math.ceil(rows / MAX_SIZE[0]), Math.ceil(columns / MAX_SIZE[1])]
  const shades = isDiverging(heatmap.scale) ? DIVERGING_SHADES : SEQUENTIAL_SHADES
  const character = (top: number, left: number): string => {
    let [urgency, total, count] = [-1, 0, 0]
    for (let row = top; row < Math.min(top + down, rows); row++) {
      for (let column = left; column < Math.min(left + across, columns); column++, count++) {
        const level = levels[row * columns + column]
        if (level >= Level.first) total += positionOfLevel(level)
        else
          urgency = Math.max(
            urgency,
            MARKS.findIndex(([marked]) => marked === level),
          )
      }
    }
    return urgency >= 0 ? MARKS[urgency][1] : shades[Math.round((total / count) * (shades.length - 1))]
  }
  const lines = Array.from({ length: Math.ceil(rows / down) }, (_, line) =>
    Array.from({ length: Math.ceil(columns / across) }, (_, place) => character(line * down, place * across)).join(''),
  )
  const key = textLine(
    heatmap.extent && `${formatNumber(heatmap.scale.low)} ${shades} ${formatNumber(heatmap.scale.high)}`,
    ...MARKS.filter(([level]) => levels.includes(level)).map(([, mark, meaning]) => `${mark} ${meaning}`),
  )
  return [...lines, key].join('\n')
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
