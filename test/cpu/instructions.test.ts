// One build serves every x86-64 processor, so the narrower loops are run here too.
import { describe, expect, test } from 'vitest'
import { resultOf } from '../engine/script.js'

const ON_CPU = { WARPBOOK_DEVICE: 'cpu' }

const WORST_ERRORS = `
const spread = Uint32Array.from({ length: 2 ** 20 }, (_, i) => Math.imul(i, 0x9e3779b1))
const edges = [0, -0, 1, -1, Infinity, -Infinity, NaN, 2 ** -149, 2 ** -126, 3.4e38, 88.72, 88.73, -87.4, -103.9, -104]
const inputs = new Float32Array(spread.buffer)
inputs.set(edges)
const ulpsOff = (actual, exact) => {
  const nearest = Math.fround(exact)
  if (Object.is(actual, nearest)) return 0
  if (actual === nearest || !Number.isFinite(actual - nearest)) return 1e9
  return Math.abs(actual - exact) / 2 ** Math.max(-149, Math.floor(Math.log2(Math.abs(nearest))) - 23)
}
const worst = (name) =>
  wb.tensor(inputs)[name]().data().reduce((most, y, i) => Math.max(most, ulpsOff(y, Math[name](inputs[i]))), 0)
console.log(JSON.stringify(['exp', 'log', 'log1p'].map(worst)))`

/** Digests of results that need no math function, and of some that need one or OpenBLAS. */
const DIGESTS = `
import { createHash } from 'node:crypto'
const digestOf = (tensor) => createHash('sha1').update(tensor.data()).digest('hex')
wb.seed(3)
const x = wb.rand([1031, 1033]).sub(0.5)
const whole = wb.randint(0, 1000, [x.size])
wb.eval(x, whole)
const exact = [
  x, x.T.neg(), x.sum(), x.sum(0), x.var(1), x.argmax(1), x.reshape([-1, 1033, 1]).min(1),
  x.mul(1e-4).cast('float16'), x.mul(2e5).cast('float16').add(1), x.cast('bfloat16').square(),
  wb.where(x.gt(0), x, 1), x.flatten().argsort(), x.topk(5).indices, whole.bincount(),
  wb.zeros([1000]).scatter(0, whole, x.flatten()), x.take(whole.slice([0, 999])),
]
const rounded = [x.softmax(), x.softmax(0), x.logsumexp(), x.exp().log1p(), x.matmul(x.T.slice(null, [0, 99]))]
console.log(JSON.stringify({ exact: exact.map(digestOf), rounded: rounded.map(digestOf) }))`

describe.each(['portable', 'avx2', 'avx512'])('with at most %s instructions', (instructions) => {
  const run = (script, threads = 1) =>
    resultOf(script, { ...ON_CPU, WARPBOOK_CPU_INSTRUCTIONS: instructions, WARPBOOK_THREADS: String(threads) })

  test('exp, log and log1p are within 2 ulp, and exact at zeros, infinities and NaN', () => {
    for (const ulps of run(WORST_ERRORS)) expect(ulps).toBeLessThanOrEqual(2)
  })

  test('no result depends on the threads, and only math functions depend on the instructions', () => {
    const alone = run(DIGESTS)
    expect(run(DIGESTS, 5)).toEqual(alone)
    expect(resultOf(DIGESTS, ON_CPU).exact).toEqual(alone.exact)
  })
})

test('the portable loops can be asked for', () => {
  const script = 'console.log(JSON.stringify(wb.deviceInfo().architecture))'
  expect(resultOf(script, { ...ON_CPU, WARPBOOK_CPU_INSTRUCTIONS: 'portable' })).toBe('portable')
})
