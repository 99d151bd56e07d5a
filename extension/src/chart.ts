import { least } from 'd3-array'
import { line } from 'd3-shape'
import { CHART_SIZE, type ChartLayout, chartLayout, chartMarkup, LINE_WIDTH } from '../../kernel/display/view/chart.js'
import { seriesColor } from '../../kernel/display/view/colors.js'
import { counted, formatNumber, textLine, VALUE_DIGITS } from '../../kernel/display/view/format.js'
import { element, type Markup, px } from '../../kernel/display/view/markup.js'
import type { ChartPayload } from '../../kernel/display/view/payload.js'
import { areaOf, create, onKeys, pointerIn, toDom } from './dom.js'
import { Readout } from './readout.js'

/** A place on the x axis where the cursor can rest. */
interface Stop {
  left: number
  describe(): string
}

function marks({ strokes, bars }: ChartLayout): Markup {
  const [height, width] = CHART_SIZE
  const paths = strokes.flatMap((series, index) =>
    series.map((stroke) =>
      element('path', {
        d: line().digits(1)(stroke) ?? '',
        stroke: seriesColor(index),
        'stroke-width': stroke.length === 1 ? 2 * LINE_WIDTH : LINE_WIDTH,
      }),
    ),
  )
  const rectangles = bars.map(([left, top, right]) => {
    const gap = right - left > 3 ? 1 : 0
    return element('rect', { x: left, y: top, width: right - left - gap, height: height - top, fill: seriesColor(0) })
  })
  return element('svg', { class: 'warpbook-marks', width, height }, ...paths, ...rectangles)
}

function stopsOf({ style, series }: ChartPayload, layout: ChartLayout): Stop[] {
  const precise = (value: number | string): string => formatNumber(Number(value), VALUE_DIGITS)
  if (style === 'bars') {
    return series.flatMap(({ x, y }) =>
      y.map((count, bin) => ({
        left: (layout.x(x[bin]) + layout.x(x[bin + 1])) / 2,
        describe: () => `${precise(x[bin])} to ${precise(x[bin + 1])}: ${counted(Number(count), 'value')}`,
      })),
    )
  }
  const places = [...new Set(series.flatMap(({ x }) => x))].sort((a, b) => a - b)
  // Long series keep different points, so each reports its own nearest, and says where that is.
  const nearest = ({ name, x, y }: ChartPayload['series'][number], place: number): string | undefined => {
    const index = least(x.keys(), (candidate: number) => Math.abs(x[candidate] - place))
    if (index === undefined) return undefined
    return `${name || 'y'}(${formatNumber(x[index], Number.isInteger(x[index]) ? 16 : 10)}) = ${precise(y[index])}`
  }
  return places.map((place) => ({
    left: layout.x(place),
    describe: () => textLine(...series.map((one) => nearest(one, place))),
  }))
}

export function chartView(chart: ChartPayload): HTMLElement {
  const layout = chartLayout(chart)
  const root = toDom(chartMarkup(chart, layout, marks(layout)))
  const stops = stopsOf(chart, layout)
  const readout = new Readout()
  const cursor = create('div', { class: 'warpbook-crosshair', hidden: '' })
  const label = `${chart.title ?? 'Chart'}. The left and right arrows read its values.`
  const surface = create('div', {
    class: 'warpbook-surface',
    tabindex: 0,
    role: 'application',
    'aria-label': label,
  })
  areaOf(root).append(cursor, surface)
  root.append(readout.node)

  let current = -1
  const moveTo = (index: number): void => {
    if (stops.length === 0) return
    current = Math.min(Math.max(index, 0), stops.length - 1)
    cursor.hidden = false
    cursor.style.left = px(stops[current].left)
    readout.show(stops[current].describe(), surface, [32, stops[current].left])
  }
  const leave = (): void => {
    cursor.hidden = true
    readout.hide()
  }
  surface.addEventListener('pointermove', (event) => {
    const [, left] = pointerIn(surface, event)
    moveTo(least(stops.keys(), (index: number) => Math.abs(stops[index].left - left)) ?? 0)
  })
  surface.addEventListener('pointerleave', leave)
  surface.addEventListener('blur', leave)
  onKeys(surface, {
    ArrowLeft: ({ shiftKey }) => moveTo(current - (shiftKey ? 10 : 1)),
    ArrowRight: ({ shiftKey }) => moveTo(current + (shiftKey ? 10 : 1)),
    Home: () => moveTo(0),
    End: () => moveTo(stops.length - 1),
  })
  return root
}
