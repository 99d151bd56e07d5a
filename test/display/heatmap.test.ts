import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { decodeOverview } from '../../extension/src/heatmap/tiles.js'
import { parseBundle } from '../../extension/src/schema.js'
import { setDisplayHost, startCell } from '../../kernel/display/host.js'
import { gradTable, heatmap } from '../../kernel/display/index.js'
import { pool } from '../../kernel/display/pooling.js'
import { Level } from '../../kernel/display/view/colors.js'
import * as wb from '../../kernel/tensor/index.js'
import { noise, notebook, type Output, SEEDED, useNotebook } from './notebook.js'

useNotebook()
const shown = (...args: Parameters<typeof heatmap>) => notebook.run(() => heatmap(...args))
const levelsIn = (output: Output) => decodeOverview(output.payload, output.png)
const counting = (shape: number[]) =>
  wb
    .arange(shape.reduce((a, b) => a * b))
    .cast('float32')
    .reshape(shape)

test('pooling gives the extremes of every block, ragged edges included', () => {
  const triple = (max: number) =>
    fc.tuple(fc.integer({ min: 1, max }), fc.integer({ min: 1, max }), fc.integer({ min: 1, max }))
  const property = fc.property(triple(9), triple(5), (shape, block) => {
    const values = noise(shape[0] * shape[1] * shape[2])
    const blocks = new Map<string, number[]>()
    for (const [at, value] of values.entries()) {
      const index = [Math.floor(at / shape[1] / shape[2]), Math.floor(at / shape[2]) % shape[1], at % shape[2]]
      const key = index.map((place, axis) => Math.floor(place / block[axis])).join()
      blocks.set(key, [...(blocks.get(key) ?? []), value])
    }
    const { lows, highs } = pool(wb.tensor(values, { shape }), block)
    expect([...lows]).toEqual([...blocks.values()].map((members) => Math.min(...members)))
    expect([...highs]).toEqual([...blocks.values()].map((members) => Math.max(...members)))
  })
  fc.assert(property, SEEDED)
})

test('a lone NaN, infinity or spike marks exactly its own cell, wherever it is', () => {
  const shapes = fc.constantFrom([1, 1, 70_001], [1, 601, 523], [1, 3001, 3], [5, 130, 257], [201, 40, 9])
  const oddities = fc.constantFrom(
    [NaN, Level.nan],
    [Infinity, Level.positiveInfinity],
    [-Infinity, Level.negativeInfinity],
    [50, Level.over],
    [-50, Level.under],
  )
  const property = fc.property(
    shapes,
    oddities,
    fc.nat(),
    fc.constantFrom(0, 10),
    (shape, [value, level], pick, offset) => {
      const values = noise(shape[0] * shape[1] * shape[2]).map((plain) => plain + offset)
      const at = pick % 3 === 0 ? values.length - 1 : pick % values.length
      values[at] = value
      const output = shown(wb.tensor(values, { shape }))
      const { block } = output.payload
      const index = [Math.floor(at / shape[1] / shape[2]), Math.floor(at / shape[2]) % shape[1], at % shape[2]]
      const cell = index.reduce(
        (sum, place, axis) => sum * Math.ceil(shape[axis] / block[axis]) + Math.floor(place / block[axis]),
        0,
      )
      const marked = [...levelsIn(output).entries()].filter(([, found]) => found < Level.first)
      expect(marked).toEqual([[cell, level]])
      expect(output.html).toContain('warpbook-ring')
      expect(output.text.split('\n').slice(1, -1).join('')).toMatch(/[NIi^v]/)
    },
  )
  fc.assert(property, SEEDED)
})

test('the entries of a sparse matrix survive downsampling, on either scale', () => {
  const values = new Float32Array(1024 * 1024)
  for (let row = 0; row < 1024; row++) values[row * 1025] = 0.1 + row / 1024
  for (const scale of ['linear', 'log'] as const) {
    const levels = levelsIn(shown(wb.tensor(values, { shape: [1024, 1024] }), { scale }))
    expect(levels.filter((level) => level !== levels[1])).toHaveLength(256)
  }
})

test('a confusion matrix has its class names and counts in every form', () => {
  const classes = ['cat', '<b>$dog$</b>']
  const counts = wb.tensor(Int32Array.of(50, 3, 7, 1200), { shape: [2, 2] })
  const output = shown(counts, { title: 'a < b', rowLabels: classes, columnLabels: classes })
  expect(output.text.split('\n')).toEqual([
    'a < b  int32 [2, 2]  min 3  max 1200',
    '              cat  <b>$dog$</b>',
    '         cat   50             3',
    '<b>$dog$</b>    7          1200',
  ])
  expect(output.html).toContain('>&lt;b&gt;$dog$&lt;/b&gt;<')
  expect(output.html).toContain('>1200<')
  expect(output.html).not.toContain('<b>')
  expect(output.payload.values).toEqual([50, 3, 7, 1200])
})

test('as text, facets stand side by side in shades', () => {
  const slices = wb.tensor([0, 0.5, 1]).reshape([3, 1, 1]).expand([3, 2, 20])
  const line = ['·', '▒', '█'].map((shade) => shade.repeat(20)).join(' ')
  expect(shown(slices).text.split('\n').slice(1)).toEqual([line, line, '0 ·░▒▓█ 1'])
})

test('the PNG is blue below zero, near white at zero and red above', () => {
  const { data, width, palette = [] } = shown([[-1, 0, 1]]).picture
  const [negative, zero, positive] = [0, width >> 1, width - 1].map((pixel) => palette[data[pixel]])
  expect(negative[2] - negative[0]).toBeGreaterThan(100)
  expect(Math.min(...zero)).toBeGreaterThan(230)
  expect(positive[0] - positive[2]).toBeGreaterThan(100)
})

test('any shape, dtype and content gives a payload that the extension accepts', () => {
  const shapes = fc.array(fc.constantFrom(0, 1, 1, 2, 3, 17, 70), { maxLength: 4 })
  const dtypes = fc.constantFrom(
    ...(['float32', 'float64', 'float16', 'bfloat16', 'int32', 'int64', 'uint8', 'bool'] as const),
  )
  const fills = fc.array(fc.constantFrom(0, 1, -3, 1e-30, 3e38, -3e38, NaN, Infinity, -Infinity), {
    minLength: 1,
    maxLength: 3,
  })
  const property = fc.property(shapes, dtypes, fills, fc.constantFrom('linear', 'log'), (shape, dtype, fill, scale) => {
    const size = shape.reduce((a, b) => a * b, 1)
    fc.pre(size < 400_000)
    const values = Float32Array.from({ length: size }, (_, index) =>
      dtype.includes('float') ? fill[index % fill.length] : index % 7,
    )
    const output = shown(wb.tensor(values, { shape }).cast(dtype), { scale })
    expect(parseBundle(output.bundle).payload).toMatchObject({ kind: size === 0 ? 'summary' : 'heatmap', shape, dtype })
    expect(output.html.replace(/base64,[^"]*/g, '') + output.text).not.toMatch(/undefined|NaNpx|Infinitypx/)
    if (size > 0) expect(levelsIn(output)).not.toContain(Level.gap)
  })
  fc.assert(property, { ...SEEDED, numRuns: 150 })
})

test('an output stays under 200 KB even when nothing in it compresses', () => {
  for (const shape of [
    [256, 256],
    [2048, 2048],
    [64, 100, 100],
    [2, 500, 500],
  ]) {
    const output = shown(wb.tensor(noise(shape.reduce((a, b) => a * b)), { shape }))
    expect(JSON.stringify(output.bundle).length).toBeLessThan(200_000)
  }
})

test.each([
  [() => heatmap('x' as never), /heatmap: expected a tensor or an array of numbers, got 'x'/],
  [() => heatmap([[1, 2]], { columnLabels: ['a'] }), /columnLabels has 1 labels for 2 columns/],
  [() => heatmap([[1]], { range: [1, 1] }), /range must be two finite numbers, the lower first, got \[1, 1\]/],
  [() => heatmap([[1]], { scale: 'sqrt' as never }), /scale must be 'linear' or 'log', got 'sqrt'/],
  [() => heatmap([[1]], { colour: 1 } as never), /there is no option 'colour'; it has title/],
])('bad input %# is a clear error', (call, message) => {
  expect(call).toThrow(message)
})

describe('tiles', () => {
  test('hold exact values, or the extreme of each block', () => {
    const output = shown(counting([2, 3, 300, 400]))
    const at = (row: number, column: number) => 4 * 300 * 400 + row * 400 + column
    expect(notebook.tile(output, [10, 398], [12, 400], [1, 1], 4).values).toEqual([
      at(10, 398),
      at(10, 399),
      at(11, 398),
      at(11, 399),
    ])
    expect(notebook.tile(output, [0, 0], [4, 7], [4, 4], 4).values).toEqual([at(3, 3), at(3, 6)])
  })

  test('keep float64 and large integers exact, for a vector too', () => {
    const doubles = Float64Array.from({ length: 2000 }, (_, index) => 1 + index * 2 ** -50)
    expect(notebook.tile(shown(wb.tensor(doubles)), [0, 5], [1, 6]).values).toEqual([doubles[5]])
    const integers = Int32Array.from({ length: 2000 }, (_, index) => 2 ** 30 + index)
    expect(notebook.tile(shown(wb.tensor(integers)), [0, 5], [1, 6]).values).toEqual([2 ** 30 + 5])
  })

  test('are refused outside the tensor, when too large, and for an unknown output', () => {
    const output = shown(counting([300, 400]))
    for (const [start, stop] of [
      [
        [-1, 0],
        [1, 1],
      ],
      [
        [299, 0],
        [301, 1],
      ],
      [
        [0, 0],
        [300, 400],
      ],
      [
        [0.5, 0],
        [1, 1],
      ],
    ]) {
      expect(notebook.tile(output, start, stop).error).toMatch(/No such tile/)
    }
    expect(notebook.ask({ type: 'tile', source: 'old' }).error).toMatch(/earlier run/)
  })

  test('never show a value that a parameter took later', () => {
    const [small, large] = [100, 1100].map((side) => wb.parameter(wb.ones([side, side])))
    const outputs = [shown(small), shown(large)]
    for (const weights of [small, large]) weights.assign(weights.add(1))
    expect(notebook.tile(outputs[0], [0, 0], [1, 1]).values).toEqual([1])
    expect(notebook.tile(outputs[1], [0, 0], [1, 1]).error).toMatch(/have changed/)
  })

  test('come from a large unnamed tensor until the next cell, and then it is freed', async () => {
    setFlagsFromString('--expose-gc')
    const collect = async () => {
      await new Promise((resolve) => setTimeout(resolve))
      runInNewContext('gc')()
    }
    const named = counting([1100, 1100])
    const outputs = [shown(named), shown(counting([40, 40])), shown(counting([1100, 1100]))]
    const corners = () =>
      outputs.map((output) => notebook.tile(output, [0, 1], [1, 2])).map(({ values, error }) => error ?? values)
    await collect()
    expect(corners()).toEqual([[1], [1], [1]])
    startCell()
    await collect()
    expect(corners()).toEqual([[1], [1], expect.stringMatching(/has been freed/)])
    expect(named.size).toBe(1100 * 1100)
  })

  test('do not keep what a synchronous loop showed, in heatmaps or in gradient tables', () => {
    const w = wb.parameter(wb.ones([1100, 1100]))
    const liveAfter = (steps: number) => {
      for (let step = 0; step < steps; step++) {
        w.zeroGrad()
        w.square().sum().backward()
        heatmap(w.mul(2))
        heatmap(w)
        gradTable({ w })
        w.assign(w.add(1))
      }
      return wb.memory().live
    }
    const early = liveAfter(1)
    expect(liveAfter(6) - early).toBeLessThan(w.size * 4)
  })

  test('are not offered where the host has no comms', () => {
    setDisplayHost({ show: (bundle) => notebook.show(bundle), update() {} })
    expect(shown(counting([300, 400])).details.source).toBeUndefined()
  })
})
