// Numbers and shapes as text. Nothing here depends on the locale, so outputs compare equal on every machine.
import { shortest } from '../../tensor/decimals.js'
import type { NonFiniteCounts } from './payload.js'

export const VALUE_DIGITS = 5
const STATISTIC_DIGITS = 3

export function formatNumber(value: number, digits = STATISTIC_DIGITS): string {
  if (Number.isNaN(value)) return 'NaN'
  if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf'
  const magnitude = Math.abs(value)
  if (magnitude !== 0 && (magnitude < 1e-3 || magnitude >= 1e6)) {
    return value.toExponential(digits - 1).replace(/\.?0*e\+?/, 'e')
  }
  return String(magnitude >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)))
}

/** Enough digits to tell `low` from `high`, but never so many that rounding noise shows. */
export function digitsToTell(low: number, high: number): number {
  const shared = Math.floor(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low)))
  return shared > 0 ? Math.min(STATISTIC_DIGITS + shared, VALUE_DIGITS) : STATISTIC_DIGITS
}

export function isFloatType(dtype: string): boolean {
  return dtype.includes('float')
}

/** An element to `digits` digits; an integer in full, marked if it passed through a number too small to hold it. */
export function formatElement(value: number, dtype: string, digits?: number): string {
  if (isFloatType(dtype)) return formatNumber(value, digits)
  return Number.isSafeInteger(value) ? String(value) : `≈${formatNumber(value, 15)}`
}

export function formatExact(value: number, dtype: string): string {
  if (dtype === 'bool') return String(value !== 0)
  return isFloatType(dtype) && Number.isFinite(value) ? String(shortest(value, dtype)) : formatElement(value, dtype)
}

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',')
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`
}

/** Only none reads 0% and only all reads 100%. */
export function formatPercent(share: number): string {
  if (share > 0 && share < 0.01) return '<1%'
  if (share > 0.99 && share < 1) return '>99%'
  return `${Math.round(share * 100)}%`
}

export function formatDuration(seconds: number): string {
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 9.95 ? 1 : 0)} s`
  const whole = Math.round(seconds)
  const minutes = Math.floor(whole / 60)
  return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

/** A shape or an index. */
export function formatList(items: readonly (number | string)[]): string {
  return `[${items.join(', ')}]`
}

export function formatType(dtype: string, shape: readonly number[]): string {
  return `${dtype} ${shape.length === 0 ? 'scalar' : formatList(shape)}`
}

export const NON_FINITE_NAMES = { nan: 'NaN', positiveInfinity: '+inf', negativeInfinity: '-inf' } as const

/** The kinds of non-finite value that occur, each with a text such as "3 × NaN". */
export function describeNonFinite(counts: NonFiniteCounts): { kind: keyof NonFiniteCounts; text: string }[] {
  return (Object.keys(NON_FINITE_NAMES) as (keyof NonFiniteCounts)[])
    .filter((kind) => counts[kind] > 0)
    .map((kind) => ({ kind, text: `${formatCount(counts[kind])} × ${NON_FINITE_NAMES[kind]}` }))
}

/** Floats with one number of decimals, so that their points line up, unless that would round one of them away. */
export function formatAligned(values: readonly number[]): string[] {
  const magnitudes = values.map(Math.abs).filter((magnitude) => magnitude > 0 && magnitude < Infinity)
  const most = VALUE_DIGITS - 1 - Math.floor(Math.log10(Math.max(1, ...magnitudes)))
  if (most < 0 || Math.max(...magnitudes) < 0.1 || Math.min(...magnitudes) < 10 ** -most) {
    return values.map((value) => formatNumber(value, VALUE_DIGITS))
  }
  const decimalsOf = (magnitude: number): number => String(Number(magnitude.toFixed(most))).split('.')[1]?.length ?? 0
  const decimals = Math.max(...magnitudes.map(decimalsOf))
  return values.map((value) => (Number.isFinite(value) ? value.toFixed(decimals) : formatNumber(value)))
}

/** Formatted elements as nested lists with aligned columns. */
export function formatNested(values: readonly string[], shape: readonly number[]): string {
  if (shape.length === 0) return values[0]
  const width = shape.length > 1 ? Math.max(...values.map((text) => text.length)) : 0
  const nest = (axis: number, offset: number): string => {
    if (axis === shape.length) return values[offset].padStart(width)
    const inner = shape.length - axis - 1
    const separator = inner === 0 ? ', ' : `,${'\n'.repeat(Math.min(inner, 2))}${' '.repeat(axis + 1)}`
    const items = Array.from({ length: shape[axis] }, (_, index) => nest(axis + 1, offset * shape[axis] + index))
    return `[${items.join(separator)}]`
  }
  return nest(0, 0)
}

/** The parts that are present, as one line of a text form. */
export function textLine(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('  ')
}
