import { isDiverging, Level, levelAt, paletteOf, positionScale, toHex } from './colors.js'
import { digitsToTell, formatNumber } from './format.js'
import { logTicks } from './frame.js'
import { library } from './libraries.js'
import { div, type Markup, MUTED, px, RULE } from './markup.js'
import type { ColorScale, HeatmapPayload } from './payload.js'

const BANDS = 41
const MIN_HEIGHT = 80
const LABEL_HEIGHT = 14

function roundValues({ type, low, high, constant }: ColorScale): number[] {
  if (type === 'linear') return library('d3-array').ticks(low, high, 5)
  if (type === 'log') return logTicks(low, high)
  const powers = logTicks(constant, Math.max(-low, high))
  return powers.flatMap((power) => [power, -power]).filter((value) => value > low && value < high)
}

/** The bar is made of bands because a gradient would not pass the sanitiser. A cap marks values beyond an end. */
export function colorBar({ scale, extent }: HeatmapPayload, pictureHeight: number): Markup | undefined {
  if (!extent || (extent[0] === extent[1] && scale.low === scale.high)) return undefined
  const height = Math.max(pictureHeight, MIN_HEIGHT)
  const palette = paletteOf(scale)
  const position = positionScale(scale)
  const fill = (level: number): string => `background-color:${toHex(palette[level])}`
  const isConstant = scale.low === scale.high
  const bands = Array.from({ length: BANDS }, (_, index) =>
    div(`flex:1;${fill(levelAt(isConstant ? 0.5 : 1 - index / (BANDS - 1)))}`),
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
  if (isDiverging(scale)) addLabel(0, '0')
  for (const value of roundValues(scale)) addLabel(value, formatNumber(value, 5))

  const cap = (level: number, side: string): Markup =>
    div(`position:absolute;${side}:100%;width:12px;height:5px;outline:1px solid ${RULE};${fill(level)}`)
  return div(
    `position:relative;display:flex;flex-direction:column;flex:none;width:12px;height:${px(height)};margin:6px 72px 8px 14px;outline:1px solid ${RULE}`,
    ...bands,
    isOver && cap(Level.over, 'bottom'),
    isUnder && cap(Level.under, 'top'),
    div(
      `font-size:11px;line-height:${LABEL_HEIGHT}px;white-space:nowrap;${MUTED}`,
      ...labels.map(({ top, text }) => div(`position:absolute;left:18px;top:${px(top - LABEL_HEIGHT / 2)}`, text)),
    ),
  )
}
