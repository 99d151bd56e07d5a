// One op of each family at a small and a large size. bench/peers.py has the same ones under the same names.
import type { Tensor } from 'warpbook'
import * as wb from 'warpbook'
import { type Data, shaped, type Workload, withGradient } from './workloads.js'

interface Inputs {
  readonly x: Tensor
  /** Of x's shape, in [0, 1). */
  readonly y: Tensor
  /** Row numbers, one a row, and column numbers of x's shape. */
  readonly rows: Tensor
  readonly columns: Tensor
}

/** Its result is not compared, since each library has a random stream of its own or none on the device. */
function unchecked(result: unknown): Tensor[] {
  if (result instanceof wb.Tensor) wb.eval(result)
  return []
}

const OPS: Record<string, (inputs: Inputs) => () => Tensor | Tensor[]> = {
  arithmetic:
    ({ x, y }) =>
    () =>
      x.mul(y),
  'row broadcast':
    ({ x, y }) =>
    () =>
      x.add(y.slice(0)),
  'column broadcast':
    ({ x, y }) =>
    () =>
      x.add(y.slice(null, [0, 1])),
  transcendental:
    ({ x }) =>
    () =>
      x.tanh(),
  gelu:
    ({ x }) =>
    () =>
      x.gelu(),
  power:
    ({ x, y }) =>
    () =>
      y.pow(x),
  comparison:
    ({ x, y }) =>
    () =>
      x.gt(y),
  where:
    ({ x, y }) =>
    () =>
      wb.where(x.gt(0), x, y),
  cast:
    ({ x }) =>
    () =>
      x.cast('float16'),
  'row max':
    ({ x }) =>
    () =>
      x.max(1),
  'column mean':
    ({ x }) =>
    () =>
      x.mean(0),
  std:
    ({ x }) =>
    () =>
      x.std(1),
  'norm p=2.5':
    ({ x }) =>
    () =>
      x.norm(2.5, 1),
  'column softmax':
    ({ x }) =>
    () =>
      x.softmax(0),
  'row cumsum':
    ({ y }) =>
    () =>
      y.cumsum(1),
  'column cumsum':
    ({ y }) =>
    () =>
      y.cumsum(0),
  'whole cumsum':
    ({ y }) =>
    () =>
      y.flatten().cumsum(0),
  'row sort':
    ({ x }) =>
    () =>
      x.sort(1).values,
  'whole sort':
    ({ x }) =>
    () =>
      x.flatten().sort().values,
  topk:
    ({ x }) =>
    () =>
      x.topk(10).values,
  median:
    ({ x }) =>
    () =>
      x.median(1),
  quantile:
    ({ x }) =>
    () =>
      x.quantile(0.3, 1),
  unique:
    ({ columns }) =>
    () =>
      columns.unique(),
  bincount:
    ({ columns }) =>
    () =>
      columns.flatten().bincount(),
  'transposed copy':
    ({ x }) =>
    () =>
      x.T.neg(),
  'strided slice':
    ({ x }) =>
    () =>
      x.slice([0, null, 2], [1, null]).neg(),
  concat:
    ({ x, y }) =>
    () =>
      wb.concat([x, y], 1),
  pad:
    ({ x }) =>
    () =>
      x.pad([
        [1, 1],
        [2, 2],
      ]),
  tril:
    ({ x }) =>
    () =>
      x.tril(),
  take:
    ({ x, rows }) =>
    () =>
      x.take(rows),
  'take + grad': ({ x, y, rows }) => withGradient(x, (input) => input.take(rows).mul(y).sum()),
  gather:
    ({ x, columns }) =>
    () =>
      x.gather(1, columns),
  scatter:
    ({ x, columns }) =>
    () =>
      x.scatter(1, columns, 1),
  scatterAdd:
    ({ x, y, columns }) =>
    () =>
      x.scatterAdd(1, columns, y),
  maskedSelect:
    ({ x }) =>
    () =>
      x.maskedSelect(x.gt(0)),
  nonzero:
    ({ x }) =>
    () =>
      x.gt(1).nonzero(),
  uniform:
    ({ x }) =>
    () =>
      unchecked(wb.rand(x.shape)),
  normal:
    ({ x }) =>
    () =>
      unchecked(wb.randn(x.shape)),
  randint:
    ({ x }) =>
    () =>
      unchecked(wb.randint(0, 1000, x.shape)),
  permutation:
    ({ x }) =>
    () =>
      unchecked(wb.permutation(x.size)),
  multinomial:
    ({ y }) =>
    () =>
      unchecked(wb.multinomial(y, 1)),
  gemv:
    ({ x, y }) =>
    () =>
      wb.blas.gemv(x, y.slice(0)),
  dot:
    ({ y }) =>
    () =>
      y.flatten().dot(y.flatten()),
  einsum:
    ({ x, y }) =>
    () =>
      wb.einsum('ij,kj->ik', x, y.slice([0, 32])),
  'huber + grad': ({ x, y }) => withGradient(x, (input) => wb.huberLoss(input, y)),
  upload({ x }) {
    const values = x.data()
    return () => unchecked(wb.tensor(values))
  },
  download:
    ({ x }) =>
    () =>
      unchecked(x.data()),
}

function inputsOf(x: Tensor, { unit, whole }: Data): Inputs {
  const [height, width] = x.shape
  return {
    x,
    y: shaped(unit, x.shape),
    rows: shaped(whole.mod(height), [height], 'int64'),
    columns: shaped(whole.mod(width), x.shape, 'int64'),
  }
}

const SHAPES = { small: [48, 50], large: [8000, 2000] }

export const families: readonly Workload[] = Object.entries(OPS).flatMap(([op, prepare]) =>
  Object.entries(SHAPES).map(
    ([size, shape]): Workload => ({
      name: `${op} (${size})`,
      shape,
      bytes: () => 0,
      prepare(x, data) {
        const run = prepare(inputsOf(x, data))
        return () => [run()].flat()
      },
    }),
  ),
)
