import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { alongMiddle, COLUMN_SPACES, expectClose, valuesOf } from './reference.js'

const ROWS = [5, 32, 33, 64, 65, 256, 257, 1000, 2048, 2049, 4096, 4097, 70_001].map((length) => [7, length, 1])

describe.each([...ROWS, [1, 1_200_003, 1], ...COLUMN_SPACES].map((space) => [space]))(
  'along the middle of %j',
  (space) => {
    const values = valuesOf(space[0] * space[1] * space[2], space[1])

    test('cumsum matches a plain loop', () => {
      const running = (run) => {
        for (let i = 1; i < run.length; i++) run[i] += run[i - 1]
        return run
      }
      expectClose(
        wb.tensor(values, { shape: space, dtype: 'float32' }).cumsum(1),
        alongMiddle(values, space, running),
        1e-7,
      )
    })

    test('topk and median pick what a stable sort would', () => {
      const tied = values.map((value) => Math.round(value * 40))
      const x = wb.tensor(tied, { shape: space, dtype: 'float32' })
      const k = Math.min(space[1], 9)
      const least = (run) =>
        Array.from(run.keys())
          .sort((a, b) => run[a] - run[b])
          .slice(0, k)
      expectClose(x.topk(k, 1, { largest: false }).indices, alongMiddle(tied, space, least))
      const distinct = wb.tensor(values, { shape: space })
      expectClose(
        distinct.median(1),
        alongMiddle(values, space, (run) => run.sort()[(run.length - 1) >> 1]),
      )
    })

    test('scatterAdd and scatter take an index for each element', () => {
      const bins = 50
      const indices = values.map((value) => Math.floor(Math.abs(value) * (bins - 1)))
      const shape = [space[0], bins, space[2]]
      const [targets, source] = [
        wb.tensor(indices, { shape: space, dtype: 'int32' }),
        wb.tensor(values, { shape: space, dtype: 'float32' }),
      ]
      const binned = (combine) =>
        alongMiddle(values, space, (run) => {
          const cells = new Float64Array(bins)
          for (const value of run) {
            const bin = Math.floor(Math.abs(value) * (bins - 1))
            cells[bin] = combine(cells[bin], value)
          }
          return cells
        })
      expectClose(
        wb.zeros(shape).scatterAdd(1, targets, source),
        binned((a, b) => a + b),
        1e-7,
      )
      expectClose(
        wb.zeros(shape).scatter(1, targets, source),
        binned((_, b) => b),
      )
    })

    test.each(['float32', 'float64'])('a %s sort is stable', (dtype) => {
      const tied = values.map((value) => Math.fround(Math.round(value * 2000) / 7))
      const order = (run) => Array.from(run.keys()).sort((a, b) => run[b] - run[a])
      expectClose(
        wb.tensor(tied, { shape: space, dtype }).argsort(1, { descending: true }),
        alongMiddle(tied, space, order),
      )
    })
  },
)

describe.each([
  [100, 1000],
  [50_000, 3],
  [50_000, 300],
  [200_000, 70_000],
])('%i indices into %i bins', (count, bins) => {
  const indices = Int32Array.from(valuesOf(count, 2), (value) => Math.floor(Math.abs(value) ** 3 * bins) % bins)
  const amounts = valuesOf(count, 3).map((value) => Math.round(value * 1000))
  const filled = (combine) => {
    const result = new Float64Array(bins)
    for (let i = 0; i < count; i++) result[indices[i]] = combine(result[indices[i]], amounts[i])
    return result
  }

  test.each(['float32', 'int32'])('scatterAdd adds them all in %s', (dtype) => {
    expectClose(
      wb.zeros([bins], { dtype }).scatterAdd(0, wb.tensor(indices), wb.tensor(amounts, { dtype })),
      filled((a, b) => a + b),
    )
  })

  test('bincount counts them', () => {
    expectClose(
      wb.tensor(indices).bincount({ minLength: bins }),
      filled((a) => a + 1),
    )
  })

  test('scatter keeps the last', () => {
    expectClose(
      wb.zeros([bins]).scatter(0, wb.tensor(indices), wb.tensor(amounts)),
      filled((_, b) => b),
    )
  })

  test("take's gradient adds whole rows", () => {
    const table = wb.zeros([bins, 5], { requiresGrad: true })
    table
      .take(wb.tensor(indices))
      .mul(wb.tensor(amounts, { shape: [count, 1] }))
      .sum()
      .backward()
    expectClose(
      table.grad.slice(null, 4),
      filled((a, b) => a + b),
    )
  })

  test('nonzero lists the positions in order', () => {
    const positions = Array.from(amounts.keys()).filter((i) => amounts[i] > 900)
    expect(wb.tensor(amounts).gt(900).nonzero().flatten().toArray()).toEqual(positions)
  })
})
