// Looks for valleys: the share of the copy bandwidth that row and column work reaches, over widths that nothing was
// tuned to. It prints a table, and writes a chart if given a file name.
import { writeFileSync } from 'node:fs'
import type { Tensor } from 'warpbook'
import * as wb from 'warpbook'
import { chartOf } from './chart.js'
import { withGradient } from './workloads.js'

const WIDTHS = [2, 5, 13, 24, 50, 96, 333, 768, 1500, 5001, 12288, 20000, 50257, 100000, 151936, 262144]
const BYTES = wb.deviceInfo().device === 'cpu' ? 2 ** 26 : 2 ** 29

interface Series {
  readonly dtype?: wb.DType
  /** The input's bytes are moved this many times, beside a result or a label for each row. */
  readonly passes: number
  readonly rowBytes?: number
  readonly prepare: (x: Tensor) => () => Tensor[]
}

function crossEntropy(x: Tensor, options?: Parameters<typeof wb.crossEntropy>[2]): () => Tensor[] {
  const labels = wb.randint(0, x.shape[1], [x.shape[0]])
  wb.eval(labels)
  return withGradient(x, (input) => wb.crossEntropy(input, labels, options))
}

function stored(x: Tensor): Tensor {
  return wb.parameter(x, { requiresGrad: false })
}

/** Runs `job` on a view of x's shape whose columns lie in order in memory. */
const transposed =
  (job: (view: Tensor) => Tensor): Series['prepare'] =>
  (x) => {
    const view = stored(x.T).T
    return () => [job(view)]
  }

const SERIES: Record<string, Series> = {
  sum: { passes: 1, prepare: (x) => () => [x.sum(1)] },
  'sum, middle axis': { passes: 1, prepare: (x) => () => [x.reshape([-1, x.shape[1], 64]).sum(1)] },
  'x.T.sum(1)': { passes: 1, prepare: transposed((view) => view.sum(1)) },
  'x.T.sum(0)': { passes: 1, rowBytes: 0, prepare: transposed((view) => view.sum(0)) },
  'x.T.sum()': { passes: 1, rowBytes: 0, prepare: transposed((view) => view.sum()) },
  'x.T.softmax()': { passes: 2, rowBytes: 0, prepare: transposed((view) => view.softmax()) },
  softmax: { passes: 2, rowBytes: 0, prepare: (x) => () => [x.softmax()] },
  'cross-entropy + grad': { passes: 2, prepare: crossEntropy },
  'the same, bfloat16': { dtype: 'bfloat16', passes: 2, prepare: crossEntropy },
  'the same, smoothed and weighted': {
    passes: 2,
    // The labels are read twice, since no gradient can be written before the total of their weights is known.
    rowBytes: 8,
    prepare: (x) => crossEntropy(x, { labelSmoothing: 0.1, weight: stored(wb.rand([x.shape[1]])) }),
  },
}

const microseconds = (run: () => Tensor[]): number => wb.timeit(() => wb.eval(...run()), { batches: 3 }).median

function copyBandwidth(): number {
  const x = stored(wb.randn([BYTES / 4]))
  return (2 * BYTES) / microseconds(() => [x.neg()])
}

function shareOf(
  { dtype = 'float32', passes, rowBytes = 4, prepare }: Series,
  width: number,
  bandwidth: number,
): number {
  const rows = 64 * Math.round(BYTES / wb.itemSize(dtype) / width / 64)
  const x = stored(wb.randn([rows, width], { dtype }))
  return (passes * x.size * wb.itemSize(dtype) + rowBytes * rows) / microseconds(prepare(x)) / bandwidth
}

const bandwidth = copyBandwidth()
const shares = Object.entries(SERIES).map(([name, series]) => ({
  name,
  values: WIDTHS.map((width) => shareOf(series, width, bandwidth)),
}))
console.log(`${wb.deviceInfo().name}: per cent of an elementwise kernel's ${(bandwidth / 1000).toFixed(0)} GB/s\n`)
console.log(`| Width | ${shares.map(({ name }) => name).join(' | ')} |\n${'| ---: '.repeat(shares.length + 1)}|`)
for (const [i, width] of WIDTHS.entries())
  console.log(`| ${width} | ${shares.map(({ values }) => (100 * values[i]).toFixed(0)).join(' | ')} |`)
if (process.argv[2]) writeFileSync(process.argv[2], chartOf(WIDTHS, shares))
