import { formatCount, formatDuration, formatNumber, textLine } from './format.js'
import { ACCENT, card, div, element, FAINT, fact, type Markup, MUTED, span } from './markup.js'
import type { ProgressPayload, RunDetails } from './payload.js'

const TEXT_BAR_LENGTH = 20
const COLORS = { running: ACCENT, finished: '#2f9e63', stopped: '#d98a1f' }

function shareDone({ done, total, state }: ProgressPayload): number {
  if (state === 'finished') return 1
  return total ? Math.min(1, done / total) : 0
}

function tally({ done, total, state }: ProgressPayload): string {
  const steps = total === undefined ? formatCount(done) : `${formatCount(done)} / ${formatCount(total)}`
  return state === 'stopped' ? `stopped at ${steps}` : steps
}

function timing({ done, total, state }: ProgressPayload, seconds: number | undefined): string[] {
  if (!seconds || done === 0) return []
  const rate = done / seconds
  const speed = rate >= 100 ? formatCount(Math.round(rate)) : formatNumber(rate)
  const parts = [formatDuration(seconds), rate < 1 ? `${formatDuration(1 / rate)} a step` : `${speed} steps/s`]
  if (state === 'running' && total !== undefined && total >= done)
    parts.push(`${formatDuration((total - done) / rate)} left`)
  return parts
}

export function progressMarkup(progress: ProgressPayload, { seconds }: RunDetails = {}): Markup {
  const percent = Math.round(shareDone(progress) * 1000) / 10
  const track = {
    role: 'progressbar',
    'aria-label': progress.label || 'Progress',
    'aria-valuenow': progress.total === undefined ? undefined : percent,
    style: `width:220px;height:8px;border-radius:4px;overflow:hidden;background-color:${FAINT}`,
  }
  return card(
    div(
      'display:flex;flex-wrap:wrap;align-items:center;gap:2px 14px;font-variant-numeric:tabular-nums',
      progress.label && span('font-weight:600', progress.label),
      element('div', track, div(`width:${percent}%;height:8px;background-color:${COLORS[progress.state]}`)),
      span('white-space:nowrap', tally(progress)),
      ...progress.facts.map(fact),
      span(MUTED, timing(progress, seconds).join(' · ')),
    ),
  )
}

export function progressText(progress: ProgressPayload, { seconds }: RunDetails = {}): string {
  const bar = '█'.repeat(Math.floor(shareDone(progress) * TEXT_BAR_LENGTH)).padEnd(TEXT_BAR_LENGTH, '░')
  const facts = progress.facts.map((pair) => pair.join(' '))
  return textLine(progress.label, bar, tally(progress), ...facts, ...timing(progress, seconds))
}
