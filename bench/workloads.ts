// The workloads of the speed tables. bench/peer_*.py have the same ones under the same names.
import type { Tensor } from 'warpbook'
import * as wb from 'warpbook'

/** Random data that every library is given: normal values, values in [0, 1), and whole numbers below 2^20. */
export interface Data {
  readonly normal: Tensor
  readonly unit: Tensor
  readonly whole: Tensor
}

export interface Workload {
  readonly name: string
  /** The rows that it is averaged with, if not its whole suite. */
  readonly family?: string
  /** On a GPU. The CPU takes an eighth of the first axis. */
  readonly shape: readonly number[]
  readonly dtype?: wb.DType
  /** The fewest bytes that it must move, for an input of this many rows and elements. */
  readonly bytes: (elements: number, rows: number) => number
  readonly prepare: (x: Tensor, data: Data) => () => Tensor[]
}

/** The data repeated or cut to a shape, in memory of its own. */
export function shaped(values: Tensor, shape: readonly number[], dtype: wb.DType = values.dtype): Tensor {
  const size = shape.reduce((product, dim) => product * dim, 1)
  const repeated = values.expand([Math.ceil(size / values.size), values.size]).flatten()
  return wb.parameter(repeated.slice([0, size]).reshape(shape).cast(dtype), { requiresGrad: false })
}

export const labelsFor = ({ shape }: Tensor, { whole }: Data): Tensor => shaped(whole.mod(shape[1]), [shape[0]])

export function withGradient(x: Tensor, loss: (input: Tensor) => Tensor): () => Tensor[] {
  const input = wb.parameter(x)
  return () => {
    input.zeroGrad()
    const value = loss(input)
    value.backward()
    return [value, input.grad as Tensor]
  }
}

const N = 2 ** 27
const passes = (count: number) => (elements: number) => 4 * count * elements

function reduction(
  name: string,
  shape: number[],
  reduce: (x: Tensor) => Tensor,
  bytes: Workload['bytes'] = passes(1),
): Workload {
  return { name, shape, bytes, prepare: (x) => () => [reduce(x)] }
}

function pairLoss(name: string, loss: (input: Tensor, target: Tensor) => Tensor): Workload {
  return { name, shape: [N], bytes: passes(3), prepare: (x, { unit }) => withGradient(x, (input) => loss(input, unit)) }
}

export function crossEntropy(name: string, shape: number[], dtype: wb.DType = 'float32'): Workload {
  return {
    name,
    shape,
    dtype,
    bytes: (elements, rows) => 2 * wb.itemSize(dtype) * elements + 4 * rows,
    prepare(x, data) {
      const labels = labelsFor(x, data)
      return withGradient(x, (input) => wb.crossEntropy(input, labels))
    },
  }
}

export function chain(name: string, size: number): Workload {
  return {
    name,
    shape: [size],
    bytes: passes(3),
    prepare(x, { unit }) {
      const y = shaped(unit, x.shape)
      return () => [x.sigmoid().mul(y.tanh()).add(x.neg().exp())]
    },
  }
}

export const large: readonly Workload[] = [
  chain('chain', N),
  reduction('sum', [N], (x) => x.sum()),
  reduction('sum axis 0', [8192, 16384], (x) => x.sum(0)),
  reduction(
    'sum axis 1, narrow',
    [2 ** 24, 7],
    (x) => x.sum(1),
    (elements, rows) => 4 * (elements + rows),
  ),
  reduction('sum axis 0, narrow', [2 ** 24, 7], (x) => x.sum(0)),
  reduction('nansum', [N], (x) => x.nansum()),
  reduction('norm p=3', [N], (x) => x.norm(3)),
  reduction('argmax', [N], (x) => x.argmax()),
  reduction('var', [N], (x) => x.var()),
  reduction('logsumexp', [4096, 32768], (x) => x.logsumexp(1)),
  reduction('softmax', [4096, 32768], (x) => x.softmax(), passes(2)),
  reduction('softmax, wide', [1024, 131072], (x) => x.softmax(), passes(2)),
  pairLoss('MSE + grad', wb.mseLoss),
  pairLoss('BCE with logits + grad', wb.bceWithLogitsLoss),
  crossEntropy('cross-entropy + grad', [4096, 32768]),
  crossEntropy('cross-entropy + grad, bfloat16', [4096, 128256], 'bfloat16'),
  crossEntropy('cross-entropy + grad, narrow', [2 ** 22, 10]),
  {
    name: 'weighted NLL + grad',
    shape: [2 ** 20, 100],
    // The gradient, and for each row its label and the 32-byte sector that holds the picked score.
    bytes: (elements, rows) => 4 * elements + 36 * rows,
    prepare(x, data) {
      const [labels, weight] = [labelsFor(x, data), shaped(data.unit, [x.shape[1]])]
      return withGradient(x, (input) => wb.nllLoss(input, labels, { weight }))
    },
  },
]

const noFloor = (): number => 0

const BATCH = 256

/** With more samples than a batch, each step draws its own. */
function training(name: string, samples: number): Workload {
  return {
    name,
    shape: [samples, 784],
    bytes: noFloor,
    prepare(x, data) {
      const labels = shaped(data.whole.mod(10), [samples])
      const model = wb.nn.sequential(wb.nn.linear(784, 256), wb.nn.relu(), wb.nn.linear(256, 10))
      const adam = wb.optim.adam(model.parameters(), { lr: 1e-3 })
      return () => {
        const rows = samples > BATCH ? wb.randint(0, samples, [BATCH]) : null
        const loss = wb.crossEntropy(model.forward(rows ? x.take(rows) : x), rows ? labels.take(rows) : labels)
        adam.zeroGrad()
        loss.backward()
        adam.step()
        return []
      }
    },
  }
}

export const small: readonly Workload[] = [
  { name: 'add', shape: [1024], bytes: noFloor, prepare: (x) => () => [x.add(x)] },
  { ...chain('chain, small', 1024), bytes: noFloor },
  {
    name: 'sum().item()',
    shape: [1024],
    bytes: noFloor,
    prepare: (x) => () => {
      const total = x.sum()
      total.item()
      return [total]
    },
  },
  { ...crossEntropy('cross-entropy + grad, small', [256, 10]), bytes: noFloor },
  training('MLP training step', BATCH),
  training('MLP training step, new batches', 5000),
  { name: 'matrix product', shape: [4096, 4096], bytes: noFloor, prepare: (x) => () => [x.T.matmul(x)] },
]
