import { scaleLinear, scaleLog } from 'd3-scale'
import { schemeTableau10 } from 'd3-scale-chromatic'
import { line } from 'd3-shape'
import { label, pictureOf } from './svg.js'

const [WIDTH, HEIGHT] = [820, 340]
const PLOT = { left: 56, right: 590, top: 16, bottom: 296 }

/** Shares of the copy bandwidth against row width, as SVG. */
export function chartOf(
  widths: readonly number[],
  series: ReadonlyArray<{ name: string; values: readonly number[] }>,
): string {
  const x = scaleLog([widths[0], widths[widths.length - 1]], [PLOT.left, PLOT.right])
  const y = scaleLinear([0, 1.1], [PLOT.bottom, PLOT.top])
  const path = line<number>((_, i) => x(widths[i]), y).digits(1)
  const parts = [
    ...y.ticks(5).map((share) => `<path d="M${PLOT.left},${y(share).toFixed(1)}H${PLOT.right}" stroke="#ddd"/>`),
    ...y.ticks(5).map((share) => label(PLOT.left - 8, y(share) + 4, 'end', `${Math.round(100 * share)}%`)),
    ...[10, 100, 1e3, 1e4, 1e5].map((width) => label(x(width), PLOT.bottom + 18, 'middle', width.toLocaleString('en'))),
    label((PLOT.left + PLOT.right) / 2, HEIGHT - 8, 'middle', 'Length of the reduced axis'),
    ...series.flatMap(({ name, values }, i) => [
      `<path d="${path(values)}" fill="none" stroke="${schemeTableau10[i]}" stroke-width="2"/>`,
      label(PLOT.right + 16, PLOT.top + 24 + 20 * i, 'start', name, schemeTableau10[i]),
    ]),
  ]
  return pictureOf('Share of the copy bandwidth', WIDTH, HEIGHT, parts)
}
