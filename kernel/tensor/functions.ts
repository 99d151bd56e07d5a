import { einsum as contract } from './ops/einsum.js'
import * as e from './ops/elementwise.js'
import * as views from './ops/views.js'
import { show } from './shape.js'
import { inputOf, type Operand, type Tensor, variableOf, variablesOf, wrap } from './tensor.js'

/** `a + b`, with a tensor or a number on either side. */
export const add = (a: Operand, b: Operand): Tensor => wrap(e.add(inputOf('add', a), inputOf('add', b)))

/** `a - b`, with a tensor or a number on either side. */
export const sub = (a: Operand, b: Operand): Tensor => wrap(e.sub(inputOf('sub', a), inputOf('sub', b)))

/** `a * b`, with a tensor or a number on either side. */
export const mul = (a: Operand, b: Operand): Tensor => wrap(e.mul(inputOf('mul', a), inputOf('mul', b)))

/** `a / b`, with a tensor or a number on either side. */
export const div = (a: Operand, b: Operand): Tensor => wrap(e.div(inputOf('div', a), inputOf('div', b)))

/** The remainder of `a / b` with the sign of `b`, with a tensor or a number on either side. */
export const mod = (a: Operand, b: Operand): Tensor => wrap(e.mod(inputOf('mod', a), inputOf('mod', b)))

/** `a ** b`, with a tensor or a number on either side. */
export const pow = (a: Operand, b: Operand): Tensor => wrap(e.pow(inputOf('pow', a), inputOf('pow', b)))

/** `a < b`, with a tensor or a number on either side. */
export const lt = (a: Operand, b: Operand): Tensor => wrap(e.lt(inputOf('lt', a), inputOf('lt', b)))

/** `a <= b`, with a tensor or a number on either side. */
export const le = (a: Operand, b: Operand): Tensor => wrap(e.le(inputOf('le', a), inputOf('le', b)))

/** `a > b`, with a tensor or a number on either side. */
export const gt = (a: Operand, b: Operand): Tensor => wrap(e.gt(inputOf('gt', a), inputOf('gt', b)))

/** `a >= b`, with a tensor or a number on either side. */
export const ge = (a: Operand, b: Operand): Tensor => wrap(e.ge(inputOf('ge', a), inputOf('ge', b)))

/** `a` where the bool `condition` is true and `b` elsewhere, all three broadcast. */
export function where(condition: Tensor, a: Operand, b: Operand): Tensor {
  const mask = variableOf('where', condition)
  if (mask.dtype !== 'bool') throw new TypeError(`where: the condition must be bool, not ${mask.dtype}`)
  return wrap(e.where(mask, inputOf('where', a), inputOf('where', b)))
}

/** Joins tensors along an axis that they have. */
export const concat = (tensors: readonly Tensor[], axis = 0): Tensor =>
  wrap(views.concat('concat', variablesOf('concat', tensors), axis))

/** Joins tensors of one shape along a new axis. */
export const stack = (tensors: readonly Tensor[], axis = 0): Tensor =>
  wrap(views.stack(variablesOf('stack', tensors), axis))

/** Sums products over repeated letters, as in `einsum('bij,bjk->bik', a, b)`. `...` stands for broadcast axes. */
export function einsum(equation: string, ...tensors: Tensor[]): Tensor {
  if (typeof equation !== 'string') throw new TypeError(`einsum: the equation must be a string, not ${show(equation)}`)
  return wrap(contract(equation, variablesOf('einsum', tensors)))
}

/** The same as `x.bincount(options)`. */
export function bincount(x: Tensor, options?: { weights?: Tensor; minLength?: number }): Tensor {
  variableOf('bincount', x)
  return x.bincount(options)
}
