import { decode } from 'fast-png'
import { expect, test } from 'vitest'
import { images } from '../../kernel/display/index.js'
import * as wb from '../../kernel/tensor/index.js'
import { notebook, useNotebook } from './notebook.js'

useNotebook()
const shown = (...args: Parameters<typeof images>) => notebook.run(() => images(...args))
const pixelsOf = (...args: Parameters<typeof images>) => [
  ...decode(Buffer.from(shown(...args).payload.images[0].png, 'base64')).data,
]
const greys = (...args: Parameters<typeof images>) => pixelsOf(...args).filter((_, index) => index % 4 === 0)

test('a list of tensors is a batch', () => {
  expect(shown([wb.zeros([2, 5]), wb.parameter(wb.ones([2, 5]))]).text).toContain('float32 [2, 2, 5]')
})

test('black and white depend on the dtype and the range', () => {
  expect(greys(wb.tensor(Uint8Array.of(10, 20), { shape: [1, 2] }))).toEqual([10, 20])
  expect(greys([[0.2, 0.4]])).toEqual([51, 102])
  expect(greys([[-5, -3, 5]])).toEqual([0, 51, 255])
  expect(greys([[-5, 2, 50]], { range: [0, 10] })).toEqual([0, 51, 255])
})

test('channels may come first or last', () => {
  const last = wb.tensor(
    Uint8Array.from({ length: 5 * 6 * 3 }, (_, index) => index),
    { shape: [1, 5, 6, 3] },
  )
  expect(pixelsOf(last).slice(0, 8)).toEqual([0, 1, 2, 255, 3, 4, 5, 255])
  expect(pixelsOf(last.permute([0, 3, 1, 2]))).toEqual(pixelsOf(last))
  expect(pixelsOf(last.slice(0))).toEqual(pixelsOf(last))
  expect(pixelsOf(last.slice(0).permute([2, 0, 1]), { channels: 'first' })).toEqual(pixelsOf(last))
  expect(shown(last.slice(0).permute([2, 0, 1])).payload.images).toHaveLength(3)
})

test('a pixel that is not finite is magenta, and counted', () => {
  expect(pixelsOf([[NaN, 1]])).toEqual([255, 0, 200, 255, 255, 255, 255, 255])
  expect(shown([[NaN, 1]]).text).toContain('1 × NaN')
})

test('a large batch says how much is shown, and keeps its labels as text', () => {
  const output = shown(wb.zeros([100, 8, 8]), {
    limit: 2,
    labels: Array.from({ length: 100 }, (_, index) => `<i>${index}`),
  })
  expect(output.text).toBe('float32 [100, 8, 8], the first 2 of 100 images, black 0, white 1\n<i>0, <i>1')
  expect(output.html).not.toContain('<i>')
  expect(output.picture).toMatchObject({ height: 8, width: 18 })
})

test('a large image is thinned before it is read', () => {
  const output = shown(wb.zeros([2000, 1000]))
  expect(output.text).toContain('at 1/3 size')
  expect(output.picture).toMatchObject({ height: 667, width: 334 })
})

test('a shape that is no image is a clear error', () => {
  expect(() => images(wb.zeros([784]))).toThrow(/images: expected \[height, width\].*got \[784\]/)
  expect(() => images(wb.zeros([2, 5, 8, 8]))).toThrow(/got \[2, 5, 8, 8\]/)
  expect(() => images(wb.zeros([2, 8, 8]), { labels: ['a'] })).toThrow('labels has 1 labels for 2 images')
})
