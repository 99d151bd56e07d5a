import type { Cell, Column } from '../../kernel/display/view/payload.js'
import { isNumeric, VERDICT_COLORS } from '../../kernel/display/view/table.js'

/** Orders `layer2` before `layer10`. */
const collator = new Intl.Collator('en', { numeric: true })
const VERDICTS = Object.keys(VERDICT_COLORS)

function rank(cell: Cell, column: Column): number {
  if (column.type === 'verdict') return VERDICTS.indexOf(String(cell))
  return Number.isNaN(Number(cell)) ? Infinity : Number(cell)
}

/** `direction` is 1 for ascending. NaN counts as greatest, verdicts go by urgency, and empty cells are always last. */
export function compareCells(a: Cell, b: Cell, column: Column, direction: number): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null)
  if (!isNumeric(column) && column.type !== 'verdict') return direction * collator.compare(String(a), String(b))
  return direction * (rank(a, column) - rank(b, column) || 0)
}
