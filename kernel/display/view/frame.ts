// The axes around a heatmap or a chart. They are positioned text, not SVG, which an untrusted notebook would lose.
import { library } from './libraries.js'
import { type Child, div, element, type Markup, MUTED, px, RULE } from './markup.js'
import type { Pair } from './payload.js'

export const CHARACTER_WIDTH = 6.6
const MAX_LABEL_CHARACTERS = 24
const LINE_HEIGHT = 14

export interface Tick {
  /** Pixels from the top or the left of the picture. */
  at: number
  text: string
}

export interface Axes {
  y: Tick[]
  x: Tick[]
  /** Pixels each label of the x axis may take, when they must be turned on end to fit. */
  turnedWidth?: number
}

export interface Frame {
  size: Pair
  /** Room for labels on the left and below. It is fixed apart from the ticks so that zooming moves nothing. */
  margins: [left: number, below: number]
  xLabel?: string
  yLabel?: string
}

/** Round values on a logarithmic scale, few enough to label: powers of ten, and over a short range 2 and 5 too. */
export function logTicks(low: number, high: number): number[] {
  const { range, ticks } = library('d3-array')
  const [from, to] = [Math.log10(low), Math.log10(high)]
  // The step between subnormal ticks would be 0.
  if (high < 1e-300) return [low, high]
  if (to - from < 0.8) return ticks(low, high, 4)
  const values =
    to - from < 3
      ? range(Math.floor(from), to + 1).flatMap((power) => [1, 2, 5].map((digit) => `${digit}e${power}`))
      : ticks(from, to, Math.min(5, to - from)).map((power) => `1e${power}`)
  return values.map(Number).filter((value) => value >= low && value <= high)
}

/** In digits' widths. The kernel has no fonts to measure, so it goes by the kind of character. */
function widthOf(label: string): number {
  const widths = [...label].slice(0, MAX_LABEL_CHARACTERS).map((character) => {
    if (/[mwMW@%]/.test(character) || character >= '\u2e80') return 1.7
    return /\p{Lu}/u.test(character) ? 1.25 : 1
  })
  return widths.reduce((sum, width) => sum + width, 0)
}

export function labelWidth(labels: readonly string[]): number {
  return Math.ceil(labels.reduce((most, label) => Math.max(most, widthOf(label)), 0) * CHARACTER_WIDTH) + 8
}

function tickLabel(text: string, style: string): Markup {
  const clipped = text.length > MAX_LABEL_CHARACTERS
  const shown = clipped ? `${[...text].slice(0, MAX_LABEL_CHARACTERS - 1).join('')}…` : text
  return element('div', { style: `position:absolute;${style}`, title: clipped ? text : undefined }, shown)
}

export function axesMarkup({ y, x, turnedWidth }: Axes): Markup {
  const below = ({ at, text }: Tick): Markup => {
    if (turnedWidth === undefined)
      return tickLabel(text, `top:100%;left:${px(at - 90)};width:180px;margin-top:3px;text-align:center`)
    // Where the sanitiser drops the turn, the label is cut to its column instead of running into the next.
    const box = `left:${px(at - turnedWidth / 2)};width:${px(turnedWidth)};line-height:${px(turnedWidth)}`
    return tickLabel(
      text,
      `top:100%;${box};margin-top:4px;overflow:hidden;text-overflow:ellipsis;writing-mode:vertical-rl;rotate:180deg`,
    )
  }
  const style = `font-size:11px;line-height:${LINE_HEIGHT}px;white-space:nowrap;${MUTED}`
  return element(
    'div',
    { class: 'warpbook-axes', style },
    ...y.map(({ at, text }) => tickLabel(text, `right:100%;top:${px(at - LINE_HEIGHT / 2)};margin-right:6px`)),
    ...x.map(below),
  )
}

/** `area` fills the picture's box; `side` stands to its right. */
export function frameMarkup(frame: Frame, axes: Axes, area: Child[], side?: Child): Markup {
  const [height, width] = frame.size
  const [left, below] = frame.margins
  const box = `position:relative;flex:none;width:${px(width)};height:${px(height)};margin:6px 0 ${px(below)} ${px(left)}`
  return div(
    'overflow-x:auto;overflow-y:hidden',
    frame.yLabel ? div(MUTED, frame.yLabel) : undefined,
    div('display:flex', element('div', { class: 'warpbook-area', style: box }, axesMarkup(axes), ...area), side),
    frame.xLabel
      ? div(`${MUTED};margin-left:${px(left)};width:${px(width)};text-align:center`, frame.xLabel)
      : undefined,
  )
}

/** A hairline around the picture, so that pale cells do not melt into a pale page. */
export function outline(): Markup {
  return div(`position:absolute;top:0;right:0;bottom:0;left:0;outline:1px solid ${RULE};pointer-events:none`)
}
