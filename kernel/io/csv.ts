import { optionsOf } from '../tensor/arguments.js'
import { readFile, wrongFormat } from './bytes.js'
import { PackedCells } from './csv-cells.js'
import { findLayout, isBlank, type Layout, parseRows } from './csv-layout.js'
import { isNumber } from './csv-numbers.js'
import { createTable, requireDecoded, type Table } from './csv-table.js'
import { aboutFile, FileError, quote } from './file-error.js'
import { library } from './libraries.js'

/** Options of `readCsv`. Most files need none. */
export interface CsvOptions {
  /** What stands between cells. A comma, semicolon, tab or `|` is found without it. */
  separator?: string
  /** The decimal mark. Needed only for a column in which every number reads both ways, as 1,234 does. */
  decimal?: '.' | ','
  /** `false` if the first row is data; the columns are then named `column1`, `column2` and so on. */
  header?: boolean
  /** The number of lines above the header. A title is found without it. */
  skipRows?: number
  /** The number of rows to leave out at the end, such as totals or notes. Empty rows do not count. */
  skipFooter?: number
  /** Cells that are NaN, as empty ones are, such as `['NA', '-']`. */
  missing?: readonly string[]
  /** The encoding of a file that is neither UTF-8 nor UTF-16 with a byte-order mark, such as `'windows-1252'`. */
  encoding?: string
}

interface Row {
  readonly cells: string[]
  readonly number: number
}

/** The cells stay on the JavaScript heap, whose longest string is 512 MiB. */
const MOST_BYTES = 500 * 2 ** 20
const OPTION_NAMES = ['separator', 'decimal', 'header', 'skipRows', 'skipFooter', 'missing', 'encoding'] as const
const TOTALS_LABEL = /^(?:grand )?(?:totals?|sum):?$/i

function checkOptions({ separator, decimal, skipRows = 0, skipFooter = 0, missing = [] }: CsvOptions): void {
  if (separator === '') throw new FileError('separator must not be empty')
  if (decimal !== undefined && decimal !== '.' && decimal !== ',') {
    throw new FileError(`decimal must be '.' or ',', not ${JSON.stringify(decimal)}`)
  }
  if (!Array.isArray(missing)) throw new FileError(`missing must be an array, not ${JSON.stringify(missing)}`)
  for (const [name, count] of Object.entries({ skipRows, skipFooter })) {
    if (!Number.isInteger(count) || count < 0) throw new FileError(`${name} must be a count of rows, not ${count}`)
  }
}

function readText(path: string, encoding: string | undefined): string {
  const bytes = readFile(path, (source) => {
    if (source.size > MOST_BYTES) throw new FileError(`${source.size} bytes is over the limit of 500 MiB for CSV`)
    if (/\.(?:xlsx?|ods|gz|zip|parquet)$/i.test(path)) throw wrongFormat(source, 'a CSV')
    return source.read(0, source.size)
  })
  if (encoding === undefined) return library('@exodus/bytes/encoding-lite.js').legacyHookDecode(bytes, 'utf-8')
  const { encodingExists, decode } = library('iconv-lite')
  if (!encodingExists(encoding)) throw new FileError(`the encoding ${quote(encoding)} is not known`)
  return decode(bytes, encoding)
}

/** Calls `visit` with each row that is not blank, up to the footer. */
function forEachRow(contents: Buffer, layout: Layout, skipFooter: number, visit: (row: Row) => void): void {
  const held: Row[] = []
  const options = { delimiter: layout.separator, from_line: layout.skipRows + 1, skip_empty_lines: true }
  let emptyAbove: number | undefined
  parseRows(contents, options, (cells, counts) => {
    // The parser counts the empty ones among the skipped lines too.
    emptyAbove ??= counts.empty_lines
    if (isBlank(cells)) return
    held.push({ cells, number: layout.skipRows + counts.records + counts.empty_lines - emptyAbove })
    if (held.length > skipFooter) visit(held.shift() as Row)
  })
}

/** Taking a row of data for the header would lose it without a word, and any rows above it too. */
function requireNames({ cells, number }: Row, { skippedTitle, skipRows }: Layout): void {
  const filled = cells.filter((cell) => cell !== '')
  const numbers = filled.filter(isNumber)
  const looksLikeData = numbers.length === filled.length || numbers.some((cell) => skippedTitle || /[.,]/.test(cell))
  if (!looksLikeData) return
  const fixes = ['{ header: true } if these are names', '{ header: false } if the file has none']
  if (skipRows > 0) fixes.push('skipRows or separator if the header is above')
  throw new FileError(
    `row ${number} should name the columns, but holds ${quote(numbers[0])}; pass ${fixes.join(', or ')}`,
  )
}

function requireWidth({ cells, number }: Row, fewest: number, most: number): void {
  if (cells.length >= fewest && (cells.length <= most || isBlank(cells.slice(most)))) return
  const fix = 'if it is not part of the table, pass skipRows or skipFooter'
  throw new FileError(`row ${number} has ${cells.length} cells, but the table has ${most} columns; ${fix}`)
}

/** Names each column once: a blank name becomes `column3`, unless the column is empty too, and a repeat `name.1`. */
function nameColumns(header: string[], cells: PackedCells): Map<string, number> {
  const indices = new Map<string, number>()
  const repeats = new Map<string, number>()
  for (const [index, written] of header.entries()) {
    if (written === '' && cells.isColumnEmpty(index)) continue
    const base = written.trim() || `column${index + 1}`
    let name = base
    while (indices.has(name)) {
      repeats.set(base, (repeats.get(base) ?? 0) + 1)
      name = `${base}.${repeats.get(base)}`
    }
    indices.set(name, index)
  }
  return indices
}

/** A label that the column holds only in its last row marks totals, which would pass for data. */
function refuseTotals({ cells: lastCells, number }: Row, cells: PackedCells): void {
  const index = lastCells.findIndex((cell) => cell !== '')
  const label = lastCells[index]
  if (TOTALS_LABEL.test(label) && cells.column(index).indexOf(label) === cells.rowNumbers.length - 1) {
    const fix = 'pass { skipFooter: 1 } to leave it out, or { skipFooter: 0 } to keep it'
    throw new FileError(`row ${number} starts with ${quote(label)} and looks like a row of totals; ${fix}`)
  }
}

function readCells(contents: Buffer, layout: Layout, options: CsvOptions): [string[], PackedCells] {
  let header: string[] = []
  let namedWidth = 0
  let cells: PackedCells | undefined
  let lastRow: Row | undefined
  forEachRow(contents, layout, options.skipFooter ?? 0, (row) => {
    if (!cells) {
      if (options.header === undefined) requireNames(row, layout)
      header = options.header === false ? row.cells.map(() => '') : row.cells
      for (const name of header) requireDecoded(name, row.number)
      namedWidth = row.cells.findLastIndex((cell) => cell !== '') + 1
      cells = new PackedCells(header.length)
      if (options.header !== false) return
    }
    requireWidth(row, namedWidth, header.length)
    cells.addRow(row.cells, row.number)
    lastRow = row
  })
  if (!cells) throw new FileError('the file has no rows')
  if (lastRow && options.skipFooter === undefined) refuseTotals(lastRow, cells)
  return [header, cells]
}

/**
 * Reads a table as spreadsheets save it: with commas, semicolons or tabs, decimal points or commas, quotes,
 * empty rows, and a title above the header. Where a file has two readings, the error names the option that settles it.
 *
 * @example
 * const table = wb.readCsv('houses.csv')
 * const features = table.tensor(['area', 'rooms'], { dtype: 'float32' })
 */
export function readCsv(path: string, options: CsvOptions = {}): Table {
  return aboutFile('readCsv', path, () => {
    checkOptions(optionsOf('readCsv', options, OPTION_NAMES))
    // The parser can read UTF-16 itself, but garbles the cells that it trims.
    const contents = Buffer.from(readText(path, options.encoding))
    // With no header, a first row that has an empty cell could not be told from a title.
    const layout = findLayout(
      contents,
      options.separator,
      options.skipRows ?? (options.header === false ? 0 : undefined),
    )
    const [header, cells] = readCells(contents, layout, options)
    return createTable({
      path,
      cells,
      columnIndices: nameColumns(header, cells),
      separator: layout.separator,
      decimal: options.decimal,
      missing: new Set(options.missing),
    })
  })
}
