// Ops of each family at a small and a large size. bench/peer_torch.py has the same ones under the same names.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Tensor } from 'warpbook'
import * as wb from 'warpbook'
import { type Data, shaped, type Workload } from './workloads.js'

interface Inputs {
  readonly x: Tensor
  /** Of x's shape, in [0, 1). */
  readonly y: Tensor
  /** Row numbers, one a row, and column numbers of x's shape. */
  readonly rows: Tensor
  readonly columns: Tensor
  /** x's values in JavaScript. */
  readonly host: wb.TensorData
}

type Job = () => Tensor | Tensor[]

const PIECES = 8
/** Text and deflate are slow, so they get at most this many rows of ten numbers. */
const TABLE_ROWS = 50_000

/** Its result is not compared, since each library has a random stream of its own or none on the device. */
function unchecked(result: unknown): Tensor[] {
  if (result instanceof wb.Tensor) wb.eval(result)
  return []
}

function withGradient(x: Tensor, loss: (input: Tensor) => Tensor): Tensor[] {
  const { value, grad } = wb.valueAndGrad(loss)(x)
  return [value, grad]
}

const FAMILIES: Record<string, Record<string, (inputs: Inputs) => Tensor | Tensor[]>> = {
  Elementwise: {
    arithmetic: ({ x, y }) => x.mul(y),
    'row broadcast': ({ x, y }) => x.add(y.slice(0)),
    'column broadcast': ({ x, y }) => x.add(y.slice(null, [0, 1])),
    transcendental: ({ x }) => x.tanh(),
    gelu: ({ x }) => x.gelu(),
    power: ({ x, y }) => y.pow(x),
    comparison: ({ x, y }) => x.gt(y),
    where: ({ x, y }) => wb.where(x.gt(0), x, y),
    cast: ({ x }) => x.cast('float16'),
  },
  Reductions: {
    'row max': ({ x }) => x.max(1),
    'column mean': ({ x }) => x.mean(0),
    std: ({ x }) => x.std(1),
    'norm p=2.5': ({ x }) => x.norm(2.5, 1),
    'column softmax': ({ x }) => x.softmax(0),
  },
  Scans: {
    'row cumsum': ({ y }) => y.cumsum(1),
    'column cumsum': ({ y }) => y.cumsum(0),
    'whole cumsum': ({ y }) => y.flatten().cumsum(0),
  },
  'Sorting and order statistics': {
    'row sort': ({ x }) => x.sort(1).values,
    'whole sort': ({ x }) => x.flatten().sort().values,
    topk: ({ x }) => x.topk(10).values,
    median: ({ x }) => x.median(1),
    quantile: ({ x }) => x.quantile(0.3, 1),
    unique: ({ columns }) => columns.unique(),
    bincount: ({ columns }) => columns.flatten().bincount(),
  },
  Views: {
    'transposed copy': ({ x }) => x.T.neg(),
    'strided slice': ({ x }) => x.slice([0, null, 2], [1, null]).neg(),
    concat: ({ x, y }) => wb.concat([x, y], 1),
    pad: ({ x }) =>
      x.pad([
        [1, 1],
        [2, 2],
      ]),
    tril: ({ x }) => x.tril(),
  },
  'Gather, scatter and masks': {
    take: ({ x, rows }) => x.take(rows),
    gather: ({ x, columns }) => x.gather(1, columns),
    scatter: ({ x, columns }) => x.scatter(1, columns, 1),
    scatterAdd: ({ x, y, columns }) => x.scatterAdd(1, columns, y),
    maskedSelect: ({ x }) => x.maskedSelect(x.gt(0)),
    nonzero: ({ x }) => x.gt(1).nonzero(),
  },
  Draws: {
    uniform: ({ x }) => unchecked(wb.rand(x.shape)),
    normal: ({ x }) => unchecked(wb.randn(x.shape)),
    randint: ({ x }) => unchecked(wb.randint(0, 1000, x.shape)),
    permutation: ({ x }) => unchecked(wb.permutation(x.size)),
    multinomial: ({ y }) => unchecked(wb.multinomial(y, 1)),
  },
  Products: {
    gemv: ({ x, y }) => wb.blas.gemv(x, y.slice(0)),
    dot: ({ y }) => y.flatten().dot(y.flatten()),
    einsum: ({ x, y }) => wb.einsum('ij,kj->ik', x, y.slice([0, 32])),
  },
  Gradients: {
    'take + grad': ({ x, y, rows }) => withGradient(x, (input) => input.take(rows).mul(y).sum()),
    'huber + grad': ({ x, y }) => withGradient(x, (input) => wb.huberLoss(input, y)),
  },
  'To and from JavaScript': {
    upload: ({ host }) => unchecked(wb.tensor(host)),
    download: ({ x }) => unchecked(x.data()),
  },
}

let folder: string | undefined

function scratchPath(name: string): string {
  if (!folder) process.on('exit', () => rmSync(folder as string, { recursive: true }))
  folder ??= mkdtempSync(join(tmpdir(), 'warpbook-bench-'))
  return join(folder, name)
}

const piecesOf = (x: Tensor): Tensor[] => x.split(x.shape[0] / PIECES)
const recordOf = (x: Tensor): wb.TensorTree => Object.fromEntries(piecesOf(x).map((piece, i) => [`x${i}`, piece]))
const tableOf = (x: Tensor): Tensor => x.reshape([-1, 10]).slice([0, TABLE_ROWS])

function saving(name: string, value: Tensor | wb.TensorTree, options?: wb.SaveOptions): Job {
  return () => unchecked(wb.save(scratchPath(name), value, options))
}

function loading(name: string, value: Tensor | wb.TensorTree, options?: wb.SaveOptions): Job {
  wb.save(scratchPath(name), value, options)
  return () => {
    const loaded = wb.load(scratchPath(name))
    return loaded instanceof wb.Tensor ? loaded : Object.values(loaded)
  }
}

function readingCsv(x: Tensor): Job {
  const rows = x.toArray<number[][]>().map((row) => row.map((value) => value.toFixed(6)))
  writeFileSync(scratchPath('x.csv'), [rows[0].map((_, i) => `x${i}`), ...rows].join('\n'))
  return () => {
    const table = wb.readCsv(scratchPath('x.csv'))
    return table.tensor(table.columns)
  }
}

/** The model is x in pieces, and its gradient is y. */
function stepping({ x, y }: Inputs, optimizerOf: (parameters: Tensor[]) => wb.optim.Optimizer): Job {
  const parameters = piecesOf(x).map((piece) => wb.parameter(piece))
  wb.concat(parameters).mul(y).sum().backward()
  const optimizer = optimizerOf(parameters)
  return () => {
    optimizer.step()
    return parameters[0]
  }
}

/** Ops that need something set up before they are timed. */
const PREPARED_FAMILIES: Record<string, Record<string, (inputs: Inputs) => Job>> = {
  'Loading files': {
    'load .npy': ({ x }) => loading('x.npy', x),
    'load .npz': ({ x }) => loading('x.npz', recordOf(x)),
    'load deflated .npz': ({ x }) => loading('x.npz', { x: tableOf(x) }, { compress: true }),
    'load .safetensors': ({ x }) => loading('x.safetensors', recordOf(x)),
    'read CSV': ({ x }) => readingCsv(tableOf(x)),
  },
  'Saving files': {
    'save .npy': ({ x }) => saving('x.npy', x),
    'save .npz': ({ x }) => saving('x.npz', recordOf(x)),
    'save deflated .npz': ({ x }) => saving('x.npz', { x: tableOf(x) }, { compress: true }),
    'save .safetensors': ({ x }) => saving('x.safetensors', recordOf(x)),
  },
  Optimizers: {
    sgd: (inputs) => stepping(inputs, (parameters) => wb.optim.sgd(parameters, { lr: 0.1, momentum: 0.9 })),
    adam: (inputs) => stepping(inputs, (parameters) => wb.optim.adam(parameters, { lr: 0.1 })),
  },
}

function inputsOf(x: Tensor, { unit, whole }: Data): Inputs {
  const [height, width] = x.shape
  return {
    x,
    y: shaped(unit, x.shape),
    rows: shaped(whole.mod(height), [height], 'int64'),
    columns: shaped(whole.mod(width), x.shape, 'int64'),
    host: x.data(),
  }
}

const SHAPES = { small: [48, 50], large: [8000, 2000] }

function workloadsOf<Op>(
  table: Record<string, Record<string, Op>>,
  jobOf: (op: Op, inputs: Inputs) => Job,
): Workload[] {
  return Object.entries(table).flatMap(([family, ops]) =>
    Object.entries(SHAPES).flatMap(([size, shape]) =>
      Object.entries(ops).map(
        ([name, op]): Workload => ({
          name: `${name} (${size})`,
          family: `${family} (${size})`,
          shape,
          bytes: () => 0,
          prepare(x, data) {
            const job = jobOf(op, inputsOf(x, data))
            return () => {
              const result = job()
              return Array.isArray(result) ? result : [result]
            }
          },
        }),
      ),
    ),
  )
}

export const families: readonly Workload[] = [
  ...workloadsOf(FAMILIES, (run, inputs) => () => run(inputs)),
  ...workloadsOf(PREPARED_FAMILIES, (prepare, inputs) => prepare(inputs)),
]
