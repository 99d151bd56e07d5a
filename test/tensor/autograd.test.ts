import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { expectNear } from './expect.js'

type Fn = (x: wb.Tensor) => wb.Tensor

const dtype = 'float64'
const POINT = [0.31, -1.2, 0.77, 1.9, -0.45, 0.12]
const at = (values: number[]) => wb.tensor(values, { dtype }).reshape([2, 3])

/** Central differences, worked out here so that they share nothing with `wb.gradcheck`. */
function numericGradient(fn: Fn) {
  const step = 1e-5
  const shifted = (index: number, by: number) => fn(at(POINT.with(index, POINT[index] + by))).item()
  return POINT.map((_, index) => (shifted(index, step) - shifted(index, -step)) / (2 * step))
}

const FUNCTIONS: Record<string, Fn> = {
  arithmetic: (x) => x.mul(x.slice(0)).div(x.square().add(1)).sub(x.abs().pow(x)).sum(),
  activations: (x) => x.gelu().add(x.silu().mul(x.softplus())).add(x.tanh().mul(x.sigmoid())).mean(),
  transcendentals: (x) => x.sin().mul(x.erf()).add(x.expm1().abs().log1p().sqrt()).add(x.cos()).sum(),
  products: (x) => x.prod(1).mul(x.nansum(1)).sum(),
  moments: (x) => x.std(1).mul(x.var()).sum(),
  norms: (x) => x.norm(3, 0).mul(x.norm(2, 0)).norm(-1.5),
  softmaxes: (x) => x.softmax(0).mul(x.logSoftmax(1)).logsumexp(),
  ordering: (x) => x.sort().values.cumsum(1).mul(x.max(0)).sum().mul(x.quantile(0.3)),
  indexing: (x) =>
    x
      .take([1, 1, 0])
      .tril()
      .flip(1)
      .pad([[1, 0]])
      .exp()
      .logsumexp(),
  joining: (x) => wb.concat([x, x.square()]).T.reshape([2, 6]).softmax().slice(1).norm(),
  matrices: (x) => wb.einsum('ij,jk->ik', x.matmul(x.T).tanh(), x).square().sum(),
  crossEntropy: (x) => wb.crossEntropy(x, [2, 0], { labelSmoothing: 0.1, weight: at(POINT).slice(0).abs() }),
  softLabels: (x) => wb.crossEntropy(x, x.flip(1).softmax()),
  nllLoss: (x) => wb.nllLoss(x.logSoftmax(), [1, 1]),
  bce: (x) => wb.bceLoss(x.sigmoid(), x.flip().sigmoid()).add(wb.bceWithLogitsLoss(x, x.cos().square())),
  regression: (x) => wb.mseLoss(x, x.sin()).add(wb.huberLoss(x, x.flip())).mul(wb.l1Loss(x, x.exp())),
  divergences: (x) =>
    wb.klDiv(x.logSoftmax(), x.flip().softmax()).add(wb.categoricalCrossEntropy(x.softmax(), x.sigmoid())),
}

describe.each(Object.entries(FUNCTIONS))('finite differences agree for %s', (_, fn) => {
  const expectAgreement = (scalar: Fn) => {
    const gradient = wb.grad(scalar)(at(POINT)).flatten().toArray()
    expect(gradient).toEqual(numericGradient(scalar).map((value) => expect.closeTo(value, 5)))
  }
  test('with the gradient', () => expectAgreement(fn))
  test('with the second derivative', () => expectAgreement((x) => wb.grad(fn)(x).mul(at(POINT)).sum()))
})

describe('gradcheck', () => {
  test('passes a right gradient', () => {
    const result = wb.gradcheck((a, b) => a.mul(b).tanh().sum(), [at(POINT), at(POINT.toReversed())])
    expect(result.ok).toBe(true)
    expect(result.inputs).toHaveLength(2)
  })

  test('fails a wrong one, and says by how much', () => {
    const result = wb.gradcheck((a) => a.mul(a.detach()).sum(), [at(POINT)])
    expect(result.ok).toBe(false)
    expect(result.inputs[0].maxError).toBeCloseTo(1.9, 4)
  })
})

describe('grad', () => {
  test('nests three deep', () => {
    expectNear(wb.grad(wb.grad(wb.grad((x) => x.pow(4))))(wb.tensor(2)), 48)
  })

  test('keeps apart the variables of nested calls', () => {
    const outer = wb.grad((x) => x.mul(wb.grad((y) => x.add(y))(x)))
    expectNear(outer(wb.tensor(3)), 1)
  })

  test('takes a record and further arguments, and gives zeros for what is unused', () => {
    const inputs = { w: wb.tensor([1, 2]), unused: wb.tensor([5]) }
    const { value, grad } = wb.valueAndGrad(({ w }, scale) => w.square().sum().mul(scale))(inputs, 3)
    expectNear(value, 15)
    expectNear(grad.w, [6, 12])
    expectNear(grad.unused, [0])
  })
})

describe('a parameter', () => {
  test('accumulates its gradient until zeroGrad', () => {
    const w = wb.parameter(wb.tensor([1, 2]))
    w.square().sum().backward()
    w.mul(w).backward(wb.tensor([10, 100]))
    expectNear(w.grad, [22, 404])
    w.zeroGrad()
    w.sum().backward()
    expectNear(w.grad, [1, 1])
  })

  test('gets no gradient through noGrad or detach', () => {
    const w = wb.parameter(wb.tensor([3]))
    const frozen = wb.noGrad(() => w.square())
    expect(frozen.requiresGrad).toBe(false)
    w.mul(frozen).add(w.detach()).sum().backward()
    expectNear(w.grad, [9])
  })

  test('is read at the call, so assign changes no pending result or snapshot', () => {
    const w = wb.parameter(wb.tensor([1, 2]))
    const doubled = w.mul(2)
    const snapshot = w.detach()
    w.assign(w.sub(1))
    expect([w, doubled, snapshot].map((tensor) => tensor.toArray())).toEqual([
      [0, 1],
      [2, 4],
      [1, 2],
    ])
  })

  test('gets the gradient of the value that the loss saw', () => {
    const w = wb.parameter(wb.tensor([3]))
    const loss = w.square().sum()
    w.assign(wb.tensor([100]))
    loss.backward()
    expectNear(w.grad, [6])
  })
})

test("take's gradient with repeated indices gives the same bits each time", () => {
  wb.seed(2)
  const table = wb.randn([8, 4])
  const rows = wb.randint(0, 8, [100_000])
  const weights = wb.randn([100_000, 4])
  const gradient = () =>
    wb
      .grad((x) => x.take(rows).mul(weights).sum())(table)
      .data()
  const first = gradient()
  for (let repeat = 1; repeat < 20; repeat++) expect(gradient()).toEqual(first)
})
