import { formatBytes } from '../../engine/format-bytes.js'
import { formatCount, formatNumber, formatPercent, textLine, VALUE_DIGITS } from './format.js'
import { badge, type Child, card, div, element, heading, type Markup, MUTED, note, RULE, span } from './markup.js'
import type { Cell, Column, TablePayload } from './payload.js'
import { sparklineText } from './sparkline.js'

/** Every verdict with its colour, the most urgent first. */
export const VERDICT_COLORS = {
  'non-finite': '#c4257d',
  exploding: '#cd2b31',
  vanishing: '#a35c00',
  'mostly dead': '#7c55c7',
  missing: '#6b7280',
  fine: '#22794d',
} as const

export type Verdict = keyof typeof VERDICT_COLORS

export function isNumeric({ type }: Column): boolean {
  return type !== 'text' && type !== 'histogram' && type !== 'verdict'
}

export function cellText(cell: Cell, { type }: Column): string {
  if (cell === null) return '–'
  const value = Number(cell)
  switch (type) {
    case 'number':
      return formatNumber(value)
    case 'precise':
      return Number.isSafeInteger(value) ? formatCount(value) : formatNumber(value, VALUE_DIGITS)
    case 'percent':
      return formatPercent(value)
    case 'bytes':
      return formatBytes(value)
    case 'histogram':
      return sparklineText(String(cell))
    default:
      return String(cell)
  }
}

export function cellMarkup(cell: Cell, column: Column): Child {
  const text = cellText(cell, column)
  if (column.type === 'verdict' && Object.hasOwn(VERDICT_COLORS, text))
    return badge(text, VERDICT_COLORS[text as Verdict])
  return column.type === 'histogram' ? span('font:9px monospace;white-space:pre', text) : text
}

export function tableHeading({ title, subtitle }: TablePayload): Markup {
  return heading(title, span(MUTED, subtitle))
}

export function tableMarkup(table: TablePayload): Markup {
  const { columns, rows } = table
  // Most cells are numbers and need no style of their own, which halves a long table.
  const styles = columns.map((column) => (isNumeric(column) ? undefined : 'text-align:left'))
  const head = columns.map(({ name, help }, index) =>
    element(
      'th',
      { style: `${styles[index] ?? 'text-align:right'};border-bottom:1px solid ${RULE}`, title: help },
      name,
    ),
  )
  const body = rows.map((row) =>
    element(
      'tr',
      {},
      ...columns.map((column, index) => element('td', { style: styles[index] }, cellMarkup(row[index], column))),
    ),
  )
  const grid = element(
    'table',
    { cellpadding: 4, style: 'border-collapse:collapse;margin:0;text-align:right;font-size:12px;white-space:nowrap' },
    element('thead', {}, element('tr', {}, ...head)),
    element('tbody', {}, ...body),
  )
  return card(tableHeading(table), rows.length > 0 && div('overflow-x:auto', grid), ...table.notes.map(note))
}

export function tableText({ title, subtitle, columns, rows, notes }: TablePayload): string {
  const texts = rows.map((row) => columns.map((column, index) => cellText(row[index], column)))
  if (rows.length > 0) texts.unshift(columns.map(({ name }) => name))
  const widths = columns.map((_, index) => texts.reduce((widest, row) => Math.max(widest, row[index].length), 0))
  const lines = texts.map((row) =>
    row
      .map((text, index) => (isNumeric(columns[index]) ? text.padStart(widths[index]) : text.padEnd(widths[index])))
      .join('  ')
      .trimEnd(),
  )
  return [textLine(title, subtitle), ...lines, ...notes].join('\n')
}
