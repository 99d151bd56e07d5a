// Memory for JavaScript arrays that are about to be filled, where getting it can cost ten times the filling.
import { sweep } from './collector.js'
import { uninterrupted } from './interrupt.js'

/** Below this, a sweep costs more than new pages do. Above the other, malloc always takes new ones. */
const LEAST_SWEPT_BYTES = 2 ** 21
const MOST_SWEPT_BYTES = 2 ** 25

/** A buffer with a store of its own, which holds leftovers: the caller must write every byte. */
export function unclearedBuffer(bytes: number): Buffer<ArrayBuffer> {
  // V8 would free dead arrays many at a time, and malloc would then give their pages back instead of reusing them.
  if (bytes >= LEAST_SWEPT_BYTES && bytes <= MOST_SWEPT_BYTES) uninterrupted(() => sweep('minor'))
  return Buffer.allocUnsafeSlow(bytes)
}
