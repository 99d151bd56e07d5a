import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { scratchFolder } from '../io/scratch.js'
import { expectNear } from './expect.js'

const enabled = wb.zeros([]).device !== 'cpu' || process.env.WARPBOOK_LARGE_TESTS === '1'
const inScratch = scratchFolder()

/** Zeros, really stored, with one entry set. */
function zerosBut(shape: number[], dtype: wb.DType, position: (number | null)[], value: number) {
  const tensor = wb.zeros(shape, { dtype }).withSlice(position, value)
  wb.eval(tensor)
  return tensor
}

describe.runIf(enabled)('tensors of several GiB', () => {
  test('argmax beyond 2³¹', () => {
    expect(
      zerosBut([2 ** 31 + 9], 'uint8', [-2], 7)
        .argmax()
        .item(),
    ).toBe(2147483655)
  })

  test('a sum of more than 2³² elements', () => {
    const ones = wb.ones([65537, 65536], { dtype: 'uint8' })
    wb.eval(ones)
    expect(ones.sum().item()).toBe(4295032832)
  })

  test('cross-entropy of more than 2³¹ logits', () => {
    const logits = zerosBut([16385, 131072], 'float16', [-1, -1], 8)
    const losses = wb.crossEntropy(logits, Array(16385).fill(131071), { reduction: 'none' })
    // The losses are float16 too, whose rounding is 2⁻¹¹.
    expectNear(losses.take([0, 16384]), [11.783502, 3.805983], 2 ** -11)
  })

  test.each([
    ['big.npy', 3],
    ['big.safetensors', 3],
    ['big.npz', 2.5],
  ])('%s of %d GiB is saved and loaded', (name, gibibytes) => {
    const length = gibibytes * 2 ** 28
    const big = zerosBut([length], 'float32', [-2], 7)
    const single = name.endsWith('.npy')
    wb.save(inScratch(name), single ? big : { big, after: wb.ones([2]) })
    big.dispose()
    const loaded = wb.load(inScratch(name))
    const found = single ? loaded : loaded.big
    expect([found.size, found.argmax().item(), found.sum().item()]).toEqual([length, length - 2, 7])
    if (!single) expect(loaded.after.toArray()).toEqual([1, 1])
  })
})
