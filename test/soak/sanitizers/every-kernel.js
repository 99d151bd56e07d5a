// Reaches every family and form of kernel at small sizes, for a sanitizer to watch. Each result is read, so that an
// element that was never written shows. Usage: node every-kernel.js [FAMILY...]
import { fileURLToPath } from 'node:url'
import * as wb from '../../../dist/index.js'

const read = (...tensors) => wb.readAll(tensors)

/** Random numbers in a block of their own. */
function stored(shape, dtype = 'float32', high = 100) {
  const x = dtype.includes('float') ? wb.rand(shape).cast(dtype) : wb.randint(0, high, shape).add(0).cast(dtype)
  wb.eval(x)
  return x
}

/** Their bounds are not known, so the device checks them. */
const indices = (shape, high) => stored(shape, 'int64', high)

function withGradient(loss, input, ...rest) {
  const x = wb.parameter(input)
  const value = loss(x, ...rest)
  value.backward()
  read(value, x.grad)
}

function rows(count, width, dtype) {
  const x = stored([count, width], dtype)
  read(x.sum(1), x.argmax(1))
  read(x.softmax())
  withGradient(wb.crossEntropy, x, indices([count], width))
}

export const FAMILIES = {
  maps() {
    for (const dtype of ['float32', 'float64', 'float16', 'bfloat16', 'int32', 'int64', 'uint8']) {
      const x = stored([2051], dtype)
      read(x.mul(x.flip()), x.gt(1))
    }
    read(wb.randn([1001]), wb.rand([7, 9]).T.add(wb.arange(7)))
  },
  views() {
    const x = stored([6, 7, 8])
    read(x.permute([2, 0, 1]).add(1), x.add(stored([6, 7, 1])), x.slice(null, null, [1, 8, 2]).neg())
    read(wb.concat([x, x.slice(null, [0, 1]).expand([6, 2, 8])], 1).tril())
    read(x.take(indices([5], 7), 1), x.gather(2, indices([6, 7, 3], 8)))
    for (const dtype of ['float32', 'float16']) read(stored([68, 45], dtype).T.add(1), stored([67, 45], dtype).T.add(1))
    read(
      wb.stack([x, x], 3),
      x.pad([
        [1, 0],
        [0, 1],
        [1, 2],
      ]),
    )
  },
  'short rows'() {
    for (const width of [3, 10, 12, 24, 33, 100, 131]) rows(301, width)
  },
  'totals of rows'() {
    withGradient(wb.crossEntropy, stored([262_147, 3]), indices([262_147], 3))
  },
  'transposed rows'() {
    for (const shape of [
      [67, 301],
      [9001, 5],
      [270_001, 2],
    ])
      read(...[0, 1].map((axis) => stored(shape).T.sum(axis)))
  },
  'staged and skewed rows'() {
    for (const shape of [
      [333, 13],
      [1500, 9],
      [9001, 5],
    ])
      for (const dtype of ['float32', 'bfloat16']) read(stored(shape, dtype).T.softmax())
    for (const shape of [
      [333, 801],
      [768, 343],
      [5001, 53],
      [90_001, 3],
    ])
      read(stored(shape).T.var(), stored(shape, 'float16').T.argmax())
  },
  'rows of a block'() {
    for (const width of [1000, 1001, 8191]) rows(5, width)
  },
  'rows of a cluster'() {
    for (const width of [9000, 20_001, 131_072]) rows(2, width)
  },
  'longest rows'() {
    rows(2, 200_001, 'float64')
    rows(2, 270_001)
  },
  'half rows'() {
    rows(37, 11, 'float16')
    rows(2, 40_000, 'bfloat16')
  },
  columns() {
    for (const shape of [
      [1, 5, 8],
      [3, 100, 13],
      [1, 5000, 7],
      [2, 600, 132],
    ]) {
      const x = stored(shape)
      read(x.sum(1), x.argmin(1))
      read(x.softmax(1))
    }
  },
  reducers() {
    for (const x of [stored([9, 1001]), stored([1001, 9], 'float64').T]) {
      read(...['prod', 'nanmean', 'max', 'logsumexp', 'var'].map((name) => x[name](1)))
      read(...[2, 3, -1].map((p) => x.norm(p, 1)))
    }
    for (const x of [stored([1001], 'uint8'), stored([300_001], 'int32')]) read(x.sum(), x.min(), x.any())
    stored([1001]).sum().item()
  },
  losses() {
    const [x, labels] = [stored([65, 10]), indices([65], 10)]
    for (const loss of [wb.mseLoss, wb.bceWithLogitsLoss, wb.categoricalCrossEntropy])
      withGradient(loss, x, stored([65, 10]))
    withGradient(wb.nllLoss, x, labels, { weight: stored([10]) })
    withGradient(wb.crossEntropy, x, labels, { weight: stored([10]), labelSmoothing: 0.1, ignoreIndex: 3 })
    try {
      withGradient(wb.crossEntropy, x, labels.add(5))
    } catch (error) {
      if (!(error instanceof RangeError)) throw error
    }
  },
  scans() {
    for (const dtype of ['float32', 'int64'])
      for (const shape of [
        [70, 9],
        [3, 2501],
      ]) {
        const x = stored(shape, dtype)
        read(x.cumsum(0), x.cumsum(1))
      }
  },
  sorts() {
    for (const dtype of ['float32', 'float64']) {
      for (const width of [7, 1500, 5001]) read(stored([3, width], dtype).argsort())
      read(stored([3, 1001], dtype).topk(5).indices)
    }
    read(wb.permutation(5001))
  },
  scatters() {
    for (const dtype of ['float32', 'int32'])
      for (const count of [101, 5001]) read(stored([11], dtype).scatterAdd(0, indices([count], 11), 1))
    read(stored([11]).scatter(0, indices([101], 11), 2), indices([1001], 30).bincount())
    for (const size of [101, 5001]) read(stored([size]).gt(0.5).nonzero())
    withGradient(
      (table) =>
        table
          .take(indices([70], 20))
          .square()
          .sum(),
      stored([20, 9]),
    )
  },
  products() {
    for (const dtype of ['float32', 'float64', 'bfloat16']) {
      const [a, b] = [stored([37, 53], dtype), stored([19, 53], dtype)]
      const [c, d] = [stored([53, 21], dtype), stored([53, 67], dtype)]
      read(a.matmul(c), a.matmul(b.T), c.T.matmul(d), d.T.matmul(a.T))
    }
    read(stored([3, 5, 7]).matmul(stored([3, 9, 7]).transpose(1, 2)), stored([33, 301]).matmul(stored([301])))
  },
  training() {
    const [x, labels] = [stored([200, 21]), indices([200], 5)]
    const model = wb.nn.sequential(wb.nn.linear(21, 34), wb.nn.relu(), wb.nn.linear(34, 5))
    const adam = wb.optim.adam(model.parameters())
    const losses = []
    for (let step = 0; step < 36; step++) {
      const batch = wb.randint(0, 200, [31])
      const loss = wb.crossEntropy(model.forward(x.take(batch)), labels.take(batch))
      adam.zeroGrad()
      loss.backward()
      adam.step()
      losses.push(loss)
    }
    read(...losses, ...Object.values(model.parameters()))
  },
  'user CUDA'() {
    const x = stored([9, 1001])
    const hypot = wb.cudaKernel({ inputs: ['a', 'b'], expression: 'sqrt(a * a + b * b)' })
    const top = wb.cudaKernel({
      state: 'T high',
      start: 'high = lowest<T>()',
      add: 'high = max(high, x)',
      merge: 'high = max(high, other.high)',
      finish: 'high',
    })
    const reverse = wb.cudaKernel({
      name: 'reverse',
      source:
        '__global__ void reverse(float* out, const float* x) { out[blockDim.x - 1 - threadIdx.x] = x[threadIdx.x]; }',
      launch: ({ shape, size }) => ({ shape, grid: 1, block: size }),
    })
    read(reverse(top(hypot(x, 1), 1)))
  },
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(FAMILIES)) {
    const start = performance.now()
    FAMILIES[name]()
    // Small reads never wait on the stream, and a process that ends without doing so may lose a tool's findings.
    wb.eval(wb.rand([1]))
    wb.synchronize()
    console.log(`${name}: ${((performance.now() - start) / 1000).toFixed(1)} s`)
  }
