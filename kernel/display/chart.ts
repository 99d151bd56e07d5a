// A chart's bundle. Its marks are painted into a PNG, because SVG does not survive in an untrusted notebook.
import type { Bundle } from './host.js'
import { toBundle } from './output.js'
import { encodePng } from './png.js'
import {
  CHART_SIZE,
  type ChartLayout,
  chartLayout,
  chartMarkup,
  chartText,
  LINE_WIDTH,
  type Point,
} from './view/chart.js'
import { type Rgba, SERIES_COLORS, seriesColor, toRgba } from './view/colors.js'
import { div, picture } from './view/markup.js'
import type { ChartPayload } from './view/payload.js'

/** A pixel is a series' colour at one of this many opacities. */
const OPACITIES = 16
const [HEIGHT, WIDTH] = CHART_SIZE

function paintSegment(pixels: Uint8Array, [x0, y0]: Point, [x1, y1]: Point, radius: number, color: number): void {
  const reach = radius + 0.5
  const [dx, dy] = [x1 - x0, y1 - y0]
  const lengthSquared = dx * dx + dy * dy || 1
  const left = Math.max(0, Math.floor(Math.min(x0, x1) - reach))
  const right = Math.min(WIDTH, Math.max(x0, x1) + reach)
  const bottom = Math.min(HEIGHT, Math.max(y0, y1) + reach)
  for (let row = Math.max(0, Math.floor(Math.min(y0, y1) - reach)); row < bottom; row++) {
    for (let column = left; column < right; column++) {
      const x = column + 0.5 - x0
      const y = row + 0.5 - y0
      const along = Math.min(1, Math.max(0, (x * dx + y * dy) / lengthSquared))
      const coverage = Math.min(1, reach - Math.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2))
      const opacity = Math.round(coverage * (OPACITIES - 1))
      const at = row * WIDTH + column
      if (opacity > 0 && opacity >= pixels[at] % OPACITIES) pixels[at] = color * OPACITIES + opacity
    }
  }
}

function paint({ strokes, bars }: ChartLayout): string {
  const pixels = new Uint8Array(HEIGHT * WIDTH)
  strokes.forEach((series, index) => {
    for (const stroke of series) {
      const radius = stroke.length === 1 ? LINE_WIDTH : LINE_WIDTH / 2
      for (const [place, point] of stroke.entries()) {
        paintSegment(pixels, stroke[place - 1] ?? point, point, radius, index % SERIES_COLORS)
      }
    }
  })
  for (const bar of bars) {
    const [left, top, right] = bar.map(Math.round)
    const end = right - left > 3 ? right - 1 : Math.max(right, left + 1)
    for (let row = top; row < HEIGHT; row++) pixels.fill(OPACITIES - 1, row * WIDTH + left, row * WIDTH + end)
  }
  const colors = Array.from({ length: Math.min(Math.max(strokes.length, 1), SERIES_COLORS) }, (_, index) =>
    toRgba(seriesColor(index)),
  )
  // No entry is quite opaque, which meets the encoder's need for translucent entries to come first.
  const palette = colors.flatMap(([red, green, blue]) =>
    Array.from(
      { length: OPACITIES },
      (_, step): Rgba => [red, green, blue, Math.round((step * 254) / (OPACITIES - 1))],
    ),
  )
  return encodePng(pixels, CHART_SIZE, palette)
}

export function chartBundle(chart: ChartPayload): Bundle {
  const layout = chartLayout(chart)
  const png = paint(layout)
  const marks = div('position:relative', picture(png, CHART_SIZE, chart.title ?? 'Chart', false))
  return toBundle(chart, {
    markup: chartMarkup(chart, layout, marks),
    text: chartText(chart),
    picture: { png, size: CHART_SIZE },
  })
}
