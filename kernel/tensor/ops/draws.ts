// Random values, composed from the words of one Philox stream. A draw takes its place in the stream at the call.
import { roundUp } from '../../engine/arithmetic.js'
import * as build from '../../engine/build.js'
import type { Device } from '../../engine/device.js'
import type { DType } from '../../engine/dtype.js'
import { type Shape, showShape, sizeOf } from '../shape.js'
import { detach, Variable } from '../variable.js'
import { cast, full } from './basic.js'
import * as e from './elementwise.js'
import { gatherAlong, MAX_SORTED } from './indexing.js'
import { topk } from './order.js'
import { cumsum, sum } from './reductions.js'
import { narrow } from './views.js'

export const stream: { seed: number; nextWord: number } = { seed: Math.floor(Math.random() * 2 ** 53), nextWord: 0 }

/** Whole numbers below 2^count, as `dtype`. */
function bits(shape: Shape, count: number, dtype: DType, device: Device): Variable {
  const size = sizeOf('rand', shape)
  const words = new Variable(build.random(device, size, stream.seed, stream.nextWord), shape)
  stream.nextWord += roundUp(size, 4)
  return cast(e.topBits(words, count), dtype)
}

/** Evenly spaced in [0, 1), in float32 or float64. */
export function unit(shape: Shape, dtype: DType, device: Device): Variable {
  if (dtype !== 'float64') return e.mul(bits(shape, 24, 'float32', device), 2 ** -24)
  return e.add(e.mul(bits(shape, 27, dtype, device), 2 ** -27), e.mul(bits(shape, 26, dtype, device), 2 ** -53))
}

/** The order of `count` draws of a float64 `unit`. As whole numbers they are evenly spread, which spares a sort passes. */
export function shuffled(count: number, device: Device): Variable {
  if (count > MAX_SORTED) throw new RangeError(`permutation: the count is at most 2^31 - 1, not ${count}`)
  const keys = e.add(e.mul(bits([count], 27, 'int64', device), 2 ** 26), bits([count], 26, 'int64', device))
  const order = build.bulk('sort', [keys.node], { outer: +(count > 0), length: count, inner: 1 }, count, 0, 53)
  order.bounds = { low: 0, high: count - 1 }
  return new Variable(order, [count])
}

/** Box-Muller, in float32 or float64. The radius uses 31 bits in float32, so the tails reach 6.6 deviations. */
export function standardNormal(shape: Shape, dtype: DType, device: Device): Variable {
  const aboveZero =
    dtype === 'float64'
      ? e.sub(1, unit(shape, dtype, device))
      : e.mul(e.add(bits(shape, 31, 'float32', device), 0.5), 2 ** -31)
  const angle = e.mul(e.sub(unit(shape, dtype, device), 0.5), 2 * Math.PI)
  return e.mul(e.sqrt(e.mul(e.log(aboveZero), -2)), e.cosOfAngle(angle))
}

export function integers(low: number, high: number, shape: Shape, dtype: DType, device: Device): Variable {
  const result = cast(e.add(e.floor(e.mul(unit(shape, 'float64', device), high - low)), low), dtype)
  result.node.bounds = { low, high: high - 1 }
  return result
}

const badWeight = (value: number, index: string): string =>
  `multinomial: weights must be finite and not negative, but have ${value} at position ${index}`
const tooFew =
  (needed: number) =>
  (value: number, index: string): string =>
    `multinomial: it needs ${needed} weights above 0, but the row at ${index} has ${value}`

/** For each of `targets`, how many of the row's ascending `bounds` are at or below it. */
function countNotAbove(bounds: Variable, targets: Variable, axis: number): Variable {
  const last = bounds.shape[axis] - 1
  let found = full('multinomial', targets.shape, 0, 'int64', bounds.device)
  for (let step = 2 ** Math.floor(Math.log2(last)); step >= 1; step /= 2) {
    const next = e.minimum(e.add(found, step), last)
    found = e.where(e.le(gatherAlong(bounds, axis, e.sub(next, 1)), targets), next, found)
  }
  return found
}

export function multinomial(given: Variable, count: number, withReplacement: boolean): Variable {
  const { shape, device } = given
  const axis = shape.length - 1
  const needed = withReplacement ? 1 : count
  if (axis < 0 || shape[axis] < Math.max(1, needed))
    throw new RangeError(`multinomial: cannot draw ${count} from the last axis of shape ${showShape(shape)}`)
  const wide = cast(detach(given), 'float64')
  const weights = e.checked(wide, e.and(e.ge(wide, 0), e.isBounded(wide)), badWeight)
  const positive = sum(e.gt(weights, 0), [axis])
  const isPossible = e.gt(e.checked(positive, e.ge(positive, needed), tooFew(needed)), 0)

  let drawn: Variable
  if (withReplacement) {
    const bounds = cumsum(weights, axis)
    const targets = e.mul(unit(shape.with(axis, count), 'float64', device), narrow(bounds, axis, shape[axis] - 1, 1))
    drawn = countNotAbove(bounds, targets, axis)
  } else {
    // Each class arrives after an exponential wait at its own rate, and the first to arrive are drawn.
    const waits = e.neg(e.log1p(e.neg(unit(shape, 'float64', device))))
    drawn = topk(e.div(waits, weights), count, axis, false).indices
  }
  const result = e.where(isPossible, drawn, 0)
  result.node.bounds = { low: 0, high: shape[axis] - 1 }
  return result
}
