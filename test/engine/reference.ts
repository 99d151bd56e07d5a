// Plain loops over float64 arrays, to check the engine at sizes too large to record.
import { expect } from 'vitest'

/** Seeded values in [-1, 1) that float32 holds exactly. */
export function valuesOf(count, seed = 1) {
  let state = seed
  return Float64Array.from({ length: count }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0
    return (state >> 8) / 2 ** 23
  })
}

/** Applies `change` to each run along the middle axis; it gives a number, or a new run. */
export function alongMiddle(values, [outer, length, inner], change) {
  let result: Float64Array
  for (let o = 0; o < outer; o++)
    for (let i = 0; i < inner; i++) {
      const run = new Float64Array(length)
      for (let r = 0; r < length; r++) run[r] = values[(o * length + r) * inner + i]
      const changed = change(run)
      const out = typeof changed === 'number' ? [changed] : changed
      result ??= new Float64Array(outer * out.length * inner)
      for (let r = 0; r < out.length; r++) result[(o * out.length + r) * inner + i] = out[r]
    }
  return result
}

export function expectClose(tensor, expected, rtol = 0, atol = 0) {
  const actual = tensor.cast('float64').data()
  expect(actual.length).toBe(expected.length)
  const wrong = actual.findIndex((value, i) => !(Math.abs(value - expected[i]) <= atol + rtol * Math.abs(expected[i])))
  if (wrong >= 0) expect.fail(`element ${wrong} of ${actual.length} is ${actual[wrong]}, not ${expected[wrong]}`)
}

export const bitsOf = (tensor) => Buffer.from(tensor.data().buffer).toString('base64')

/** [outer, length, inner] on both sides of each point at which a back end changes how it cuts the work. */
export const ROW_SPACES = [
  ...[1, 2, 7, 10, 16, 17, 47, 48, 100, 129, 1023, 1024, 1025].map((length) => [301, length, 1]),
  ...[4096, 4097, 20000, 32768, 32769, 70000, 131072].map((length) => [5, length, 1]),
  [140, 33000, 1],
  [2, 262144, 1],
  [3, 262147, 1],
  [1, 3_000_001, 1],
]
export const COLUMN_SPACES = [
  [1, 3, 5000],
  [500, 5, 3],
  [7, 70, 15],
  [3, 300, 3],
  [2, 100, 64],
  [4, 33, 1027],
  [1, 200_003, 7],
  [3, 2500, 132],
]
