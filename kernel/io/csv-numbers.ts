/** The mark between a number's whole part and its fraction. */
export type DecimalMark = '.' | ','

const PLAIN = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i

/** Numbers with thousands marks, which are the other mark, a space of any width or an apostrophe. */
const GROUPED: Record<DecimalMark, RegExp> = {
  '.': /^[+-]?[1-9]\d{0,2}(?:[,\s'’]\d{3})+(?:\.\d*)?$/,
  ',': /^[+-]?[1-9]\d{0,2}(?:[.\s'’]\d{3})+(?:,\d*)?$/,
}

/** Rewrites a cell as `Number` reads it, or gives `undefined` if it is no number under this mark. */
export function plainNumber(cell: string, mark: DecimalMark): string | undefined {
  if (mark === '.' && PLAIN.test(cell)) return cell
  const text = cell.replaceAll('−', '-')
  if (GROUPED[mark].test(text)) {
    return text
      .split(mark)
      .map((part) => part.replace(/[^\d-]/g, ''))
      .join('.')
  }
  const withPoint = text.replace(mark, '.')
  if (PLAIN.test(withPoint)) return mark === ',' && text.includes('.') ? undefined : withPoint
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith('-') ? '-Infinity' : 'Infinity'
  return /^[+-]?nan$/i.test(text) ? 'NaN' : undefined
}

/** Whether a cell is a number under either mark. */
export function isNumber(cell: string): boolean {
  return (plainNumber(cell, '.') ?? plainNumber(cell, ',')) !== undefined
}

/** The mark of the first cell that is a number under only one. */
export function markShownBy(cells: string[]): DecimalMark | undefined {
  for (const cell of cells) {
    if (!/[.,]/.test(cell)) continue
    const fitsPoint = plainNumber(cell, '.') !== undefined
    if (fitsPoint !== (plainNumber(cell, ',') !== undefined)) return fitsPoint ? '.' : ','
  }
  return undefined
}

/**
 * The decimal mark of a column. If its cells all read both ways, as 1,234 does, the other columns or the separator
 * may settle it. Failing that, gives the index of such a cell.
 */
export function findDecimalMark(
  cells: string[],
  separator: string,
  marksInTable: () => ReadonlySet<DecimalMark>,
): DecimalMark | { ambiguousAt: number } {
  const shown = markShownBy(cells)
  if (shown) return shown
  const firstWith = (mark: DecimalMark): number => cells.findIndex((cell) => cell.includes(mark) && isNumber(cell))
  const [pointAt, commaAt] = [firstWith('.'), firstWith(',')]
  if (commaAt < 0 && (pointAt < 0 || separator === ',')) return '.'

  const usual = separator === ';' ? ',' : '.'
  const only = pointAt < 0 ? ',' : commaAt < 0 ? '.' : undefined
  const marks = marksInTable()
  const [other] = marks
  if (marks.size === 1 && (other === usual || other === only)) return other
  if (marks.size === 0 && only === usual) return usual
  return { ambiguousAt: Math.max(pointAt, commaAt) }
}
