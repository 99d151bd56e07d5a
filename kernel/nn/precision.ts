import type { DType, Tensor } from '../tensor/index.js'

/** The dtype in which to work on a float tensor: its own, or float32 for a half type. */
export function workingDtype({ dtype }: Tensor): DType {
  return dtype === 'float64' ? 'float64' : 'float32'
}

/** The tensor in its working dtype. */
export function widen(tensor: Tensor): Tensor {
  return tensor.cast(workingDtype(tensor))
}
