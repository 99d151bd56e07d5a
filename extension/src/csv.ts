import { stringify } from 'csv-stringify/browser/esm/sync'
import type { Cell, Column } from '../../kernel/display/view/payload.js'
import { isNumeric } from '../../kernel/display/view/table.js'

/** Numbers keep all their saved digits. Text that a spreadsheet would run as a formula is escaped. */
export function toCsv(columns: Column[], rows: Cell[][]): string {
  const kept = [...columns.entries()].filter(([, { type }]) => type !== 'histogram')
  const records = rows.map((row) =>
    kept.map(([index, column]) => (row[index] !== null && isNumeric(column) ? Number(row[index]) : row[index])),
  )
  return stringify([kept.map(([, { name }]) => name), ...records], { escape_formulas: true })
}
