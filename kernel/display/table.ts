import type { Bundle } from './host.js'
import { toBundle } from './output.js'
import { type Cell, type RunDetails, type TablePayload, toFigure } from './view/payload.js'
import { tableMarkup, tableText } from './view/table.js'

const SAVED_DIGITS = 7

/** A measured number as a table stores it: to the digits that float32 can vouch for. */
export function numberCell(value: number | undefined): Cell {
  return value === undefined ? null : toFigure(Number(value.toPrecision(SAVED_DIGITS)))
}

export function tableBundle(table: Omit<TablePayload, 'kind'>, details?: RunDetails): Bundle {
  const payload: TablePayload = { kind: 'table', ...table }
  return toBundle(payload, { markup: tableMarkup(payload), text: tableText(payload) }, details)
}
