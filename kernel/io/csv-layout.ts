import type { Options } from 'csv-parse/sync'
import { FileError } from './file-error.js'
import { library } from './libraries.js'

/** In order of preference. The comma is last, since it is also a decimal mark and part of prose. */
const SEPARATORS = ['\t', ';', '|', ',']
const SAMPLE_ROWS = 100

/** Where the table lies in a sheet. */
export interface Layout {
  readonly separator: string
  /** The lines above the table. */
  readonly skipRows: number
  /** Whether some of those lines were taken for a title without the caller saying so. */
  readonly skippedTitle: boolean
}

interface SampleRow {
  readonly cells: string[]
  readonly linesAbove: number
}

/** Whether a row has no text in any cell. */
export function isBlank(cells: string[]): boolean {
  return cells.every((cell) => cell === '')
}

/** Calls `visit` with the trimmed cells of each row, and keeps none of them. */
export function parseRows(
  contents: Buffer,
  options: Options,
  visit: (cells: string[], counts: { lines: number; records: number; empty_lines: number }) => void,
): void {
  const { parse, CsvError } = library('csv-parse/sync')
  try {
    parse(contents, {
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      relax_quotes: true,
      trim: true,
      ...options,
      on_record: (cells, counts) => void visit(cells, counts),
    })
  } catch (error) {
    throw error instanceof CsvError ? new FileError(error.message) : error
  }
}

function sampleRows(contents: Buffer, separator: string, skipRows: number): SampleRow[] {
  const rows: SampleRow[] = []
  let linesAbove = skipRows
  const options = { delimiter: separator, from_line: skipRows + 1, to: SAMPLE_ROWS, skip_records_with_error: true }
  parseRows(contents, options, (cells, { lines }) => {
    if (!isBlank(cells)) rows.push({ cells, linesAbove })
    linesAbove = lines
  })
  return rows
}

/** A title leaves blank some column that the table fills. The first column may be an index with no name. */
function countTitleRows(rows: SampleRow[]): number {
  const filled = new Map<number, number>()
  for (const { cells } of rows) {
    for (const [column, cell] of cells.entries()) if (cell) filled.set(column, (filled.get(column) ?? 0) + 1)
  }
  const usual = [...filled].filter(([column, count]) => column > 0 && count > 1 && 2 * count >= rows.length)
  return Math.max(
    0,
    rows.findIndex(({ cells }) => usual.every(([column]) => cells[column])),
  )
}

/** Finds whichever of the separator and the table's first row is not given: those that make the most rows line up. */
export function findLayout(contents: Buffer, separator?: string, skipRows?: number): Layout {
  const candidates = (separator === undefined ? SEPARATORS : [separator]).map((separator) => {
    const sample = sampleRows(contents, separator, skipRows ?? 0)
    const titleRows = skipRows === undefined ? countTitleRows(sample) : 0
    const rows = sample.slice(titleRows)
    const alignedRows = rows.filter(({ cells }) => cells.length > 1 && cells.length === rows[0].cells.length).length
    return { separator, skipRows: rows[0]?.linesAbove ?? skipRows ?? 0, skippedTitle: titleRows > 0, alignedRows }
  })
  return candidates.reduce((best, candidate) => (candidate.alignedRows > best.alignedRows ? candidate : best))
}
