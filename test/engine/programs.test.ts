// Random programs must give the same bits however their work is fused, flushed or collected.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { bitsOf, expectClose, valuesOf } from './reference.js'

const isOnGpu = wb.deviceInfo().device !== 'cpu'
const KEEP = { keepDims: true }

/** Each keeps the shape, and keeps values of ordinary size. */
const OPS = [
  (a, b) => a.add(b),
  (a, b) => a.mul(b).tanh(),
  (a, b) => wb.where(a.gt(b), a, b.mul(0.3)),
  (a) => a.sigmoid().sub(0.5),
  (a) => a.flip(0),
  (a) => a.T.reshape(a.shape),
  (a) => a.reshape([-1]).flip().reshape(a.shape),
  (a, b) => a.add(b.slice(-1)),
  (a, b) => a.sub(b.slice(null, [0, 1]).sin()),
  (a, b) => a.sub(b.mean(1, KEEP)),
  (a, b) => a.add(b.max(0, KEEP)),
  (a, b) => a.div(b.norm().add(1)),
  (a) => a.softmax(),
  (a) => a.logSoftmax(0).mul(0.1),
  (a) => a.cumsum(1).cos(),
  (a, b) => a.matmul(b.T.matmul(b)).mul(1e-3).tanh(),
  (a, b) => wb.concat([a.slice([1, null]), b.slice([0, 1])]),
  (a) => a.take(Array.from({ length: a.shape[0] }, (_, i) => i >> 1)),
  (a) => a.mul(wb.rand(a.shape, { device: a.device })),
]

const programs = fc.record({
  shape: fc.constantFrom([5, 3], [8, 12], [3, 70], [37, 36], [2, 1100]),
  dtype: fc.constantFrom('float32', 'float32', 'float64', 'bfloat16'),
  steps: fc.array(fc.tuple(fc.nat(OPS.length - 1), fc.nat(), fc.nat(), fc.nat(5)), { minLength: 3, maxLength: 10 }),
})

function run({ shape, dtype, steps }, between, device?) {
  wb.seed(5)
  const inputs = [1, 2].map((seed) =>
    wb.tensor(valuesOf(shape[0] * shape[1], seed), { shape, dtype, device, requiresGrad: true }),
  )
  const values = [...inputs]
  for (const [op, a, b, event] of steps) {
    values.push(OPS[op](values.at(-1 - (a % 2)), values[b % values.length]).cast(dtype))
    between(values, event)
  }
  const loss = values.at(-1).square().mean().add(inputs[0].add(inputs[1]).sum().mul(0))
  loss.backward()
  return [loss, ...inputs.map((input) => input.grad), ...values]
}

const lazily = () => {}
const eagerly = (values) => wb.eval(values.at(-1))
const erratically = (values, event) =>
  [() => values.at(-1).data(), () => values.at(-2).sum().item(), wb.synchronize][event]?.()

test('fusing, flushing and reading change no bit of a value or a gradient', () => {
  fc.assert(
    fc.property(programs, (program) => {
      const fused = run(program, lazily).map(bitsOf)
      expect(run(program, eagerly).map(bitsOf)).toEqual(fused)
      expect(run(program, erratically).map(bitsOf)).toEqual(fused)
    }),
    // Each new kernel costs a GPU a compile.
    { seed: 4, numRuns: isOnGpu ? 12 : 300, endOnFailure: isOnGpu },
  )
})

test.runIf(isOnGpu)('the GPU agrees with the CPU', () => {
  fc.assert(
    fc.property(programs, (program) => {
      const [onGpu, onCpu] = [undefined, 'cpu'].map((device) => run({ ...program, dtype: 'float64' }, lazily, device))
      for (const [i, result] of onGpu.entries()) expectClose(result, onCpu[i].data(), 1e-9, 1e-11)
    }),
    { seed: 6, numRuns: 10, endOnFailure: true },
  )
})

test.runIf(isOnGpu)('both devices draw the same stream, and refuse to be mixed', () => {
  const [onGpu, onCpu] = [undefined, 'cpu'].map((device) => {
    wb.seed(9)
    return wb.rand([1003], { device }).add(wb.randint(0, 1000, [1003], { device }))
  })
  expect(bitsOf(onGpu)).toBe(bitsOf(onCpu))
  expect(() => onGpu.add(onCpu)).toThrow(/add: tensors are on different devices: cuda:\d+ and cpu/)
  expect(bitsOf(onCpu.to('cuda').to('cpu'))).toBe(bitsOf(onCpu))
})

test('the stream is Philox4x32-10', () => {
  // The block for a zero key and counter, as its authors publish it.
  const words = [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]
  wb.seed(0)
  expect(wb.rand([4]).toArray()).toEqual(words.map((word) => (word >>> 8) / 2 ** 24))
})

test('a graph of any depth is computed, and differentiated', () => {
  const x = wb.tensor([1], { dtype: 'float64', requiresGrad: true })
  let y = x
  for (let i = 0; i < 30_000; i++) y = y.add(x)
  y.backward()
  expect([y.item(), x.grad.item()]).toEqual([30_001, 30_001])
})
