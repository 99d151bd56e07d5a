// Elementwise functions composed of several primitives. Half types round once, at the end.
import { floatType } from '../promotion.js'
import { detach, type Variable, withGradient } from '../variable.js'
import { cast, widen } from './basic.js'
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

/** As in PyTorch, a value that equals a number bound has no gradient, and shares it with a tensor bound. */
export function clamp(x: Variable, low: e.Input | null, high: e.Input | null): Variable {
  if (low === null && high === null) throw new TypeError('clamp: it needs a low or a high bound')
  const raised = low === null ? x : e.maximum(x, low)
  const result = high === null ? raised : e.minimum(raised, high)
  if ([low, high].some((bound) => bound !== null && typeof bound !== 'number')) return result
  return withGradient(result, [x], (g) =>
    e.where(e.and(low === null ? 1 : e.gt(x, low), high === null ? 1 : e.lt(x, high)), g, 0),
  )
}

export function rsqrt(x: Variable): Variable {
  const value = e.pow(detach(x), -0.5)
  return withGradient(value, [x], (g, _, y) => e.mul(e.mul(g, -0.5), e.pow(y, 3)))
}
