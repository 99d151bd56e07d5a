import { expect } from 'vitest'
import type * as wb from '../../kernel/index.js'

type Nested = number | Nested[]

/** Expects a tensor's values, nested as given, within a relative error. Zero, NaN and the infinities must be exact. */
export function expectNear(actual: wb.Tensor | null | undefined, expected: Nested, error = 1e-6) {
  const snap = (value: Nested, target: Nested | undefined): Nested => {
    if (Array.isArray(value)) return value.map((entry, index) => snap(entry, (target as Nested[])?.[index]))
    const isNear = Number.isFinite(target) && Math.abs(value - Number(target)) <= error * Math.abs(Number(target))
    return isNear ? Number(target) : value
  }
  expect(actual && snap(actual.toArray(), expected)).toEqual(expected)
}

/** Expects an error whose message holds every one of the parts. */
export function expectError(action: () => unknown, ...parts: (string | RegExp)[]) {
  let message = 'nothing was thrown'
  try {
    action()
  } catch (error) {
    message = (error as Error).message
  }
  for (const part of parts) expect(message).toMatch(part)
}

/** A tensor's shape, dtype and values, for comparing bits. */
export function contents(tensor: wb.Tensor) {
  return { shape: tensor.shape, dtype: tensor.dtype, data: tensor.data() }
}
