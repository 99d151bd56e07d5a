// A small histogram is stored as a string with one digit a bin, its height from 0 to 8.
import { ACCENT, div, element, type Markup, px } from './markup.js'

const BLOCKS = ' ▁▂▃▄▅▆▇█'
const TALLEST = BLOCKS.length - 1

/** A bin with anything in it is at least 1 high, so a lone outlier shows. */
export function toSparkline(counts: readonly number[]): string {
  const most = Math.max(...counts)
  let sparkline = ''
  for (const count of counts) sparkline += count > 0 ? Math.max(1, Math.round((count / most) * TALLEST)) : 0
  return sparkline
}

export function sparklineText(sparkline: string): string {
  let text = ''
  for (const height of sparkline) text += BLOCKS[Number(height)] ?? ' '
  return text
}

export function sparklineMarkup(sparkline: string): Markup {
  const bars = Array.from(sparkline, (height) =>
    div(`width:3px;height:${px(Number(height) * 2)};background-color:${ACCENT}`),
  )
  const style = `display:inline-flex;align-items:flex-end;gap:1px;height:${TALLEST * 2}px;vertical-align:middle`
  return element('div', { style, title: 'Histogram, from the least value to the greatest' }, ...bars)
}
