import { isFloat } from '../engine/dtype.js'
import { creationOf, optionsOf, type TensorOptions } from './arguments.js'
import { tensor } from './creation.js'
import { broadcastTo, cast } from './ops/basic.js'
import * as draws from './ops/draws.js'
import * as e from './ops/elementwise.js'
import { probabilities } from './ops/pointwise-losses.js'
import { holds, workingType } from './promotion.js'
import { checkedShape, requireInteger, requireNumber, type Shape, showShape } from './shape.js'
import { inputOf, type Operand, type Tensor, variableOf, wrap } from './tensor.js'

const FLOATS = { dtype: 'float32', floatsOnly: true } as const

/** Restarts the random stream, which is the same on the CPU and the GPU. Until then its seed is arbitrary. */
export function seed(value: number): void {
  draws.stream.seed = requireInteger('seed', 'the seed', value, 0)
  draws.stream.nextWord = 0
}

/** The stream's seed and position as two int64s, to save in a checkpoint. */
export const randomState = (): Tensor =>
  tensor([draws.stream.seed, draws.stream.nextWord], { dtype: 'int64', device: 'cpu' })

/** Returns the stream to a state that `randomState` gave. */
export function setRandomState(state: Tensor): void {
  const { dtype, shape } = variableOf('setRandomState', state)
  const [seed, nextWord] = dtype === 'int64' && String(shape) === '2' ? state.toArray<number[]>() : []
  if (!(seed >= 0 && nextWord >= 0 && nextWord % 4 === 0))
    throw new RangeError(
      `setRandomState: this ${dtype} tensor of shape ${showShape(shape)} did not come from randomState()`,
    )
  Object.assign(draws.stream, { seed, nextWord })
}

function between(op: string, shape: Shape, low: number, high: number, options: TensorOptions | undefined): Tensor {
  if (!Number.isFinite(requireNumber(op, 'high', high) - requireNumber(op, 'low', low)) || low > high)
    throw new RangeError(`${op}: low and high must be finite and in order, not ${low} and ${high}`)
  const { dtype, device, finish } = creationOf(op, options, FLOATS)
  const unit = draws.unit(checkedShape(op, shape), workingType(dtype), device)
  if (low === 0 && high === 1 && unit.dtype === dtype) return finish(unit)
  const value = cast(e.add(e.mul(unit, high - low), low), dtype)
  // Rounding can land on `high`, which is left out.
  return finish(e.where(e.lt(value, high), value, low))
}

/** Uniform on [0, 1). It is never 1, in any float type. */
export const rand = (shape: Shape, options?: TensorOptions): Tensor => between('rand', shape, 0, 1, options)

/** Uniform on [low, high), by default [0, 1). */
export function uniform(shape: Shape, options?: TensorOptions & { low?: number; high?: number }): Tensor {
  const {
    low = 0,
    high = 1,
    ...rest
  } = optionsOf('uniform', options, ['low', 'high', 'dtype', 'device', 'requiresGrad'])
  return between('uniform', shape, low, high, rest)
}

/** Normal, with mean 0 and standard deviation 1. */
export function randn(shape: Shape, options?: TensorOptions): Tensor {
  const { dtype, device, finish } = creationOf('randn', options, FLOATS)
  return finish(cast(draws.standardNormal(checkedShape('randn', shape), workingType(dtype), device), dtype))
}

/** Normal, by default with mean 0 and standard deviation 1. */
export function normal(shape: Shape, options?: TensorOptions & { mean?: number; std?: number }): Tensor {
  const { dtype, device, finish } = creationOf('normal', options, FLOATS, ['mean', 'std'])
  const mean = requireNumber('normal', 'mean', options?.mean ?? 0)
  const std = requireNumber('normal', 'std', options?.std ?? 1)
  if (std < 0) throw new RangeError(`normal: std must not be negative, but is ${std}`)
  const standard = draws.standardNormal(checkedShape('normal', shape), workingType(dtype), device)
  return finish(cast(e.add(e.mul(standard, std), mean), dtype))
}

/** 1 with probability `p` (by default 0.5; a tensor is broadcast) and otherwise 0; float32 by default. */
export function bernoulli(shape: Shape, options?: TensorOptions & { p?: Operand }): Tensor {
  const dims = checkedShape('bernoulli', shape)
  const p = inputOf('bernoulli', options?.p ?? 0.5)
  if (typeof p === 'number' && !(p >= 0 && p <= 1))
    throw new RangeError(`bernoulli: p must lie between 0 and 1, not ${p}`)
  const fallback = { dtype: 'float32', device: typeof p === 'number' ? undefined : p.device } as const
  const { dtype, device, finish } = creationOf('bernoulli', options, fallback, ['p'])
  const chance = typeof p === 'number' ? p : broadcastTo('bernoulli', probabilities('bernoulli', 'p', p), dims)
  return finish(cast(e.lt(draws.unit(dims, workingType(dtype), device), chance), dtype))
}

/** Whole numbers from `low` up to but not including `high`; int32 by default. */
export function randint(low: number, high: number, shape: Shape, options?: TensorOptions): Tensor {
  requireInteger('randint', 'high', high, requireInteger('randint', 'low', low) + 1)
  const { dtype, device, finish } = creationOf('randint', options, { dtype: 'int32' })
  if (!holds(dtype, low) || !holds(dtype, high - 1) || !Number.isSafeInteger(high - low))
    throw new RangeError(`randint: ${dtype} cannot hold all of ${low} to ${high - 1}`)
  const values = draws.integers(low, high, checkedShape('randint', shape), isFloat(dtype) ? 'int64' : dtype, device)
  return finish(cast(values, dtype))
}

/** 0 to `count - 1` in random order; int32 by default. */
export function permutation(count: number, options?: TensorOptions): Tensor {
  requireInteger('permutation', 'the count', count, 0)
  const { dtype, device, finish } = creationOf('permutation', options, { dtype: 'int32' })
  if (count > 0 && !holds(dtype, count - 1)) throw new RangeError(`permutation: ${dtype} cannot hold ${count - 1}`)
  return finish(cast(draws.shuffled(count, device), dtype))
}

/** Draws `count` int64 positions along the last axis in proportion to `weights`, by default without replacement. */
export function multinomial(weights: Tensor, count: number, options?: { replacement?: boolean }): Tensor {
  const { replacement = false } = optionsOf('multinomial', options, ['replacement'])
  requireInteger('multinomial', 'the count', count, 1)
  return wrap(draws.multinomial(variableOf('multinomial', weights), count, replacement))
}
