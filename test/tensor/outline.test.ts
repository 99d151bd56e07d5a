import { expect, test } from 'vitest'
import { defaultDevice } from '../../kernel/engine/devices.js'
import * as wb from '../../kernel/index.js'
import { outlined } from '../../kernel/tensor/outline.js'
import { contents } from './expect.js'

const formula = (a, b, scale) => {
  const mixed = a.mul(scale.cast(a.dtype)).add(b.slice(17).mul(0.3)).tanh()
  return [mixed, mixed.sum(0), mixed, a, b.T, wb.ones([2]), mixed.matmul(b.T)]
}

test.each([
  ['stored', (shape) => wb.parameter(wb.randn(shape), { requiresGrad: false })],
  ['pending', (shape) => wb.randn(shape)],
  ['constant', (shape) => wb.full(shape, wb.rand([]).item())],
  ['flipped', (shape) => wb.randn(shape).flip().mul(1).flip()],
])('an outlined formula gives the bits of the written one, from %s inputs', (_, make) => {
  wb.seed(1)
  const short = outlined('formula', null, formula)
  for (let pass = 0; pass < 8; pass++) {
    const [a, b] = [make([3, 5]), make([20, 5])]
    const results = short(a, b, pass + 0.1)
    // Together, and one at a time.
    if (pass % 2) wb.eval(...results)
    expect(results.map(contents)).toEqual(formula(a, b, wb.tensor(pass + 0.1, { dtype: 'float64' })).map(contents))
  }
})

test('a new number is no new plan', () => {
  const short = outlined('scale', null, (x, by) => [x.mul(by)])
  const x = wb.tensor([1, 2])
  short(x, 1)[0].data()
  const { scheduled } = defaultDevice()
  expect([2, 3].map((by) => short(x, by)[0].toArray())).toEqual([
    [2, 4],
    [3, 6],
  ])
  expect(defaultDevice().scheduled).toBe(scheduled)
})

test.each(['sgd', 'adam'])('%s steps empty, 0-d and half parameters together', (name) => {
  const parameters = [wb.ones([0, 3]), wb.ones([]), wb.ones([2], { dtype: 'bfloat16' })].map((x) => wb.parameter(x))
  const optimizer = wb.optim[name](parameters, { lr: 0.25 })
  for (let step = 0; step < 2; step++) {
    for (const parameter of parameters) parameter.grad = wb.onesLike(parameter)
    optimizer.step()
  }
  expect(parameters.map(({ dtype }) => dtype)).toEqual(['float32', 'float32', 'bfloat16'])
  expect(parameters[0].shape).toEqual([0, 3])
  for (const value of [parameters[1].item(), ...parameters[2].toArray()]) expect(value).toBeCloseTo(0.5, 6)
})

test.each(['sgd', 'adam'])('a new %s for each step is no new plan', (name) => {
  const w = wb.parameter(wb.ones([3]))
  const train = () => {
    for (let step = 0; step < 4; step++) {
      w.grad = wb.ones([3])
      wb.optim[name]([w], { lr: 0.125 }).step()
    }
  }
  train()
  const { scheduled } = defaultDevice()
  train()
  expect(defaultDevice().scheduled).toBe(scheduled)
  for (const value of w.toArray()) expect(value).toBeCloseTo(0, 5)
})

test('optimizers that differ only in their options each follow their own', () => {
  const after = (name, options) => {
    const w = wb.parameter(wb.tensor(1, { dtype: 'float64' }))
    const optimizer = wb.optim[name]([w], { lr: 1, ...options })
    w.grad = wb.onesLike(w)
    optimizer.step()
    return w.item()
  }
  expect([0, 2].map((weightDecay) => after('sgd', { weightDecay }))).toEqual([0, -2])
  expect([false, true].map((nesterov) => after('sgd', { momentum: 0.5, nesterov }))).toEqual([0, -0.5])
  expect([0, 1].map((eps) => after('adam', { betas: [0, 0], eps }))).toEqual([0, 0.5])
})

test.each([
  ['sgd', { lr: 1e30 }, 1e30],
  ['adam', { eps: 0 }, 0],
])('findNonFinite names a step of %s that spoils a parameter', (op, options, gradient) => {
  const w = wb.parameter(wb.ones([3]))
  const optimizer = wb.optim[op]([w], options)
  w.grad = wb.full([3], gradient)
  const where = expect.stringContaining('outline.test.ts')
  expect(wb.findNonFinite(() => optimizer.step())).toMatchObject({ op, phase: 'forward', shape: [3], where })
})

test('findNonFinite finds nothing in a sound step, with a beta of 0 and a parameter that sits it out', () => {
  const [w, idle] = [wb.parameter(wb.ones([3])), wb.parameter(wb.ones([3]))]
  const adam = wb.optim.adam([w, idle], { lr: 0.25, betas: [0, 0.99] })
  w.grad = wb.ones([3])
  expect(wb.findNonFinite(() => adam.step())).toBeNull()
  for (const value of w.toArray()) expect(value).toBeCloseTo(0.75, 6)
})
