import type { Tensor } from '../tensor/index.js'
import type { Bundle } from './host.js'
import {
  checkOptions,
  type Labels,
  LIST,
  RANGE,
  TEXT,
  type TensorLike,
  toLabels,
  toTensor,
  wholeNumber,
} from './input.js'
import { show, toBundle } from './output.js'
import { encodePng } from './png.js'
import { finiteParts, measurable } from './statistics.js'
import { summaryBundle } from './summary.js'
import { NON_FINITE_COLORS, toRgba } from './view/colors.js'
import { counted, describeNonFinite, formatList, formatNumber, formatType } from './view/format.js'
import { perAxis } from './view/geometry.js'
import { imagesMarkup, imagesText } from './view/images.js'
import type { ImagesPayload, Pair } from './view/payload.js'

const DEFAULT_LIMIT = 64
const MAX_PIXELS = 2 ** 18
const PAGE_WIDTH = 720
const SHEET_GAP = 2
const RGBA = 4

export interface ImagesOptions {
  title?: string
  /** A caption for each image in the batch. */
  labels?: Labels
  /** The values of black and white. By default 0 and 255 for uint8, 0 and 1 if all lie between, else the data's range. */
  range?: [black: number, white: number]
  /** Where the colour axis is, for a shape that could be read either way. */
  channels?: 'first' | 'last' | 'none'
  /** How many images to a row. */
  columns?: number
  /** The most images to show. By default 64. */
  limit?: number
}

const RULES = {
  title: TEXT,
  labels: LIST,
  range: RANGE,
  channels: {
    accepts: (value: unknown) => value === 'first' || value === 'last' || value === 'none',
    expected: "'first', 'last' or 'none'",
  },
  columns: wholeNumber(1),
  limit: wholeNumber(1, 1024),
}

/**
 * Shows an image or a batch of them: `[height, width]` with, optionally, a batch axis in front and an axis of 1, 3 or 4
 * channels before or after. Pixels that are not finite are magenta.
 *
 * @example images(pixels.slice([0, 16]), { labels: names })
 */
export function images(batch: TensorLike, options: ImagesOptions = {}): void {
  checkOptions('images', options, RULES)
  const x = toTensor('images', batch)
  show(x.size === 0 ? summaryBundle(x) : imagesBundle(x, options))
}

function isChannelCount(size: number | undefined): boolean {
  return size === 1 || size === 3 || size === 4
}

/** Three or four leading planes are a batch of grey images unless the user says otherwise: nothing is lost that way. */
function guessChannels(shape: readonly number[]): ImagesOptions['channels'] {
  if (shape.length === 4)
    return isChannelCount(shape[1]) && !(isChannelCount(shape[3]) && shape[3] < shape[1]) ? 'first' : 'last'
  return shape.length === 3 && isChannelCount(shape[2]) && shape[1] > 4 ? 'last' : 'none'
}

/** A view of the tensor as `[batch, height, width, channels]`. */
function asBatch(x: Tensor, channels = guessChannels(x.shape)): Tensor {
  const rank = x.shape.length + (channels === 'none' ? 1 : 0)
  const count = channels === 'none' ? 1 : x.shape.at(channels === 'first' ? -3 : -1)
  if ((rank !== 3 && rank !== 4) || !isChannelCount(count)) {
    const expected = '[height, width] with an optional batch axis and an optional axis of 1, 3 or 4 channels'
    throw new RangeError(`images: expected ${expected}, got ${formatList(x.shape)}`)
  }
  const batch = rank === 3 ? x.unsqueeze(0) : x
  if (channels === 'none') return batch.unsqueeze(3)
  return channels === 'first' ? batch.permute([0, 2, 3, 1]) : batch
}

function defaultRange(dtype: string, [min, max]: [number, number] = [0, 1]): [number, number] {
  if (dtype === 'uint8') return [0, 255]
  if (min >= 0 && max <= 1) return [0, 1]
  return min < max ? [min, max] : [Math.min(0, min), Math.max(0, max)]
}

function toPixels(values: ArrayLike<number>, channels: number, [black, white]: [number, number]): Uint8Array {
  const pixels = new Uint8ClampedArray((values.length / channels) * RGBA).fill(255)
  const warning = toRgba(NON_FINITE_COLORS.nan)
  for (let pixel = 0; pixel * channels < values.length; pixel++) {
    for (let channel = 0; channel < Math.max(channels, 3); channel++) {
      const value = values[pixel * channels + Math.min(channel, channels - 1)]
      if (!Number.isFinite(value)) {
        pixels.set(warning, pixel * RGBA)
        break
      }
      pixels[pixel * RGBA + channel] = ((value - black) / (white - black)) * 255
    }
  }
  return new Uint8Array(pixels.buffer)
}

/** All the images in one picture. */
function contactSheet(pictures: Uint8Array[], [height, width]: Pair, across: number): { png: string; size: Pair } {
  const size: Pair = [
    Math.ceil(pictures.length / across) * (height + SHEET_GAP) - SHEET_GAP,
    across * (width + SHEET_GAP) - SHEET_GAP,
  ]
  const sheet = new Uint8Array(size[0] * size[1] * RGBA)
  for (const [index, pixels] of pictures.entries()) {
    const corner = Math.floor(index / across) * (height + SHEET_GAP) * size[1] + (index % across) * (width + SHEET_GAP)
    for (let row = 0; row < height; row++) {
      sheet.set(pixels.subarray(row * width * RGBA, (row + 1) * width * RGBA), (corner + row * size[1]) * RGBA)
    }
  }
  return { png: encodePng(sheet, size), size }
}

function imagesBundle(x: Tensor, options: ImagesOptions): Bundle {
  const batch = asBatch(x.detach(), options.channels)
  const [total, height, width, channels] = batch.shape
  const labels = toLabels('images: labels', options.labels, total, 'images')
  const count = Math.min(total, options.limit ?? DEFAULT_LIMIT)
  const step = Math.ceil(
    Math.max(Math.sqrt((count * height * width) / MAX_PIXELS), Math.max(height, width) / PAGE_WIDTH),
  )
  const chosen = measurable(batch.slice([0, count]))
  const [{ extent, nonFinite }] = finiteParts([chosen])
  const range = options.range ?? defaultRange(x.dtype, extent)
  const thinned = chosen.slice(null, [0, height, step], [0, width, step])
  const resolution: Pair = [thinned.shape[1], thinned.shape[2]]
  const pixels = toPixels(thinned.data() as ArrayLike<number>, channels, range)
  const bytes = pixels.length / count
  const pictures = Array.from({ length: count }, (_, index) => pixels.subarray(index * bytes, (index + 1) * bytes))

  const zoom = Math.max(1, Math.round((count === 1 ? 224 : 80) / Math.max(...resolution)))
  const size = perAxis((axis) => resolution[axis] * zoom)
  const across = Math.min(count, options.columns ?? Math.max(1, Math.min(8, Math.floor(PAGE_WIDTH / size[1]))))
  const details = [
    formatType(x.dtype, x.shape),
    count < total && `the first ${count} of ${counted(total, 'image')}`,
    step > 1 && `at 1/${step} size`,
    `black ${formatNumber(range[0])}, white ${formatNumber(range[1])}`,
    ...describeNonFinite(nonFinite).map(({ text }) => text),
  ]
  const payload: ImagesPayload = {
    kind: 'images',
    title: options.title,
    subtitle: details.filter(Boolean).join(', '),
    size,
    across,
    images: pictures.map((picture, index) => ({ png: encodePng(picture, resolution), label: labels?.[index] })),
  }
  const sheet = contactSheet(pictures, resolution, across)
  const picture = { png: sheet.png, size: perAxis((axis) => sheet.size[axis] * zoom) }
  return toBundle(payload, { markup: imagesMarkup(payload), text: imagesText(payload), picture })
}
