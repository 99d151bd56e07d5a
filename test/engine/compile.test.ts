// NVRTC needs no GPU, so every family of kernel is compiled here for the oldest card that we support and for Hopper.
import { describe, expect, test } from 'vitest'
import { instructionSet } from '../../kernel/engine/cuda/interpreter/codes.js'
import { COLLECT } from '../../kernel/engine/cuda/reader.js'
import * as wb from '../../kernel/index.js'
import { shuffled, standardNormal } from '../../kernel/tensor/ops/draws.js'
import { wrap } from '../../kernel/tensor/tensor.js'
import { compile } from './compile.js'
import { dryGpu } from './dry-gpu.js'

const UNARY = 'neg abs sign relu sqrt exp expm1 log log1p sin cos erf tanh sigmoid gelu floor ceil round'.split(' ')
const BINARY = 'add sub mul div mod pow maximum minimum eq ne lt le'.split(' ')
const REDUCTIONS = 'sum prod mean max min argmax argmin logsumexp var std'.split(' ')

function everyReduction(x, axis) {
  for (const name of REDUCTIONS) x[name](axis)
  for (const p of [2, 3, 2.5, -1]) x.norm(p, axis)
}

const FAMILIES = {
  elementwise({ stored }) {
    for (const dtype of ['float32', 'float64', 'float16', 'bfloat16', 'int32', 'int64', 'uint8']) {
      const x = stored([1001], dtype)
      for (const name of UNARY) x[name]().cast(dtype)
      for (const name of BINARY) x[name](x.flip())
    }
  },
  views({ stored }) {
    const x = stored([6, 7, 8])
    x.permute([2, 0, 1]).add(x.flip().reshape([8, 6, 7]))
    wb.concat([x, x.slice(null, [0, 1]).expand([6, 2, 8])], 1).tril()
  },
  products: ({ stored }) => stored([5, 7]).matmul(stored([7, 3])),
  rows: ({ stored }) => ['float32', 'float64'].map((dtype) => everyReduction(stored([9, 1001], dtype), 1)),
  'transposed rows and columns': ({ stored }) =>
    [100, 300_000].flatMap((length) => [0, 1].map((axis) => stored([length, 9]).T.var(axis))),
  'staged and skewed rows'({ stored }) {
    for (const dtype of ['float32', 'float64', 'bfloat16', 'uint8']) stored([333, 1001], dtype).T.argmax()
    for (const width of [333, 1500, 20_000]) stored([width, 300]).T.softmax()
    stored([100_001, 3]).T.var()
    stored([101, 99]).T.exp()
  },
  totals: ({ stored, parameter }) => wb.crossEntropy(parameter([2 ** 20, 10]), stored([2 ** 20], 'int32')).backward(),
  columns: ({ stored }) => ['float32', 'float64'].map((dtype) => everyReduction(stored([1001, 9], dtype), 0)),
  integers: ({ stored }) =>
    ['uint8', 'int32', 'int64'].map((dtype) => stored([9, 100], dtype)).map((x) => [x.sum(), x.max(), x.argmin()]),
  softmax({ stored }) {
    for (const width of [10, 50, 1000, 1001, 32768, 131072, 2 ** 20]) stored([256, width]).softmax()
    stored([64, 100, 12]).softmax(1)
  },
  losses({ stored, parameter }) {
    for (const loss of [wb.mseLoss, wb.bceLoss, wb.bceWithLogitsLoss, wb.categoricalCrossEntropy])
      loss(parameter([64, 10]), stored([64, 10])).backward()
    for (const loss of [wb.crossEntropy, wb.nllLoss])
      loss(parameter([64, 1000], 'bfloat16'), stored([64], 'int64'), { weight: stored([1000]) }).backward()
  },
  'more than 2^32 elements'({ stored }) {
    stored([65537, 65536], 'uint8').T.add(1).sum()
    stored([65537, 65536], 'uint8').T.max(1)
    for (const axis of [undefined, 0]) stored([1001, 2 ** 23], 'uint8').T.max(axis)
    stored([1001, 2 ** 23], 'float16').T.softmax()
    stored([2 ** 30, 7], 'float16')
      .logsumexp(1)
      .mean()
    for (const width of [7, 101, 1001]) stored([Math.ceil(2 ** 33 / width), width], 'float16').softmax()
  },
  random: ({ device }) => ['float32', 'float64'].map((dtype) => wrap(standardNormal([1001], dtype, device))),
  scans: ({ stored }) =>
    ['float32', 'float64', 'int64'].map((dtype) => [0, 1].map((axis) => stored([100, 5000], dtype).cumsum(axis))),
  sorts: ({ stored }) =>
    ['float32', 'float64'].map((dtype) => [100, 2000, 5000].map((width) => stored([3, width], dtype).sort())),
  shuffles: ({ device }) => wrap(shuffled(5000, device)),
  selections: ({ stored }) => ['float32', 'float64'].map((dtype) => stored([300, 1000], dtype).topk(5)),
  scatters({ stored }) {
    stored([10]).scatterAdd(0, stored([10_000], 'int64'), 1)
    stored([100], 'int32').bincount()
    stored([5000], 'bool').nonzero()
    const indices = stored([100], 'int32')
    for (const dtype of ['float32', 'float64', 'int32'])
      stored([10], dtype).scatterAdd(0, indices, 1).scatter(0, indices, 2)
  },
}

test('the kernel that collects results compiles', () => {
  expect(compile([COLLECT.source], 75)[0].toString('latin1')).toContain('.text.collect')
})

describe.each([75, 90])('sm_%i', (capability) => {
  test.each([2048, 4096, 16_384, 131_072])('batches of over %i rows, up to twice that, share their code', (least) => {
    const { sources, stepsOf, stored, parameter } = dryGpu(capability)
    const sourcesAfter = (rows) => {
      stepsOf(() => stored([rows]).softmax())
      stepsOf(() => wb.crossEntropy(parameter([rows, 100]), stored([rows], 'int32')).backward())
      return sources.size
    }
    const first = sourcesAfter(least + 4)
    for (let eighths = 9; eighths <= 16; eighths++) expect(sourcesAfter((least * eighths) / 8)).toBe(first)
  })

  test('compiles the interpreter', () => {
    expect(compile([instructionSet().source], capability)[0].toString('latin1')).toContain('.text.interpreter')
  })

  test.each(Object.keys(FAMILIES))('compiles %s', (family) => {
    const gpu = dryGpu(capability)
    gpu.stepsOf(() => FAMILIES[family](gpu))
    expect(gpu.sources.size).toBeGreaterThan(0)
    for (const cubin of compile([...gpu.sources], capability))
      expect(cubin.toString('latin1')).toMatch(/\.text\.(fused|bulk|product)\0/)
  })
})
