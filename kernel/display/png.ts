import type { Rgba } from './view/colors.js'
import { library } from './view/libraries.js'
import type { Pair } from './view/payload.js'

/** A PNG in base64. With a palette, whose translucent colours must come first, each pixel is an index into it. */
export function encodePng(data: Uint8Array, [height, width]: Pair, palette?: Rgba[]): string {
  const channels = data.length / (height * width)
  return Buffer.from(
    library('fast-png').encode({ data, width, height, channels, palette }, { zlib: { level: 1 } }),
  ).toString('base64')
}
