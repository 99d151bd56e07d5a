import { scaleLog } from 'd3-scale'
import { schemeTableau10 } from 'd3-scale-chromatic'
import { symbol, symbolsFill } from 'd3-shape'
import { label, pictureOf } from './svg.js'
import { type Row, TITLES } from './table.js'

const WIDTH = 820
const ROW_HEIGHT = 20
const PLOT = { left: 270, right: 800, top: 40 }
const TICKS = [0.01, 0.03, 0.1, 0.25, 0.5, 2, 4, 8, 16, 32, 64, 128, 512]

const SERIES = [
  ...Object.entries(TITLES).map(([peer, title]) => ({ title, timeOf: (row: Row) => row.peers[peer]?.microseconds })),
  { title: 'Memory floor', timeOf: (row: Row) => row.floor },
]

function mark(series: number, x: number, y: number): string {
  const [shape, colour] = [symbol(symbolsFill[series], 56)(), schemeTableau10[series]]
  return `<path transform="translate(${x.toFixed(1)},${y})" d="${shape}" fill="${colour}" fill-opacity="0.85"/>`
}

/** Each peer's time, and the floor, as a multiple of Warpbook's time, as SVG. */
export function comparisonOf(rows: readonly Row[]): string {
  const points = rows.flatMap((row, line) =>
    SERIES.flatMap(({ timeOf }, series) =>
      timeOf(row) ? { line, series, ratio: timeOf(row) / row.ours.microseconds } : [],
    ),
  )
  const ratios = points.map(({ ratio }) => ratio)
  const [least, most] = [Math.min(0.6, ...ratios) / 1.2, Math.max(2, ...ratios) * 1.2]
  const x = scaleLog([least, most], [PLOT.left, PLOT.right])
  const y = (line: number): number => PLOT.top + ROW_HEIGHT * (line + 0.5)
  const bottom = PLOT.top + ROW_HEIGHT * rows.length
  const rule = (ratio: number, colour: string): string[] => [
    `<path d="M${x(ratio).toFixed(1)},${PLOT.top}V${bottom}" stroke="${colour}"/>`,
    label(x(ratio), bottom + 16, 'middle', `${ratio}×`),
  ]
  const shown = [...new Set(points.map(({ series }) => series))].sort()
  return pictureOf("Time as a multiple of Warpbook's", WIDTH, bottom + 44, [
    ...rows.map(({ name }, line) => label(PLOT.left - 10, y(line) + 4, 'end', name)),
    ...rows.map((_, line) => `<path d="M${PLOT.left},${y(line)}H${PLOT.right}" stroke="#f0f0f0"/>`),
    ...TICKS.filter((ratio) => ratio > least && ratio < most).flatMap((ratio) => rule(ratio, '#ddd')),
    ...rule(1, '#444'),
    ...points.map(({ line, series, ratio }) => mark(series, x(ratio), y(line))),
    ...shown.flatMap((series, i) => [
      mark(series, PLOT.left + 135 * i, 18),
      label(PLOT.left + 135 * i + 10, 22, 'start', SERIES[series].title),
    ]),
    label((PLOT.left + PLOT.right) / 2, bottom + 36, 'middle', "Time as a multiple of Warpbook's"),
  ])
}
