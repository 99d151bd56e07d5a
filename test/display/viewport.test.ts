import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Viewport } from '../../extension/src/heatmap/viewport.js'
import { sliceSize } from '../../kernel/display/view/geometry.js'

const sides = fc.oneof(fc.integer({ min: 1, max: 600 }), fc.integer({ min: 1, max: 2 ** 33 }))
const share = fc.double({ min: 0, max: 1, noNaN: true })

test('after any zooms the view is inside the slice, and one tile covers it with a pixel for every cell', () => {
  const zooms = fc.array(fc.tuple(fc.constantFrom(0.3, 1.7, 4, 100), share, share))
  const property = fc.property(fc.tuple(sides, sides), zooms, (extent, steps) => {
    const size = sliceSize(extent)
    const view = new Viewport(extent, size)
    for (const [factor, down, across] of steps) view.zoomBy(factor, [down * size[0], across * size[1]])
    const { start, stop, block } = view.window(0)
    for (const axis of [0, 1]) {
      expect(start[axis]).toBeGreaterThanOrEqual(0)
      expect(start[axis]).toBeLessThanOrEqual(view.start[axis])
      expect(stop[axis]).toBeLessThanOrEqual(extent[axis])
      expect(stop[axis] + 1e-4).toBeGreaterThanOrEqual(view.start[axis] + view.span[axis])
      expect((stop[axis] - start[axis]) / block[axis]).toBeLessThanOrEqual(257)
      expect(view.cellSize[axis] * block[axis]).toBeGreaterThan(0.999)
    }
  })
  fc.assert(property, { seed: 7, numRuns: 300 })
})

test('zooming keeps what is under the pointer there, and ends at single elements', () => {
  const view = new Viewport([32768, 32768], [400, 400])
  for (let step = 0; step < 20; step++) view.zoomBy(2, [100.01, 300.01])
  expect(view.elementAt([100.01, 300.01])).toEqual([8192, 24576])
  expect(view.window(0).block).toEqual([1, 1])
})

test('a tall matrix keeps all its columns while its rows spread out', () => {
  const view = new Viewport([100_000, 10], [400, 240])
  view.zoomBy(1000, [200, 120])
  expect(view.span).toEqual([100, 10])
})
