import fc from 'fast-check'
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'

const SIDE = 6
const index = fc.nat(SIDE - 1)
const spec = fc.oneof(fc.constant(null), index, fc.tuple(index, index, fc.constantFrom(1, 2, -1)))

function positionsOf(given) {
  if (typeof given === 'number') return [given]
  const [start, stop, step] = given ?? [0, SIDE, 1]
  const positions = []
  for (let i = start; step > 0 ? i < stop : i > stop; i += step) positions.push(i)
  return positions
}

test('the gradients of any slices of one tensor add up, overlapping or not', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(spec, spec), { minLength: 1, maxLength: 12 }), (slices) => {
      const x = wb.zeros([SIDE, SIDE], { requiresGrad: true })
      const expected = new Float32Array(SIDE * SIDE)
      let weight = 0
      const weights = slices.flatMap(([rows, columns]) =>
        positionsOf(rows).flatMap((row) =>
          positionsOf(columns).map((column) => {
            expected[row * SIDE + column] += ++weight
            return weight
          }),
        ),
      )
      wb.concat(slices.map((specs) => x.slice(...specs).flatten())).backward(wb.tensor(weights))
      expect(x.grad.data()).toEqual(expected)
    }),
    { seed: 1, numRuns: wb.deviceInfo().device === 'cpu' ? 300 : 15, endOnFailure: true },
  )
})

test('split has a second derivative', () => {
  const cubes = (x) => wb.concat(x.split(1).slice(1)).pow(3).sum()
  const second = wb.grad((x) => wb.grad(cubes)(x).sum())
  expect(second(wb.tensor([1, 2, 3])).toArray()).toEqual([0, 12, 18])
})

test('take reads from a slice at any offset, and through a reversal', () => {
  const x = wb.tensor(Float32Array.from({ length: 100 }, (_, i) => i))
  expect(x.slice([3, 9]).take([5, 0]).toArray()).toEqual([8, 3])
  expect(x.slice([37, 90]).take([-1, 1]).toArray()).toEqual([89, 38])
  expect(x.flip().flip().take([0, 99]).toArray()).toEqual([0, 99])
})

test("disposing of a parameter's reshape leaves its gradient", () => {
  const w = wb.tensor([1, 2], { requiresGrad: true })
  w.square().sum().backward()
  w.reshape([2]).dispose()
  expect(w.grad.toArray()).toEqual([2, 4])
})
