// The GPU's interpreter must give the bits of the compiled kernel, or a result would depend on when a compile ended.
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { COLUMN_SPACES, ROW_SPACES } from './reference.js'
import { startScript } from './script.js'

const isOnGpu = wb.deviceInfo().device !== 'cpu'
const inEngine = (path) => new URL(`../../dist/engine/${path}`, import.meta.url)

/** `cases` fills `results` with tensors by name. They are computed together, so that they compile side by side. */
async function expectSameBits(cases) {
  const script = `
    const { createHash } = await import('node:crypto')
    const { defaultDevice } = await import('${inEngine('devices.js')}')
    const { interpretedCommands } = await import('${inEngine('cuda/interpreter/job.js')}')
    const { backend } = defaultDevice(), { prepare } = backend
    const target = { capability: Number(backend.info.architecture.slice(3)), multiprocessors: backend.info.processors }
    backend.prepare = (works) => {
      if (works.some((work) => work.kind === 'kernel' && !interpretedCommands(work, target)))
        throw new Error('a kernel would be compiled both times')
      return prepare(works)
    }
    wb.seed(7)
    const results = {}
    const stored = (tensor) => (wb.eval(tensor), tensor)
    ${cases}
    wb.eval(...Object.values(results))
    const digestOf = (tensor) => createHash('sha1').update(tensor.data()).digest('hex')
    console.log(JSON.stringify(Object.entries(results).map(([name, tensor]) => name + ' ' + digestOf(tensor))))`
  const [compiled, interpreted] = await Promise.all(
    ['compiled', 'interpreted'].map((mode) => startScript(script, { WARPBOOK_GPU_KERNELS: mode }).result()),
  )
  expect(compiled.length).toBeGreaterThan(2)
  expect(interpreted).toEqual(compiled)
}

// float64 products and float32 softmaxes show the least change of order, where wide sums would hide it.
test.runIf(isOnGpu).each([
  ['rows', ROW_SPACES],
  ['columns', COLUMN_SPACES],
])('%s are reduced in the same order', (_, spaces) =>
  expectSameBits(`
    for (const space of ${JSON.stringify(spaces)}) {
      const factors = stored(wb.randn(space, { dtype: 'float64' }).mul(1e-3).add(1)), x = stored(wb.randn(space).mul(3))
      results['prod ' + space] = factors.prod(1)
      results['var ' + space] = factors.var(1)
      results['logsumexp ' + space] = x.logsumexp(1)
      results['softmax ' + space] = x.softmax(1)
    }`),
)

test.runIf(isOnGpu)('every reducer gives the same bits', () =>
  expectSameBits(`
    for (const dtype of ['float32', 'float64', 'bfloat16', 'int32', 'int64', 'uint8']) {
      const x = stored(wb.randn([33, 301]).mul(dtype.includes('float') ? 1 : 99).cast(dtype))
      const names = ['sum', 'prod', 'max', 'min', 'argmax', 'argmin', 'any', 'all']
      if (dtype.includes('float')) {
        names.push('mean', 'nansum', 'logsumexp', 'var', 'std')
        for (const p of [2, 3, 2.5, 0.5, -1]) results[[dtype, 'norm', p]] = x.norm(p, 1)
      }
      for (const name of names) results[[dtype, name]] = x[name](1)
      results[[dtype, 'transposed']] = x.T.sum(1)
    }`),
)

test.runIf(isOnGpu)('every op gives the same bits, on unusual values too', () =>
  expectSameBits(`
    const UNARY = 'neg abs sign relu sqrt rsqrt exp expm1 log log1p sin cos erf tanh sigmoid gelu silu softplus floor ceil round'
    const BINARY = 'add sub mul div mod pow maximum minimum eq ne lt le'
    const unusual = [0, -0, 1, -1, 0.5, 2.5, 1e-40, 1e-310, 3e38, -1e300, 2 ** 31, Infinity, -Infinity, NaN]
    const values = wb.concat([wb.tensor(unusual, { dtype: 'float64' }), wb.randn([50], { dtype: 'float64' }).mul(20)])
    const DTYPES = ['float32', 'float64', 'float16', 'bfloat16', 'int32', 'int64', 'uint8']
    for (const dtype of DTYPES) {
      const x = stored(values.cast(dtype))
      for (const name of UNARY.split(' ')) results[[dtype, name]] = x[name]()
      const right = dtype.includes('float') ? x : stored(x.maximum(1))
      for (const name of BINARY.split(' ')) results[[dtype, name]] = x.unsqueeze(1)[name](right)
      results[[dtype, 'chain']] = x.unsqueeze(1).neg().add(x.abs()).mul(x.neg()).maximum(x).neg()
      for (const other of DTYPES) results[[dtype, other]] = x.cast(other)
    }`),
)

test.runIf(isOnGpu)('views, draws, losses and training give the same bits', () =>
  expectSameBits(`
    const x = stored(wb.randn([6, 7, 8]))
    results.views = x.permute([2, 0, 1]).add(x.flip().reshape([8, 6, 7])).slice(null, [1, null, 2])
    results.joined = wb.concat([x, x.slice(null, [0, 1]).expand([6, 2, 8])], 1).tril()
    results.drawn = wb.rand([9, 5]).T.add(wb.randn([5, 1])).add(wb.randint(0, 9, [9]))
    for (const [rows, classes] of [[64, 10], [33, 1001], [3, 50_257], [300_001, 7]])
      for (const loss of ['crossEntropy', 'nllLoss']) {
        const scores = wb.randn([rows, classes], { requiresGrad: true }), weight = stored(wb.rand([classes]))
        const labels = stored(wb.rand([rows]).mul(classes).cast('int64'))
        const value = wb[loss](scores, labels, loss === 'nllLoss' ? { weight } : { weight, labelSmoothing: 0.1 })
        value.backward()
        Object.assign(results, { [[loss, classes]]: value, [[loss, classes, 'grad']]: scores.grad })
      }
    const model = wb.nn.sequential(wb.nn.embedding(20, 16), wb.nn.layerNorm(16), wb.nn.gelu(), wb.nn.dropout(0.1), wb.nn.linear(16, 5))
    const adam = wb.optim.adamw(model.parameters())
    for (let step = 0; step < 3; step++) {
      adam.zeroGrad()
      wb.crossEntropy(model.forward(wb.randint(0, 20, [64])), wb.randint(0, 5, [64])).backward()
      adam.step()
    }
    Object.assign(results, model.stateDict())
    results.long = Array.from({ length: 40 }).reduce((y) => y.mul(x).sub(y.square()).sin(), x)`),
)

test.runIf(isOnGpu)('a bad label or index gives the same error', () =>
  expectSameBits(`
    for (const rows of [100, 5000, 300_001]) {
      const labels = stored(wb.arange(rows).ge(77).mul(wb.arange(rows)).cast('int32')), scores = stored(wb.randn([rows, 7]))
      for (const use of [() => wb.crossEntropy(scores, labels), () => scores.slice(0).take(labels), () => scores.gather(1, labels.unsqueeze(1)).sum()])
        try {
          use().data()
        } catch (error) {
          results[[rows, error.message]] = labels
        }
    }`),
)
