import fc from 'fast-check'
import { expect, test } from 'vitest'
import { divisorWords } from '../../kernel/engine/cuda/commands.js'
import { compose, denseStrides, layoutOf, split } from '../../kernel/engine/layout.js'

const sizeOf = ({ dims }) => dims.reduce((size, dim) => size * dim, 1)
const indicesOf = ({ dims, strides, offset }) =>
  dims.reduce(
    (all, dim, axis) => all.flatMap((index) => Array.from({ length: dim }, (_, i) => index + i * strides[axis])),
    [offset],
  )

/** A slice with any steps, permuted and with a repeated axis, of some shape that has `size` elements. */
function viewOf(size, random) {
  const shape = []
  for (let left = size; left > 1; left /= shape.at(-1)) {
    const divisors = Array.from({ length: left - 1 }, (_, i) => i + 2).filter((divisor) => left % divisor === 0)
    shape.push(random(fc.constantFrom, ...divisors))
  }
  let offset = 0
  const axes = denseStrides(shape).map((stride, axis) => {
    const step = random(fc.constantFrom, 1, 1, 1, -1, 2)
    const start = step < 0 ? shape[axis] - 1 : random(fc.constantFrom, 0, 0, 1)
    offset += start * stride
    return [step < 0 ? shape[axis] : Math.ceil((shape[axis] - start) / step), step * stride]
  })
  axes.push([random(fc.constantFrom, 1, 2, 3), 0])
  const order = random(fc.shuffledSubarray, axes, { minLength: axes.length })
  return layoutOf(
    order.map(([dim]) => dim),
    order.map(([, stride]) => stride),
    offset,
  )
}

test('a composed layout maps as its two parts do in turn', () => {
  let composed = 0
  fc.assert(
    fc.property(fc.gen(), (random) => {
      const second = viewOf(random(fc.constantFrom, 12, 36, 60, 64), random)
      const first = viewOf(sizeOf(second), random)
      const both = compose(first, second)
      if (!both) return
      composed++
      const targets = indicesOf(second)
      expect(indicesOf(both)).toEqual(indicesOf(first).map((index) => targets[index]))
    }),
    { seed: 1, numRuns: 2000 },
  )
  expect(composed).toBeGreaterThan(500)
})

test('the parts of a split layout add up to it', () => {
  fc.assert(
    fc.property(fc.gen(), (random) => {
      const layout = viewOf(72, random)
      const inner = random(fc.constantFrom, ...[1, 2, 3, 4, 6].filter((size) => sizeOf(layout) % size === 0))
      const parts = split(layout, [sizeOf(layout) / inner, inner])
      if (parts)
        expect(indicesOf(parts[0]).flatMap((a) => indicesOf(parts[1]).map((b) => a + b))).toEqual(indicesOf(layout))
    }),
    { seed: 2, numRuns: 500 },
  )
})

test('multiplying by a magic number divides exactly', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 2 ** 31 - 1 }), fc.integer({ min: 0, max: 2 ** 31 - 1 }), (divisor, n) => {
      const [, magic, shift] = divisorWords(divisor).map(BigInt)
      expect(magic).toBeLessThan(2n ** 32n)
      expect(Number((((BigInt(n) * magic) >> 32n) + BigInt(n)) >> shift)).toBe(Math.floor(n / divisor))
    }),
    { seed: 3, numRuns: 2000 },
  )
})
