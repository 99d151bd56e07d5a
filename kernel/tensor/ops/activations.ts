// Elementwise functions composed of several primitives. Half types round once, at the end.
import { floatType, resultType } from '../promotion.js'
import { broadcastShapes } from '../shape.js'
import { detach, type Variable, withGradient } from '../variable.js'
import { broadcastTo, cast, full, widen } from './basic.js'
import * as e from './elementwise.js'

/** Above this, softplus is its input, as in PyTorch. */
const SOFTPLUS_LINEAR = 20

export const inWorkingType = (x: Variable, compute: (wide: Variable) => Variable): Variable =>
  cast(compute(widen(x)), floatType(x.dtype))

export const silu = (x: Variable): Variable => inWorkingType(x, (wide) => e.mul(wide, e.sigmoid(wide)))

// erfc keeps the left tail, where 1 + erf would cancel to nothing.
export const gelu = (x: Variable): Variable =>
  inWorkingType(x, (wide) => e.mul(e.mul(wide, 0.5), e.erfc(e.mul(wide, -Math.SQRT1_2))))

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel either.
export const tanhGelu = (x: Variable): Variable =>
  inWorkingType(x, (wide) => {
    const cubic = e.add(wide, e.mul(e.pow(wide, 3), 0.044715))
    return e.mul(wide, e.sigmoid(e.mul(cubic, 2 * Math.sqrt(2 / Math.PI))))
  })

export const softplus = (x: Variable): Variable =>
  inWorkingType(x, (wide) => {
    const isLinear = e.gt(wide, SOFTPLUS_LINEAR)
    const value = e.where(isLinear, detach(wide), e.log1p(e.exp(detach(wide))))
    return withGradient(value, [wide], (g) => e.where(isLinear, g, e.mul(g, e.sigmoid(wide))))
  })

/** Unlike `maximum` and `minimum`, it gives a value that equals a bound the whole gradient. */
export function clamp(x: Variable, low: e.Input | null, high: e.Input | null): Variable {
  if (low === null && high === null) throw new TypeError('clamp: it needs a low or a high bound')
  const given = [x, low, high].filter((input) => input !== null)
  const dtype = resultType(given)
  const shape = given.reduce(
    (all, input) => (typeof input === 'number' ? all : broadcastShapes('clamp', all, input.shape)),
    x.shape,
  )
  const prepare = (input: e.Input): Variable =>
    typeof input === 'number'
      ? full('clamp', shape, input, dtype, x.device)
      : broadcastTo('clamp', cast(input, dtype), shape)
  const value = prepare(x)
  const [floor, ceiling] = [low, high].map((bound) => (bound === null ? null : prepare(bound)))
  const raised = floor ? e.maximum(detach(value), detach(floor)) : detach(value)
  const result = ceiling ? e.minimum(raised, detach(ceiling)) : raised

  const inputs = [value, floor, ceiling].filter((input) => input !== null)
  return withGradient(result, inputs, (g, position) => {
    if (position === 0) return e.where(e.and(floor ? e.ge(value, floor) : 1, ceiling ? e.le(value, ceiling) : 1), g, 0)
    const bound = inputs[position]
    if (bound === floor) return e.where(e.and(e.lt(value, bound), ceiling ? e.lt(bound, ceiling) : 1), g, 0)
    return e.where(e.or(e.gt(value, bound), floor ? e.lt(bound, floor) : 0), g, 0)
  })
}
