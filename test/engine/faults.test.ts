import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { runScript } from './script.js'

/** Labels whose values only the device knows. */
const onDevice = (labels) => wb.tensor(labels).cast('int32')
const scores = () =>
  wb.tensor(
    [
      [2, 0, -1],
      [0.5, 0.5, 3],
      [1, 4, 0],
    ],
    { requiresGrad: true },
  )

test('a bad label throws at the next read, with the stack of the call that gave it', () => {
  function givesTheLabel() {
    return wb.crossEntropy(scores(), onDevice([0, 3, 7]))
  }
  const other = wb.tensor([1, 2]).add(1)
  const loss = givesTheLabel()
  expect(() => other.sum().item()).toThrow(
    expect.objectContaining({
      message: 'crossEntropy: label 3 at row 1 is out of range for 3 classes',
      stack: expect.stringContaining('givesTheLabel'),
    }),
  )
  expect(other.toArray()).toEqual([2, 3])
  expect(() => loss.item()).toThrow(/comes from a failed call.*label 3 at row 1/)
  expect(() => loss.add(1)).toThrow(/comes from a failed call/)
})

test('the first of very many bad indices is the one reported', () => {
  const indices = wb.arange(300_000).cast('int32')
  expect(() => wb.zeros([1000]).take(indices).sum().item()).toThrow('take: index 1000 at position 1000 is out of range')
})

test('a bad index is found even if its part of the result is never used', () => {
  expect(() =>
    wb
      .ones([3])
      .take(onDevice([0, 9]))
      .slice(0)
      .mul(2)
      .item(),
  ).toThrow('index 9 at position 1')
})

test('no update after a bad label reaches the parameters, and training goes on afterwards', () => {
  const z = scores()
  const step = (labels) => {
    wb.crossEntropy(z, onDevice(labels)).backward()
    z.assign(z.sub(z.grad))
    z.zeroGrad()
  }
  step([0, 2, 1])
  const afterGoodStep = z.detach()
  step([0, 5, 1])
  step([0, 2, 1])
  expect(() => wb.synchronize()).toThrow('label 5 at row 1')
  expect(z.toArray()).toEqual(afterGoodStep.toArray())
  step([0, 2, 1])
  expect(z.toArray()).not.toEqual(afterGoodStep.toArray())
})

test('a gradient from a bad label is forgotten', () => {
  const z = scores()
  wb.crossEntropy(z, onDevice([0, -4, 1])).backward()
  expect(() => z.grad.data()).toThrow('label -4 at row 1')
  expect(z.grad).toBeNull()
})

test('a script that never reads still reports its bad label', () => {
  const { status, stderr } = runScript("wb.nllLoss(wb.zeros([2, 3]), wb.tensor([0, 8]).cast('int32'))")
  expect(stderr).toContain('nllLoss: label 8 at row 1')
  expect(status).toBe(1)
})
