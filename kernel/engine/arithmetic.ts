// The extension bundles this file too, so it imports nothing.

export const ceilDiv = (a: number, b: number): number => Math.ceil(a / b)
export const roundUp = (a: number, step: number): number => ceilDiv(a, step) * step
export const clamp = (a: number, low: number, high: number): number => Math.max(low, Math.min(high, a))

export function powerOfTwoAtLeast(a: number): number {
  let power = 1
  while (power < a) power *= 2
  return power
}

export function product(values: readonly number[], from = 0, to: number = values.length): number {
  let result = 1
  for (let i = from; i < to; i++) result *= values[i]
  return result
}

/** A flat position as an index into the shape. */
export function unravel(position: number, shape: readonly number[]): number[] {
  return shape.map((size, axis) => Math.floor(position / product(shape, axis + 1)) % size)
}
