import { seriesColor } from './colors.js'
import { counted, digitsToTell, formatCount, formatNumber, textLine } from './format.js'
import { type Axes, frameMarkup, labelWidth, logTicks } from './frame.js'
import { library } from './libraries.js'
import { type Child, card, div, FAINT, heading, type Markup, MUTED, note, px, RULE, span, swatch } from './markup.js'
import type { ChartPayload, Pair, Series } from './payload.js'
import { sparklineText, toSparkline } from './sparkline.js'

export const CHART_SIZE: Pair = [220, 560]
export const LINE_WIDTH = 1.6
const TEXT_WIDTH = 48

export type Point = [x: number, y: number]
export type Bar = [left: number, top: number, right: number]

/** A chart in pixels from the top left of its picture. */
export interface ChartLayout {
  x(value: number): number
  y(value: number): number
  axes: Axes
  /** For each series, its unbroken stretches: a value that cannot be placed leaves a gap. */
  strokes: Point[][][]
  bars: Bar[]
}

function isPlaceable(value: number, { yScale }: ChartPayload): boolean {
  return Number.isFinite(value) && (yScale === 'linear' || value > 0)
}

function domainOf(values: number[], isLog: boolean): [number, number] {
  const [low = 1, high = 1] = library('d3-array').extent(values)
  if (low < high) return [low, high]
  const margin = Math.abs(low) / 2 || 1
  return isLog ? [low / 2, low * 2] : [low - margin, low + margin]
}

/** Tick labels are exact: a tick at 1000.25 must not read 1000. */
function formatTick(value: number): string {
  if (!Number.isSafeInteger(value)) return formatNumber(value, 10)
  return Math.abs(value) < 1e7 ? formatCount(value) : formatNumber(value, 16)
}

function strokesOf(series: Series, chart: ChartPayload, layout: Pick<ChartLayout, 'x' | 'y'>): Point[][] {
  const strokes: Point[][] = [[]]
  series.y.map(Number).forEach((value, index) => {
    if (isPlaceable(value, chart)) strokes[strokes.length - 1].push([layout.x(series.x[index]), layout.y(value)])
    else strokes.push([])
  })
  return strokes.filter((stroke) => stroke.length > 0)
}

export function chartLayout(chart: ChartPayload): ChartLayout {
  const { scaleLinear, scaleLog } = library('d3-scale')
  const [height, width] = CHART_SIZE
  const isLog = chart.yScale === 'log'
  const isBars = chart.style === 'bars'
  const xs = chart.series.flatMap((series) => series.x)
  const ys = chart.series.flatMap((series) => series.y.map(Number)).filter((value) => isPlaceable(value, chart))
  // Bars rise from zero, or on a log scale from below a count of one.
  if (isBars) ys.push(isLog ? 0.5 : 0, 1)
  const inset = isBars ? 0 : 3
  const x = scaleLinear(domainOf(xs, false), [inset, width - inset])
  const range = [height - inset, inset]
  const yDomain = domainOf(ys, isLog)
  const y = isLog ? scaleLog(yDomain, range) : scaleLinear(yDomain, range).nice(5)

  const wholeXs = xs.every((value) => Number.isInteger(isBars ? value + 0.5 : value))
  const xTicks = x.ticks(7).filter((tick) => !wholeXs || Number.isInteger(tick))
  const yTicks = (isLog ? logTicks(...yDomain) : y.ticks(5)).filter((tick) => !isBars || Number.isInteger(tick))
  const barsOf = ({ x: edges, y: counts }: Series): Bar[] =>
    counts.flatMap((count, bin): Bar[] =>
      Number(count) > 0 ? [[x(edges[bin]), Math.min(y(Number(count)), height - 2), x(edges[bin + 1])]] : [],
    )
  return {
    x,
    y,
    axes: {
      x: xs.length > 0 ? xTicks.map((tick) => ({ at: x(tick), text: formatTick(tick) })) : [],
      y: xs.length > 0 ? yTicks.map((tick) => ({ at: y(tick), text: formatTick(tick) })) : [],
    },
    strokes: isBars ? [] : chart.series.map((series) => strokesOf(series, chart, { x, y })),
    bars: isBars ? chart.series.flatMap(barsOf) : [],
  }
}

/** The chart around `marks`, which is a PNG in the HTML form and SVG in the extension. */
export function chartMarkup(chart: ChartPayload, { axes }: ChartLayout, marks: Child): Markup {
  const legend = chart.series.flatMap(({ name, y }, index) => {
    if (chart.style === 'bars') return span(MUTED, name)
    return swatch(
      seriesColor(index),
      y.length > 0 ? `${name || 'last'} ${formatNumber(Number(y.at(-1)))}` : name || 'no points',
    )
  })
  const rule = (top: number, color: string): Markup =>
    div(`position:absolute;left:0;right:0;top:${px(top)};border-top:1px solid ${color}`)
  const margins: [number, number] = [Math.max(36, labelWidth(axes.y.map(({ text }) => text))), 20]
  return card(
    heading(chart.title, ...legend),
    frameMarkup({ size: CHART_SIZE, margins, xLabel: chart.xLabel, yLabel: chart.yLabel }, axes, [
      ...axes.y.map(({ at }) => rule(at, FAINT)),
      rule(CHART_SIZE[0], RULE),
      marks,
    ]),
    ...chart.notes.map(note),
  )
}

function lineText({ name, x, y }: Series): string {
  const values = y.map(Number)
  const finite = values.filter(Number.isFinite)
  if (finite.length === 0) return textLine(name, values.length > 0 ? 'no finite values' : 'no points')
  const [low, high] = [Math.min(...finite), Math.max(...finite)]
  const digits = digitsToTell(low, high)
  const length = Math.min(TEXT_WIDTH, values.length)
  const heights = Array.from({ length }, (_, place) => {
    const value = values[Math.round((place * (values.length - 1)) / Math.max(1, length - 1))]
    // Halves, because the width of the range can overflow.
    return Number.isFinite(value) ? 1 + Math.round(7 * ((value / 2 - low / 2) / (high / 2 - low / 2 || 1))) : 0
  })
  const figures = { first: values[0], last: values[values.length - 1], min: low, max: high }
  return textLine(
    name,
    sparklineText(heights.join('')),
    `x ${formatTick(x[0])} to ${formatTick(x[x.length - 1])}`,
    ...Object.entries(figures).map(([label, value]) => `${label} ${formatNumber(value, digits)}`),
  )
}

function barsText({ name, x, y }: Series): string {
  if (y.length === 0) return name
  const [low, high] = [x[0], x[x.length - 1]]
  const [from, to] = [low, high].map((edge) => formatNumber(edge, digitsToTell(low, high)))
  return `${textLine(name, counted(y.length, 'bin'))}\n${from} ${sparklineText(toSparkline(y.map(Number)))} ${to}`
}

export function chartText({ title, style, series, notes }: ChartPayload): string {
  const lines = [title, ...series.map(style === 'bars' ? barsText : lineText), ...notes]
  return lines.filter(Boolean).join('\n') || 'no points'
}
