import { optionsOf } from '../tensor/arguments.js'
import { type DType, type Tensor, tensor } from '../tensor/index.js'
import type { PackedCells } from './csv-cells.js'
import { type DecimalMark, findDecimalMark, markShownBy, plainNumber } from './csv-numbers.js'
import { about, aboutFile, FileError, quote } from './file-error.js'

/** Options of a table's `tensor`. */
export interface ColumnOptions {
  /** `'float64'` if left out. An integer dtype refuses cells that it cannot hold exactly. */
  dtype?: DType
  /** Where the tensor goes. The default device if left out. */
  device?: string
}

/** The contents of a CSV file, as `readCsv` gives them. */
export interface Table {
  /** The names of the columns, in the file's order. */
  readonly columns: readonly string[]
  /** The number of rows below the header, empty ones aside. */
  readonly rowCount: number
  /** A column's cells as text. */
  strings(name: string): string[]
  /**
   * A column's numbers as a vector, or several columns' as a matrix with a row for each row of the file.
   * An empty cell is NaN, and text is an error that gives its row.
   */
  tensor(names: string | readonly string[], options?: ColumnOptions): Tensor
}

/** What a table is made from. */
export interface Sheet {
  readonly path: string
  readonly cells: PackedCells
  /** The index in `cells` of each named column. */
  readonly columnIndices: ReadonlyMap<string, number>
  readonly separator: string
  readonly decimal: DecimalMark | undefined
  readonly missing: ReadonlySet<string>
  /** The decimal marks that the columns show, once they have been needed. */
  marks?: ReadonlySet<DecimalMark>
}

const INTEGER_RANGES: Partial<Record<DType, [low: bigint, high: bigint]>> = {
  int64: [-(2n ** 63n), 2n ** 63n - 1n],
  int32: [-(2n ** 31n), 2n ** 31n - 1n],
  uint8: [0n, 255n],
  bool: [0n, 1n],
}
const TRUTH_VALUES = new Map([
  ['false', '0'],
  ['true', '1'],
])
const MOST_NAMES_IN_A_MESSAGE = 20

/** Refuses text in which decoding left replacement characters. */
export function requireDecoded(text: string, rowNumber: number): void {
  if (text.includes('\uFFFD')) {
    const fix = "pass the file's encoding, such as { encoding: 'windows-1252' }"
    throw new FileError(`row ${rowNumber}: ${quote(text)} could not be decoded; ${fix}`)
  }
}

function cellsOf({ cells, columnIndices }: Sheet, name: string): string[] {
  const exact = columnIndices.get(name)
  if (exact !== undefined) return cells.column(exact)
  const fold = (text: string): string => String(text).normalize().toLowerCase()
  const similar = [...columnIndices].filter(([column]) => fold(column) === fold(name))
  if (similar.length === 1) return cells.column(similar[0][1])

  const names = [...columnIndices.keys()].slice(0, MOST_NAMES_IN_A_MESSAGE).map(quote)
  if (columnIndices.size > names.length) names.push('…')
  throw new FileError(`no column is named ${quote(String(name))}; the columns are ${names.join(', ')}`)
}

function marksInTable(sheet: Sheet): ReadonlySet<DecimalMark> {
  sheet.marks ??= new Set(
    [...sheet.columnIndices.values()].flatMap((index) => markShownBy(sheet.cells.column(index)) ?? []),
  )
  return sheet.marks
}

function toInteger(plain: string): bigint | undefined {
  const digits = /^([+-]?\d+)(?:\.0*)?$/.exec(plain)?.[1]
  if (digits) return BigInt(digits)
  return Number.isSafeInteger(Number(plain)) ? BigInt(Number(plain)) : undefined
}

/** Calls `store` with each cell of a column as a number, or as a bigint for an integer dtype. */
function readNumbers(
  sheet: Sheet,
  texts: string[],
  dtype: DType,
  store: (value: number | bigint, row: number) => void,
): void {
  const fault = (row: number, problem: string): FileError =>
    new FileError(`row ${sheet.cells.rowNumbers[row]}: ${quote(texts[row])} ${problem}`)
  const mark = sheet.decimal ?? findDecimalMark(texts, sheet.separator, () => marksInTable(sheet))
  if (typeof mark === 'object') {
    throw fault(mark.ambiguousAt, "may hold a decimal or a thousands mark; pass { decimal: '.' } or { decimal: ',' }")
  }

  const range = INTEGER_RANGES[dtype]
  for (let row = 0; row < texts.length; row++) {
    const text = texts[row]
    const isMissing = text === '' || (sheet.missing.size > 0 && sheet.missing.has(text))
    const plain = isMissing
      ? 'NaN'
      : (dtype === 'bool' && TRUTH_VALUES.get(text.toLowerCase())) || plainNumber(text, mark)
    if (plain === undefined) {
      throw fault(
        row,
        `is not a number with the decimal mark '${mark}'; the option \`missing\` lists text that means NaN`,
      )
    }
    const value = range ? toInteger(plain) : Number(plain)
    if (value === undefined || (range && (value < range[0] || value > range[1]))) {
      throw fault(row, `does not fit in ${dtype}`)
    }
    store(value, row)
  }
}

function toTensor(sheet: Sheet, names: string | readonly string[], options: ColumnOptions): Tensor {
  const { dtype = 'float64', device } = optionsOf('readCsv', options, ['dtype', 'device'])
  const columns = [names].flat()
  const rowCount = sheet.cells.rowNumbers.length
  const values = new (dtype in INTEGER_RANGES ? BigInt64Array : Float64Array)(rowCount * columns.length)
  for (const [index, name] of columns.entries()) {
    const texts = cellsOf(sheet, name)
    about(`column ${quote(name)}`, () =>
      readNumbers(sheet, texts, dtype, (value, row) => {
        values[row * columns.length + index] = value
      }),
    )
  }
  return tensor(values, { shape: Array.isArray(names) ? [rowCount, columns.length] : [rowCount], dtype, device })
}

function toStrings(sheet: Sheet, name: string): string[] {
  const texts = cellsOf(sheet, name)
  for (const [row, text] of texts.entries()) requireDecoded(text, sheet.cells.rowNumbers[row])
  return texts
}

/** Makes the table that users see. */
export function createTable(sheet: Sheet): Table {
  return {
    columns: [...sheet.columnIndices.keys()],
    rowCount: sheet.cells.rowNumbers.length,
    strings: (name) => aboutFile('readCsv', sheet.path, () => toStrings(sheet, name)),
    tensor: (names, options = {}) => aboutFile('readCsv', sheet.path, () => toTensor(sheet, names, options)),
  }
}
