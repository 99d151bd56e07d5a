import { logTicks } from './chart.js'
import { Level, levelAt, paletteOf, positionScale, toHex } from './colors.js'
import { digitsToTell, formatNumber } from './format.js'
import { library } from './libraries.js'
import { div, type Markup, MUTED, px, RULE } from './markup.js'
import type { ColorScale, HeatmapPayload } from './payload.js'

const BANDS = 31
const LABEL_HEIGHT = 14

function roundValues({ type, low, high, constant }: ColorScale): number[] {
  const { scaleLinear, scaleLog } = library('d3-scale')
  if (type === 'linear') return scaleLinear().domain([low, high]).ticks(5)
  if (type === 'log') return logTicks(scaleLog().domain([low, high]))
  const decades = scaleLog()
    .domain([constant, Math.max(-low, high)])
    .ticks(4)
  const powers = decades.filter((value) => Number.isInteger(Math.log10(value)))
  return [0, ...powers.flatMap((power) => [power, -power])].filter((value) => value > low && value < high)
}

/** The bar is made of bands because a gradient would not pass the sanitiser. A cap marks values beyond an end. */
export function colorBar({ scale, extent }: HeatmapPayload, pictureHeight: number): Markup | undefined {
  if (!extent) return undefined
  const height = Math.round(Math.min(Math.max(pictureHeight, 3 * BANDS), 8 * BANDS) / BANDS) * BANDS
  const palette = paletteOf(scale)
  const position = positionScale(scale)
  const band = (level: number, size: number): Markup =>
    div(`height:${px(size)};background-color:${toHex(palette[level])}`)
  const isConstant = scale.low === scale.high
  const bands = Array.from({ length: BANDS }, (_, index) =>
    band(levelAt(isConstant ? 0.5 : 1 - index / (BANDS - 1)), height / BANDS),
  )

  const labels: { top: number; text: string }[] = []
  const addLabel = (value: number, text: string): void => {
    const top = (1 - position(value)) * height
    if (labels.every((label) => Math.abs(label.top - top) > LABEL_HEIGHT)) labels.push({ top, text })
  }
  const [isUnder, isOver] = [extent[0] < scale.low, extent[1] > scale.high]
  const digits = digitsToTell(scale.low, scale.high)
  addLabel(scale.high, `${isOver ? '≥ ' : ''}${formatNumber(scale.high, digits)}`)
  addLabel(scale.low, `${isUnder ? '≤ ' : ''}${formatNumber(scale.low, digits)}`)
  for (const value of roundValues(scale)) addLabel(value, formatNumber(value, 5))

  const cap = (level: number, side: string): Markup => div(`position:absolute;${side}:100%;width:12px`, band(level, 5))
  return div(
    `position:relative;flex:none;width:12px;height:${px(height)};margin:6px 72px 8px 14px;outline:1px solid ${RULE}`,
    ...bands,
    isOver && cap(Level.over, 'bottom'),
    isUnder && cap(Level.under, 'top'),
    div(
      `font-size:11px;line-height:${LABEL_HEIGHT}px;white-space:nowrap;${MUTED}`,
      ...labels.map(({ top, text }) => div(`position:absolute;left:18px;top:${px(top - LABEL_HEIGHT / 2)}`, text)),
    ),
  )
}
