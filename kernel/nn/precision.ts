import type { Tensor } from '../tensor/index.js'
import { workingType } from '../tensor/promotion.js'

/** The tensor in the dtype in which to work on it: float32 for a half type. */
export function widen(tensor: Tensor): Tensor {
  return tensor.cast(workingType(tensor.dtype))
}
