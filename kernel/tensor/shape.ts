// Shapes and axes: the checks that every op makes of them, and how messages print them.
import { unravel } from '../engine/arithmetic.js'

export type Shape = readonly number[]

/** One axis or several, negative from the end. */
export type Axes = number | readonly number[]

export const MAX_RANK = 32
export const MAX_SIZE = 2 ** 40
const MAX_SHOWN = 60

export const SCALAR: Shape = []

export const showShape = (shape: readonly unknown[]): string => `[${shape.join(', ')}]`

const withArticle = (noun: string): string => `${/^[AEIO]/i.test(noun) ? 'an' : 'a'} ${noun}`

/** Any value, briefly, for an error message. */
export function show(value: unknown): string {
  if (typeof value === 'string') return `'${value.slice(0, MAX_SHOWN)}'`
  if (Array.isArray(value)) {
    const items = value.slice(0, MAX_RANK + 1).map((item) => (Array.isArray(item) ? '[…]' : show(item)))
    return showShape(value.length > items.length ? [...items, '…'] : items)
  }
  if (typeof value === 'function') return 'a function'
  return typeof value === 'object' && value !== null ? withArticle(value.constructor?.name || 'record') : String(value)
}

export function sameShape(a: Shape, b: Shape): boolean {
  if (a === b) return true
  if (a.length !== b.length) return false
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false
  return true
}

export function requireInteger(op: string, name: string, value: unknown, least = Number.MIN_SAFE_INTEGER): number {
  if (Number.isSafeInteger(value) && (value as number) >= least) return (value as number) + 0
  const bound = least === Number.MIN_SAFE_INTEGER ? '' : ` of at least ${least}`
  throw new RangeError(`${op}: ${name} must be a whole number${bound}, not ${show(value)}`)
}

export function requireNumber(op: string, name: string, value: unknown): number {
  if (typeof value === 'number' && !Number.isNaN(value)) return value
  throw new TypeError(`${op}: ${name} must be a number, not ${show(value)}`)
}

export function requireChoice<T extends string>(op: string, name: string, value: T, choices: readonly T[]): T {
  if (choices.includes(value)) return value
  throw new RangeError(`${op}: ${name} must be one of ${choices.map(show).join(', ')}, not ${show(value)}`)
}

/** The number of elements, within the limits. */
export function sizeOf(op: string, shape: Shape): number {
  if (shape.length > MAX_RANK) throw new RangeError(`${op}: a tensor has at most ${MAX_RANK} axes, not ${shape.length}`)
  let size = 1
  let span = 1
  for (const dim of shape) {
    size *= dim
    span *= dim || 1
  }
  if (span > MAX_SIZE) throw new RangeError(`${op}: a tensor has at most 2^40 elements, not ${showShape(shape)}`)
  return size
}

/** Reads an array once, so that what is checked is what is used. Undefined if it is not one, or is too long. */
export function copyOfList<T>(list: readonly T[], most: number): T[] | undefined {
  const length = Array.isArray(list) ? list.length : Number.NaN
  if (!(length <= most)) return undefined
  const copy: T[] = []
  for (let i = 0; i < length; i++) copy.push(list[i])
  return copy
}

/** A private copy of a shape that the user gave. `least` is -1 where that stands for a size to work out. */
export function checkedShape(op: string, shape: unknown, least = 0): number[] {
  const dims = copyOfList(shape as Shape, MAX_RANK)
  if (!dims?.every((dim) => Number.isSafeInteger(dim) && dim >= least))
    throw new RangeError(
      `${op}: a shape is an array of at most ${MAX_RANK} whole numbers, none negative, not ${show(shape)}`,
    )
  return dims.map((dim) => dim + 0)
}

/** A 0-d tensor answers to axis 0 and -1, as in PyTorch. */
export function axisOf(op: string, axis: number, shape: Shape, rank: number = Math.max(1, shape.length)): number {
  if (!Number.isInteger(axis) || axis < -rank || axis >= rank)
    throw new RangeError(`${op}: axis ${show(axis)} is out of range for shape ${showShape(shape)}`)
  return axis < 0 ? axis + rank : axis + 0
}

/** In ascending order; all of them if none is named. */
export function axesOf(op: string, axes: Axes | undefined, shape: Shape): number[] {
  const named = axes === undefined || axes === null ? [] : (copyOfList(axes as Shape, MAX_RANK) ?? [axes as number])
  if (named.length === 0) return shape.map((_, axis) => axis)
  const sorted = named.map((axis) => axisOf(op, axis, shape)).sort((a, b) => a - b)
  if (sorted.some((axis, i) => axis === sorted[i - 1]))
    throw new RangeError(`${op}: axes ${show(axes)} name one axis of shape ${showShape(shape)} twice`)
  return shape.length === 0 ? [] : sorted
}

export function broadcastShapes(op: string, a: Shape, b: Shape): Shape {
  if (b.length === 0 || sameShape(a, b)) return a
  if (a.length === 0) return b
  const shape = new Array<number>(Math.max(a.length, b.length))
  for (let back = 1; back <= shape.length; back++) {
    const first = back <= a.length ? a[a.length - back] : 1
    const second = back <= b.length ? b[b.length - back] : 1
    if (first !== second && first !== 1 && second !== 1)
      throw new RangeError(`${op}: shapes do not broadcast: ${showShape(a)} and ${showShape(b)}`)
    shape[shape.length - back] = first === 1 ? second : first
  }
  return shape
}

/** A flat position as an index into the shape, for messages. */
export function showPosition(position: number, shape: Shape): string {
  return shape.length <= 1 ? String(position) : showShape(unravel(position, shape))
}
