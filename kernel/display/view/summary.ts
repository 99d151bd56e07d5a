import { describeNonFinite, formatNested, formatType, textLine } from './format.js'
import { ALARM, badge, card, div, fact, type Markup, MONOSPACE, MUTED, span } from './markup.js'
import type { RunDetails, SummaryPayload } from './payload.js'
import { sparklineMarkup, sparklineText } from './sparkline.js'

export function summaryMarkup(summary: SummaryPayload, { device }: RunDetails = {}): Markup {
  const { shape, dtype, values, histogram } = summary
  return card(
    div(
      'display:flex;flex-wrap:wrap;align-items:center;gap:2px 14px',
      span(`${MONOSPACE};font-weight:600`, formatType(dtype, shape)),
      shape.includes(0) && span('', 'empty'),
      ...summary.facts.map(fact),
      histogram !== '' && sparklineMarkup(histogram),
      ...describeNonFinite(summary.nonFinite).map(({ text }) => badge(text, ALARM)),
      summary.requiresGrad && span(MUTED, 'requires grad'),
      device && span(MUTED, device),
    ),
    values && div(`${MONOSPACE};font-size:13px;white-space:pre-wrap;margin-top:3px`, formatNested(values, shape)),
  )
}

export function summaryText(summary: SummaryPayload): string {
  const line = textLine(
    formatType(summary.dtype, summary.shape),
    summary.shape.includes(0) && 'empty',
    ...summary.facts.map((pair) => pair.join(' ')),
    sparklineText(summary.histogram),
    ...describeNonFinite(summary.nonFinite).map(({ text }) => text),
    summary.requiresGrad && 'requires grad',
  )
  return summary.values ? `${line}\n${formatNested(summary.values, summary.shape)}` : line
}
