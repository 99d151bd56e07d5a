import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { expectError, expectNear } from '../tensor/expect.js'

function withGradient(values: number[], gradient: number[], dtype: wb.DType = 'float32') {
  const parameter = wb.parameter(wb.tensor(values, { dtype }))
  parameter.mul(wb.tensor(gradient, { dtype })).sum().backward()
  return parameter
}

test('Adam keeps float32 state for float16 parameters, so eps does not vanish', () => {
  const parameter = withGradient([1.5, 1.5], [0, 0.25], 'float16')
  const adam = wb.optim.adam({ parameter }, { lr: 0.125 })
  adam.step()
  expect([parameter.dtype, parameter.toArray()]).toEqual(['float16', [1.5, 1.375]])
  expect(adam.stateDict()['meanSquare.parameter'].dtype).toBe('float32')
})

test('a parameter that is listed twice moves once', () => {
  const parameter = withGradient([1], [1])
  wb.optim.sgd([parameter, parameter], { lr: 0.25 }).step()
  expectNear(parameter, [0.75])
})

test('a step without gradients changes nothing, weight decay included', () => {
  const parameter = withGradient([1], [1])
  const adamw = wb.optim.adamw([parameter], { lr: 0.5 })
  adamw.zeroGrad()
  adamw.step()
  expectNear(parameter, [1], 0)
  expectNear(wb.clipGradNorm([parameter], 1), 0)
})

test('clipping float16 gradients does not overflow in their norm', () => {
  const parameter = withGradient([0, 0], [45_056, 60_032], 'float16')
  const norm = Math.hypot(45_056, 60_032)
  expectNear(wb.clipGradNorm([parameter], 1), norm)
  expectNear(parameter.grad, [45_056 / norm, 60_032 / norm], 1e-3)
})

test("one optimizer refuses another's state", () => {
  const parameters = { w: withGradient([1], [1]) }
  const adam = wb.optim.adam(parameters, { lr: 0.5 })
  const state = wb.optim.sgd(parameters, { momentum: 0.9 }).stateDict()
  expectError(() => adam.loadStateDict(state), 'missing steps, mean.w, meanSquare.w', 'unexpected velocity.w')
  expect(adam.lr).toBe(0.5)
})

const some = () => [wb.parameter(wb.ones([1]))]

test.each([
  [() => wb.optim.sgd([]), 'sgd: there are no parameters'],
  [() => wb.optim.adam(wb.nn.linear(1, 1)), 'adam: pass model.parameters() or an array of parameters, not a Linear'],
  [() => wb.optim.adam({ w: some()[0].mul(2) }), 'adam: entry w is not a parameter'],
  [() => wb.optim.adam(some(), { lr: -1 }), 'adam: lr must be a finite number of at least 0, not -1'],
  [() => Object.assign(wb.optim.sgd(some()), { lr: NaN }), 'sgd: lr must be a finite number of at least 0, not NaN'],
  [() => wb.optim.adamw(some(), { betas: [0.9, 1] }), 'adamw: betas[1] must be at least 0 and below 1, not 1'],
  [() => wb.optim.adamw(some(), { weight_decay: 0.1 }), "adamw: there is no option 'weight_decay'"],
  [() => wb.optim.sgd(some(), 0.1), 'sgd: options are an object such as { lr }, not 0.1'],
  [() => wb.optim.sgd(some(), { nesterov: true }), 'sgd: with nesterov, momentum must be above 0, not 0'],
  [() => wb.clipGradNorm(some(), -1), 'clipGradNorm: maxNorm must be above 0, not -1'],
])('refuses bad input %#', (action, message) => expectError(action, message))
