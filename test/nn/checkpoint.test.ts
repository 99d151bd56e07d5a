import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { scratchFolder } from '../io/scratch.js'
import { contents } from '../tensor/expect.js'

const inScratch = scratchFolder()
const bitsOf = (owner) => Object.entries(owner.stateDict()).map(([name, value]) => [name, contents(value)])

/** A run whose batches and dropout both draw random numbers, and whose learning rate decays. */
function startRun(seed: number, makeOptimizer, dtype: wb.DType = 'float32') {
  wb.seed(0)
  const inputs = wb.randn([64, 5], { dtype })
  const labels = inputs.slice(null, [0, 3]).argmax(1)
  wb.seed(seed)
  const { nn } = wb
  const model = nn.sequential(nn.linear(5, 16, { dtype }), nn.relu(), nn.dropout(0.2), nn.linear(16, 3, { dtype }))
  const optimizer = makeOptimizer(model.parameters())
  const train = (steps: number, look = (..._: wb.Tensor[]) => {}) => {
    for (let step = 0; step < steps; step++) {
      const rows = wb.randint(0, 64, [16])
      const logits = model.forward(inputs.take(rows))
      const loss = wb.crossEntropy(logits, labels.take(rows))
      look(logits, loss)
      optimizer.zeroGrad()
      loss.backward()
      optimizer.step()
      optimizer.lr *= 0.99
    }
  }
  const accuracy = () => model.eval().forward(inputs).argmax(1).eq(labels).sum().item() / 64
  return { model, optimizer, train, accuracy }
}

const adam = (parameters) => wb.optim.adam(parameters, { lr: 0.03 })
const sgd = (parameters) => wb.optim.sgd(parameters, { lr: 0.1, momentum: 0.9 })

describe('a checkpoint resumes to the bits of a run that never stopped', () => {
  test.each([
    ['adam.safetensors', adam, 'float32'],
    ['adamw.safetensors', wb.optim.adamw, 'bfloat16'],
    ['sgd.npz', sgd, 'float32'],
  ] as const)('%s', (name, makeOptimizer, dtype) => {
    const unbroken = startRun(1, makeOptimizer, dtype)
    unbroken.train(12)

    const stopped = startRun(1, makeOptimizer, dtype)
    stopped.train(5)
    const state = { model: stopped.model.stateDict(), optimizer: stopped.optimizer.stateDict() }
    wb.save(inScratch(name), { ...state, random: wb.randomState() })

    const resumed = startRun(2, makeOptimizer, dtype)
    const saved = wb.load(inScratch(name))
    resumed.model.loadStateDict(saved, { prefix: 'model.' })
    resumed.optimizer.loadStateDict(saved, { prefix: 'optimizer.' })
    wb.setRandomState(saved.random)
    resumed.train(7)

    expect(bitsOf(resumed.model)).toEqual(bitsOf(unbroken.model))
    expect(bitsOf(resumed.optimizer)).toEqual(bitsOf(unbroken.optimizer))
    expect(bitsOf(resumed.model)).not.toEqual(bitsOf(stopped.model))
  })
})

test("reading each step's loss and activations changes no bit of the result", () => {
  const unread = startRun(1, adam)
  unread.train(100)
  const read = startRun(1, adam)
  read.train(100, (...tensors) => tensors.map((tensor) => tensor.data()))
  expect(bitsOf(read.model)).toEqual(bitsOf(unread.model))
  expect(read.accuracy()).toBeGreaterThan(0.85)
})

test('a bad label found on the device leaves the model and the optimizer as they were', () => {
  const { model, optimizer, train } = startRun(1, adam)
  train(2)
  const before = [bitsOf(model), bitsOf(optimizer)]
  const labels = wb.tensor([0, 3], { dtype: 'int32' }).square()
  expect(() => {
    for (let step = 0; step < 3; step++) {
      optimizer.zeroGrad()
      wb.crossEntropy(model.forward(wb.ones([2, 5])), labels).backward()
      optimizer.step()
    }
    wb.synchronize()
  }).toThrow(/crossEntropy.*9/)
  expect([bitsOf(model), bitsOf(optimizer)]).toEqual(before)
})
