// Compares numbers within a tolerance, alone, inside text and inside JSON.
import { quote } from '../io/file-error.js'

export interface Tolerance {
  rtol: number
  atol: number
}

export interface Difference {
  where: string
  saved: string
  got: string
}

/** More than this many in one cell tell the reader nothing new. */
export const MOST_DIFFERENCES = 5
/** Whole numbers below this are taken for counts or indices, which rounding does not explain. */
const LARGEST_COUNT = 1e6

/** A number, a name such as float32, or any other character. */
const TOKEN = /((?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?!\.?\d))|\w+|\S/giu

const isCount = (value: number): boolean => Number.isInteger(value) && Math.abs(value) < LARGEST_COUNT

/** `slack` is what was lost when the two were rounded for display. */
export function isClose(saved: number, got: number, { rtol, atol }: Tolerance, slack = 0): boolean {
  if (!Number.isFinite(saved) || !Number.isFinite(got)) return Object.is(saved, got)
  const relative = isCount(saved) && isCount(got) ? 0 : rtol * Math.abs(saved)
  return Math.abs(got - saved) <= atol + relative + slack
}

/** What one in the last printed digit is worth: 0.01 for 1.25, and 100 for 1.25e4. */
export function lastPlace(text: string): number {
  const [mantissa, exponent = '0'] = text.toLowerCase().split('e')
  return 10 ** (Number(exponent) - (mantissa.split('.')[1]?.length ?? 0))
}

function described(value: unknown): string {
  if (value === undefined) return 'nothing'
  if (Array.isArray(value)) return `a list of ${value.length}`
  return typeof value === 'string' ? quote(value) : JSON.stringify(value)
}

export const differing = (where: string, saved: unknown, got: unknown): Difference[] => [
  { where, saved: described(saved), got: described(got) },
]

/** Columns are padded and arrays are wrapped to fit their numbers, so white space counts only as a separator. */
function tokensOf(text: string): RegExpExecArray[] {
  return [...text.matchAll(TOKEN)]
}

function placeIn(text: string, offset: number): { where: string; rest: string } {
  const lines = text.slice(0, offset).split('\n')
  const where = `line ${lines.length}, column ${lines[lines.length - 1].length + 1}`
  return { where, rest: text.slice(offset).split('\n', 1)[0] }
}

export function compareText(where: string, saved: string, got: string, tolerance: Tolerance): Difference[] {
  if (saved === got) return []
  const [before, after] = [saved, got].map(tokensOf)
  const differences: Difference[] = []
  for (let index = 0; index < Math.max(before.length, after.length); index++) {
    const [a, b] = [before.at(index), after.at(index)]
    if (a?.[0] === b?.[0] || (a?.[1] && b?.[1] && isClose(Number(a[1]), Number(b[1]), tolerance))) continue
    const place = placeIn(saved, a?.index ?? saved.length)
    const position = `${where}, ${place.where}`
    // After other words, nothing lines up any more.
    if (!a?.[1] || !b?.[1])
      return [...differences, ...differing(position, a && place.rest, b && placeIn(got, b.index).rest)]
    differences.push({ where: position, saved: a[1], got: b[1] })
    if (differences.length > MOST_DIFFERENCES) break
  }
  return differences
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null

export function compareJson(where: string, saved: unknown, got: unknown, tolerance: Tolerance): Difference[] {
  if (typeof saved === 'number' && typeof got === 'number')
    return isClose(saved, got, tolerance) ? [] : differing(where, saved, got)
  if (typeof saved === 'string' && typeof got === 'string')
    return compareText(where, saved, got, tolerance).length === 0 ? [] : differing(where, saved, got)
  if (Array.isArray(saved) && Array.isArray(got) && saved.length === got.length)
    return saved.flatMap((item, index) => compareJson(`${where}[${index}]`, item, got[index], tolerance))
  if (isObject(saved) && isObject(got) && !Array.isArray(saved) && !Array.isArray(got))
    return Object.keys({ ...saved, ...got }).flatMap((key) =>
      compareJson(`${where}.${key}`, saved[key], got[key], tolerance),
    )
  return saved === got ? [] : differing(where, saved, got)
}
