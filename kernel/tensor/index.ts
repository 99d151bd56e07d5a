// The tensor module's public names.
import { ElementwiseMethods } from './methods/elementwise.js'
import { ReductionMethods } from './methods/reductions.js'
import { ShapeMethods } from './methods/shapes.js'
import { install } from './tensor.js'

install(ElementwiseMethods)
install(ReductionMethods)
install(ShapeMethods)

export { type DType, itemSize } from '../engine/dtype.js'
export type { DeviceInfo } from '../engine/work.js'
export type { DeviceName, Indices, TensorOptions } from './arguments.js'
/** The BLAS routines by their usual names. */
export * as blas from './blas.js'
export * from './creation.js'
export * from './cuda-kernel.js'
export * from './functions.js'
export type { NestedNumbers, TensorData, TensorSource } from './host.js'
export * from './losses.js'
export type { ReduceOptions, SortResult, SpreadOptions } from './methods/reductions.js'
export * from './non-finite.js'
export type { SliceSpec } from './ops/views.js'
export * from './random.js'
export {
  deviceInfo,
  evaluate as eval,
  type MemoryUsage,
  memory,
  type Profile,
  profile,
  readAll,
  readBytes,
  synchronize,
  type Timing,
  timeit,
} from './runtime.js'
export type { Axes, Shape } from './shape.js'
export { assignAll, type Operand, Tensor } from './tensor.js'
export * from './testing.js'
export * from './transforms.js'
