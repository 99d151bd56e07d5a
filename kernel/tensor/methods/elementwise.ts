import { optionsOf } from '../arguments.js'
import { clamp, gelu, rsqrt, silu, softplus, tanhGelu } from '../ops/activations.js'
import * as e from '../ops/elementwise.js'
import { requireChoice } from '../shape.js'
import { inputOf, type Operand, type Tensor, variableOf, wrap } from '../tensor.js'

export abstract class ElementwiseMethods {
  /** `this + other`, broadcast. */
  add(this: Tensor, other: Operand): Tensor {
    return wrap(e.add(variableOf('add', this), inputOf('add', other)))
  }

  /** `this - other`, broadcast. */
  sub(this: Tensor, other: Operand): Tensor {
    return wrap(e.sub(variableOf('sub', this), inputOf('sub', other)))
  }

  /** `this * other` element by element, broadcast. */
  mul(this: Tensor, other: Operand): Tensor {
    return wrap(e.mul(variableOf('mul', this), inputOf('mul', other)))
  }

  /** `this / other`, broadcast. Integers give float32. */
  div(this: Tensor, other: Operand): Tensor {
    return wrap(e.div(variableOf('div', this), inputOf('div', other)))
  }

  /** The remainder of `this / other`, with the divisor's sign. */
  mod(this: Tensor, other: Operand): Tensor {
    return wrap(e.mod(variableOf('mod', this), inputOf('mod', other)))
  }

  /** `this ** other`, broadcast. */
  pow(this: Tensor, other: Operand): Tensor {
    return wrap(e.pow(variableOf('pow', this), inputOf('pow', other)))
  }

  /** The greater of each pair; NaN if either is. */
  maximum(this: Tensor, other: Operand): Tensor {
    return wrap(e.maximum(variableOf('maximum', this), inputOf('maximum', other)))
  }

  /** The lesser of each pair; NaN if either is. */
  minimum(this: Tensor, other: Operand): Tensor {
    return wrap(e.minimum(variableOf('minimum', this), inputOf('minimum', other)))
  }

  /** True where `this` equals `other`. */
  eq(this: Tensor, other: Operand): Tensor {
    return wrap(e.eq(variableOf('eq', this), inputOf('eq', other)))
  }

  /** True where `this` differs from `other`. */
  ne(this: Tensor, other: Operand): Tensor {
    return wrap(e.ne(variableOf('ne', this), inputOf('ne', other)))
  }

  /** True where `this < other`. */
  lt(this: Tensor, other: Operand): Tensor {
    return wrap(e.lt(variableOf('lt', this), inputOf('lt', other)))
  }

  /** True where `this <= other`. */
  le(this: Tensor, other: Operand): Tensor {
    return wrap(e.le(variableOf('le', this), inputOf('le', other)))
  }

  /** True where `this > other`. */
  gt(this: Tensor, other: Operand): Tensor {
    return wrap(e.gt(variableOf('gt', this), inputOf('gt', other)))
  }

  /** True where `this >= other`. */
  ge(this: Tensor, other: Operand): Tensor {
    return wrap(e.ge(variableOf('ge', this), inputOf('ge', other)))
  }

  /** True where neither is 0. */
  and(this: Tensor, other: Operand): Tensor {
    return wrap(e.and(variableOf('and', this), inputOf('and', other)))
  }

  /** True where either is not 0. */
  or(this: Tensor, other: Operand): Tensor {
    return wrap(e.or(variableOf('or', this), inputOf('or', other)))
  }

  /** The negative of each element. */
  neg(this: Tensor): Tensor {
    return wrap(e.neg(variableOf('neg', this)))
  }

  /** The absolute value of each element. */
  abs(this: Tensor): Tensor {
    return wrap(e.abs(variableOf('abs', this)))
  }

  /** -1, 0 or 1 for each element; 0 for NaN. */
  sign(this: Tensor): Tensor {
    return wrap(e.sign(variableOf('sign', this)))
  }

  /** Each element times itself. */
  square(this: Tensor): Tensor {
    return wrap(e.pow(variableOf('square', this), 2))
  }

  /** The square root of each element. */
  sqrt(this: Tensor): Tensor {
    return wrap(e.sqrt(variableOf('sqrt', this)))
  }

  /** 1 over the square root of each element. */
  rsqrt(this: Tensor): Tensor {
    return wrap(rsqrt(variableOf('rsqrt', this)))
  }

  /** 1 over each element. */
  reciprocal(this: Tensor): Tensor {
    return wrap(e.reciprocal(variableOf('reciprocal', this)))
  }

  /** e to the power of each element. */
  exp(this: Tensor): Tensor {
    return wrap(e.exp(variableOf('exp', this)))
  }

  /** `exp(x) - 1`, exact for small x. */
  expm1(this: Tensor): Tensor {
    return wrap(e.expm1(variableOf('expm1', this)))
  }

  /** The natural logarithm of each element. */
  log(this: Tensor): Tensor {
    return wrap(e.log(variableOf('log', this)))
  }

  /** `log(1 + x)`, exact for small x. */
  log1p(this: Tensor): Tensor {
    return wrap(e.log1p(variableOf('log1p', this)))
  }

  /** The sine of each element, in radians. */
  sin(this: Tensor): Tensor {
    return wrap(e.sin(variableOf('sin', this)))
  }

  /** The cosine of each element, in radians. */
  cos(this: Tensor): Tensor {
    return wrap(e.cos(variableOf('cos', this)))
  }

  /** The error function of each element. */
  erf(this: Tensor): Tensor {
    return wrap(e.erf(variableOf('erf', this)))
  }

  /** The hyperbolic tangent of each element. */
  tanh(this: Tensor): Tensor {
    return wrap(e.tanh(variableOf('tanh', this)))
  }

  /** `1 / (1 + exp(-x))`. */
  sigmoid(this: Tensor): Tensor {
    return wrap(e.sigmoid(variableOf('sigmoid', this)))
  }

  /** Each element, or 0 if it is negative. NaN stays NaN. */
  relu(this: Tensor): Tensor {
    return wrap(e.relu(variableOf('relu', this)))
  }

  /** `x * sigmoid(x)`. */
  silu(this: Tensor): Tensor {
    return wrap(silu(variableOf('silu', this)))
  }

  /** `log(1 + exp(x))`, and x itself above 20. */
  softplus(this: Tensor): Tensor {
    return wrap(softplus(variableOf('softplus', this)))
  }

  /** Each element rounded down. */
  floor(this: Tensor): Tensor {
    return wrap(e.floor(variableOf('floor', this)))
  }

  /** Each element rounded up. */
  ceil(this: Tensor): Tensor {
    return wrap(e.ceil(variableOf('ceil', this)))
  }

  /** Each element rounded to the nearest integer, halves to even. */
  round(this: Tensor): Tensor {
    return wrap(e.round(variableOf('round', this)))
  }

  /** True where the element is 0. */
  not(this: Tensor): Tensor {
    return wrap(e.not(variableOf('not', this)))
  }

  /** True where the element is NaN. */
  isNaN(this: Tensor): Tensor {
    return wrap(e.isNan(variableOf('isNaN', this)))
  }

  /** True where the element is neither NaN nor infinite. */
  isFinite(this: Tensor): Tensor {
    return wrap(e.isBounded(variableOf('isFinite', this)))
  }

  /** x times the standard normal distribution function of x; `approximate: 'tanh'` gives the tanh form. */
  gelu(this: Tensor, options?: { approximate?: 'none' | 'tanh' }): Tensor {
    const { approximate = 'none' } = optionsOf('gelu', options, ['approximate'])
    requireChoice('gelu', 'approximate', approximate, ['none', 'tanh'])
    return wrap((approximate === 'tanh' ? tanhGelu : gelu)(variableOf('gelu', this)))
  }

  /** Each element held between `low` and `high`; null leaves that side open. */
  clamp(this: Tensor, low: Operand | null, high?: Operand | null): Tensor {
    const bound = (value?: Operand | null): e.Input | null =>
      value === null || value === undefined ? null : inputOf('clamp', value)
    return wrap(clamp(variableOf('clamp', this), bound(low), bound(high)))
  }
}
