import { describe, expect, test } from 'vitest'
import { defaultDevice } from '../../kernel/engine/devices.js'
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

test('a tensor made from good indices before and after a bad one survives', () => {
  const x = wb.tensor([10, 20, 30])
  const before = x.take(onDevice([0, 1]))
  x.take(onDevice([0, 3]))
  const innocent = before.add(x.take(onDevice([2, 2])))
  expect(() => wb.synchronize()).toThrow('index 3 at position 1')
  expect(innocent.toArray()).toEqual([40, 50])
})

test('a lone bad index is found', () => {
  expect(() => wb.ones([3]).take(onDevice(3)).item()).toThrow('index 3 at position 0')
})

test('a spoiled tensor cannot be evaluated or become a parameter, and its error comes once', () => {
  const spoiled = wb.ones([3]).take(onDevice([5, 0]))
  const early = wb.parameter(spoiled.add(1))
  expect(() => wb.synchronize()).toThrow('index 5')
  expect(() => wb.eval(spoiled)).toThrow('comes from a failed call')
  expect(() => wb.parameter(spoiled)).toThrow('comes from a failed call')
  early.assign(wb.tensor([1, 2]).take(onDevice([1, 0])))
  expect(early.toArray()).toEqual([2, 1])
})

describe('after a flush that ran out of memory before it reached a check', () => {
  function uncheckedLoss(z, labels) {
    wb.ones([2 ** 39])
    const loss = wb.crossEntropy(z, onDevice(labels))
    expect(() => wb.synchronize()).toThrow('out of memory')
    wb.synchronize()
    return loss
  }

  test('the bad label still spoils its result', () => {
    const loss = uncheckedLoss(scores(), [0, 3, 1])
    expect(() => loss.item()).toThrow('label 3 at row 1')
    expect(() => loss.item()).toThrow('comes from a failed call')
  })

  test('the bad label still stops the update', () => {
    const z = scores()
    uncheckedLoss(z, [0, 3, 1]).backward()
    z.assign(z.sub(z.grad))
    expect(() => wb.synchronize()).toThrow('label 3 at row 1')
    expect(z.toArray()).toEqual(scores().toArray())
  })

  test('good labels give their loss', () => {
    expect(uncheckedLoss(scores(), [0, 2, 1]).item()).toBeCloseTo(0.1292461, 6)
  })
})

test('a script that never reads still reports its bad label', () => {
  const { status, stderr } = runScript("wb.nllLoss(wb.zeros([2, 3]), wb.tensor([0, 8]).cast('int32'))")
  expect(stderr).toContain('nllLoss: label 8 at row 1')
  expect(status).toBe(1)
})

describe('a data set that a loop keeps picking labels from', () => {
  const logits = wb.zeros([2, 3])
  const lossAt = (labels, row, options?) => wb.crossEntropy(logits, labels.slice([row, row + 2]), options)
  function dataSet(last) {
    const labels = onDevice([...new Array(99).fill(1), last])
    wb.eval(labels)
    return labels
  }

  test('soon needs no checks, and its losses keep their bits', () => {
    const labels = dataSet(-100)
    const losses = Array.from({ length: 40 }, () => lossAt(labels, 98).item())
    expect(new Set(losses)).toEqual(new Set([losses[0]]))
    expect(losses[0]).toBeCloseTo(Math.log(3), 6)
    lossAt(labels, 50)
    expect(defaultDevice().faults.unconfirmed).toBe(0)
  })

  test.each([wb.crossEntropy, wb.nllLoss])('gives the same bits if cut from one with more classes: %o', (lossOf) => {
    wb.seed(1)
    const tenClasses = wb.tensor(Int32Array.from({ length: 100 }, (_, i) => i % 10))
    const rowsOfFive = Array.from({ length: 37 }, (_, i) => (i % 5) + 10 * (i % 7))
    for (let trial = 0; trial < 20; trial++) {
      const [labels, x] = [tenClasses.take(rowsOfFive), wb.randn([37, 5])]
      wb.eval(labels)
      expect(new Set(Array.from({ length: 24 }, () => lossOf(x, labels).item())).size).toBe(1)
    }
  })

  test('still has its bad label found when the loop reaches it', () => {
    const labels = dataSet(3)
    for (let row = 0; row < 98; row++) lossAt(labels, row)
    wb.synchronize()
    expect(() => lossAt(labels, 98).item()).toThrow('label 3 at row 1')
  })

  test('is checked again under another rule, and once its values are changed', () => {
    const labels = dataSet(-100)
    for (let row = 0; row < 40; row++) lossAt(labels, row)
    expect(() => lossAt(labels, 98, { ignoreIndex: -1 }).item()).toThrow('label -100 at row 1')
    expect(() => lossAt(labels.add(2), 0).item()).toThrow('label 3 at row 0')
    expect(() => lossAt(labels.cast('uint8').cast('int64'), 98).item()).toThrow('label 156 at row 1')
  })
})
