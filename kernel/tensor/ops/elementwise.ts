// The elementwise primitives. Each is one record here and one function of the same name in cuda/scalar.h.
import * as build from '../../engine/build.js'
import type { Device } from '../../engine/device.js'
import { defaultDevice } from '../../engine/devices.js'
import { type DType, isFloat, isHalf } from '../../engine/dtype.js'
import type { Check } from '../../engine/faults.js'
import { defineOp, type Node, type Op } from '../../engine/graph.js'
import { floatType, holds, resultType, workingType } from '../promotion.js'
import { broadcastShapes, SCALAR, type Shape, showPosition, sizeOf } from '../shape.js'
import { commonDevice, type Rule, record, Variable, withGradient } from '../variable.js'
import { broadcastTo, cast, full, fullLike, widen } from './basic.js'

export type Input = Variable | number

/** The gradient for one input, from the result's gradient `g`, the inputs and the result `y`. */
type Gradient = (g: Variable, inputs: readonly Variable[], y: Variable) => Variable

export interface Definition {
  /** 'float' makes integers float32; 'number' refuses bool; 'compare' gives bool. */
  readonly kind: 'any' | 'number' | 'float' | 'compare'
  /** One for each input; or `rule`, for all of them. */
  readonly gradients?: readonly Gradient[]
  readonly rule?: (operands: readonly Variable[]) => Rule
  /** With a half type, a plain number keeps its float32 precision. */
  readonly exactNumbers?: boolean
}

function constantFor(op: string, value: number, dtype: DType, shape: Shape, device: Device, exact?: boolean): Variable {
  if (isHalf(dtype) ? exact : isFloat(dtype))
    return new Variable(build.constant(device, workingType(dtype), sizeOf(op, shape), value), shape)
  // Adding -1 to a uint8 is as meaningful as subtracting 1.
  return full(op, shape, dtype === 'uint8' && value < 0 && value > -256 ? value + 256 : value, dtype, device)
}

function operandType(name: string, { kind }: Definition, inputs: readonly Input[]): DType {
  const dtype = resultType(inputs)
  if (kind === 'float') return floatType(dtype)
  if (kind === 'number' && dtype === 'bool')
    throw new TypeError(`${name}: it has no meaning for bool; cast to a number first`)
  const isExceeded = kind === 'compare' && inputs.some((input) => typeof input === 'number' && !holds(dtype, input))
  return isExceeded ? 'int64' : dtype
}

export function apply(op: Op, definition: Definition, inputs: readonly Input[]): Variable {
  const { name } = op
  const device = commonDevice(name, inputs) ?? defaultDevice()
  const dtype = operandType(name, definition, inputs)
  let shape = SCALAR
  for (const input of inputs) if (typeof input !== 'number') shape = broadcastShapes(name, shape, input.shape)
  const operands = new Array<Variable>(inputs.length)
  const nodes = new Array<Node>(inputs.length)
  let hasTape = false
  for (let i = 0; i < inputs.length; i++) {
    const input = inputs[i]
    operands[i] =
      typeof input === 'number'
        ? constantFor(name, input, dtype, shape, device, definition.exactNumbers)
        : broadcastTo(name, cast(input, dtype), shape)
    nodes[i] = operands[i].node
    hasTape ||= operands[i].tape !== null
  }
  const node = build.elementwise(op, definition.kind === 'compare' ? 'bool' : dtype, nodes)
  return hasTape ? record(node, shape, operands, ruleOf(definition, operands)) : new Variable(node, shape)
}

function ruleOf({ gradients, rule }: Definition, operands: readonly Variable[]): Rule | undefined {
  return gradients ? (g, position, y) => gradients[position](g, operands, y) : rule?.(operands)
}

function unary(name: string, kind: Definition['kind'], gradient?: (g: Variable, x: Variable, y: Variable) => Variable) {
  const op = defineOp('op', name)
  const definition: Definition = { kind, gradients: gradient && [(g, [x], y) => gradient(g, x, y)] }
  return (x: Variable): Variable => apply(op, definition, [x])
}

function binary(name: string, definition: Definition): Binary {
  const op = defineOp('op', name)
  return (a, b) => apply(op, definition, [a, b])
}

type Unary = (x: Variable) => Variable
type Binary = (a: Input, b: Input) => Variable

/** An integer is already whole. */
function rounding(name: string): Unary {
  const round = unary(name, 'any', (g) => fullLike(g, 0))
  return (x) => (isFloat(x.dtype) ? round(x) : x)
}

const bell = (x: Variable): Variable => mul(exp(neg(mul(x, x))), 2 / Math.sqrt(Math.PI))

export const neg: Unary = unary('neg', 'number', (g) => neg(g))
export const abs: Unary = unary('abs', 'any', (g, x) => mul(g, sign(x)))
export const sign: Unary = unary('sign', 'any', (g) => fullLike(g, 0))
export const relu: Unary = unary('relu', 'any', (g, _, y) => where(le(y, 0), 0, g))
export const sqrt: Unary = unary('sqrt', 'float', (g, _, y) => div(g, mul(y, 2)))
export const exp: Unary = unary('exp', 'float', (g, _, y) => mul(g, y))
/** exp for x <= 0 inside losses and softmax, where it may be a little less exact. */
export const decay: Unary = unary('decay', 'float', (g, _, y) => mul(g, y))
export const expm1: Unary = unary('expm1', 'float', (g, x) => mul(g, exp(x)))
export const log: Unary = unary('log', 'float', (g, x) => div(g, x))
export const log1p: Unary = unary('log1p', 'float', (g, x) => div(g, add(x, 1)))
export const sin: Unary = unary('sin', 'float', (g, x) => mul(g, cos(x)))
export const cos: Unary = unary('cos', 'float', (g, x) => mul(g, neg(sin(x))))
/** cos for |x| <= π, in random draws. */
export const cosOfAngle: Unary = unary('cosOfAngle', 'float')
export const erf: Unary = unary('erf', 'float', (g, x) => mul(g, bell(widen(x))))
export const erfc: Unary = unary('erfc', 'float', (g, x) => mul(g, neg(bell(widen(x)))))
export const tanh: Unary = unary('tanh', 'float', (g, _, y) => mul(g, sub(1, mul(y, y))))
export const sigmoid: Unary = unary('sigmoid', 'float', (g, _, y) => mul(g, mul(sub(1, y), y)))
export const floor: Unary = rounding('floor')
export const ceil: Unary = rounding('ceil')
export const round: Unary = rounding('round')

/** Equal inputs share the gradient. */
const ifChosen = (g: Variable, loses: Variable, [a, b]: readonly Variable[]): Variable =>
  where(loses, 0, where(eq(a, b), mul(g, 0.5), g))

export const maximum: Binary = binary('maximum', {
  kind: 'any',
  gradients: [(g, x) => ifChosen(g, lt(x[0], x[1]), x), (g, x) => ifChosen(g, lt(x[1], x[0]), x)],
})
export const minimum: Binary = binary('minimum', {
  kind: 'any',
  gradients: [(g, x) => ifChosen(g, lt(x[1], x[0]), x), (g, x) => ifChosen(g, lt(x[0], x[1]), x)],
})
export const sub: Binary = binary('sub', { kind: 'number', exactNumbers: true, gradients: [(g) => g, (g) => neg(g)] })
export const mul: Binary = binary('mul', {
  kind: 'any',
  exactNumbers: true,
  gradients: [(g, [, b]) => mul(g, b), (g, [a]) => mul(g, a)],
})
const DIVISION: Definition = {
  kind: 'float',
  exactNumbers: true,
  gradients: [(g, [, b]) => div(g, b), (g, [, b], y) => mul(neg(g), div(y, b))],
}
export const div: Binary = binary('div', DIVISION)
/** Division by a softmax's total, where it may be a little less exact. */
export const perTotal: Binary = binary('perTotal', DIVISION)
export const eq: Binary = binary('eq', { kind: 'compare' })
export const ne: Binary = binary('ne', { kind: 'compare' })
export const lt: Binary = binary('lt', { kind: 'compare' })
export const le: Binary = binary('le', { kind: 'compare' })
/** Of integers that are not negative. */
export const quotient: Binary = binary('quotient', { kind: 'number' })
/** The top bits of a random int32. */
export const topBits: Binary = binary('topBits', { kind: 'number' })

/** The n of `a = n * b + rest`. Flooring a / b would be one too high where that division rounds up. */
function wholeTimes(a: Variable, b: Variable, rest: Variable): Variable {
  const overInfinity = sub(mul(a, 0), ne(rest, a))
  return where(
    eq(b, 0),
    div(a, b),
    where(eq(abs(b), Number.POSITIVE_INFINITY), overInfinity, round(div(sub(a, rest), b))),
  )
}

const plus = binary('add', { kind: 'any', exactNumbers: true, gradients: [(g) => g, (g) => g] })
const remainder = binary('mod', {
  kind: 'number',
  gradients: [(g) => g, (g, [a, b], y) => mul(neg(g), wholeTimes(a, b, y))],
})
const power = binary('pow', {
  kind: 'number',
  exactNumbers: true,
  gradients: [
    (g, [a, b]) => where(eq(b, 0), 0, mul(g, mul(b, pow(a, sub(b, 1))))),
    (g, [a, b], y) => mul(g, where(and(eq(a, 0), le(0, b)), 0, mul(y, log(a)))),
  ],
})

const isBool = (input: Input): boolean => typeof input !== 'number' && input.dtype === 'bool'
const truthOf = (input: Input, like: Input): Variable =>
  typeof input !== 'number' ? cast(input, 'bool') : full('and', SCALAR, input, 'bool', (like as Variable).device)

export const add: Binary = (a, b) => (isBool(a) && isBool(b) ? maximum(a, b) : plus(a, b))
export const gt: Binary = (a, b) => lt(b, a)
export const ge: Binary = (a, b) => le(b, a)
export const and: Binary = (a, b) => mul(truthOf(a, b), truthOf(b, a))
export const or: Binary = (a, b) => maximum(truthOf(a, b), truthOf(b, a))
export const not: Unary = (x) => eq(x, fullLike(x, 0))
export const isNan: Unary = (x) => ne(x, x)
export const isBounded: Unary = (x) => lt(abs(x), Number.POSITIVE_INFINITY)
export const reciprocal: Unary = (x) => div(1, x)

const WHERE = defineOp('op', 'where')

export function where(condition: Variable, a: Input, b: Input): Variable {
  const device = commonDevice('where', [condition, a, b]) as Device
  const dtype = resultType([a, b])
  let { shape } = condition
  for (const input of [a, b]) if (typeof input !== 'number') shape = broadcastShapes('where', shape, input.shape)
  const mask = broadcastTo('where', cast(condition, 'bool'), shape)
  const choices = [a, b].map((input) =>
    typeof input === 'number'
      ? full('where', shape, input, dtype, device)
      : broadcastTo('where', cast(input, dtype), shape),
  )
  const node = build.elementwise(WHERE, dtype, [mask.node, choices[0].node, choices[1].node])
  return record(node, shape, choices, (g, position) => (position === 0 ? where(mask, g, 0) : where(mask, 0, g)))
}

/** `x`, with a check on the device that each element `passes`. `rule` words the error for a value and its index. */
export function checked(x: Variable, passes: Variable, rule: (value: number, index: string) => string): Variable {
  const { shape } = x
  const describe: Check['describe'] = describer(rule, shape)
  return record(build.check(x.node, passes.node, describe), shape, [x], (g) => g)
}

// Made apart from its caller, so that a waiting check keeps no tensor alive.
const describer =
  (rule: (value: number, index: string) => string, shape: Shape): Check['describe'] =>
  (value, position) =>
    rule(value, showPosition(position, shape))

const dividesByZero = (_: number, index: string): string => `mod: an integer divisor is 0 at position ${index}`

export function mod(a: Input, b: Input): Variable {
  if (isFloat(resultType([a, b]))) return remainder(a, b)
  if (b === 0) throw new RangeError('mod: an integer divisor is 0')
  const result = remainder(a, typeof b === 'number' ? b : checked(b, ne(b, 0), dividesByZero))
  if (typeof b === 'number' && b > 0) result.node.bounds = { low: 0, high: b - 1 }
  return result
}

const SPECIAL_POWERS = new Map<number, Unary>([
  [0, (x) => fullLike(x, 1)],
  [1, (x) => x],
  [2, (x) => mul(x, x)],
  [3, (x) => mul(mul(x, x), x)],
  [0.5, sqrt],
  [-0.5, (x) => reciprocal(sqrt(x))],
  [-1, reciprocal],
  [-2, (x) => reciprocal(mul(x, x))],
])

export function pow(base: Input, exponent: Input): Variable {
  if (typeof base === 'number' || typeof exponent !== 'number') return power(base, exponent)
  const x = cast(base, resultType([base, exponent]))
  if (!isFloat(x.dtype) && exponent < 0)
    throw new RangeError(`pow: an integer tensor cannot take the negative power ${exponent}; cast it to a float first`)
  const special = SPECIAL_POWERS.get(exponent)
  const plain = new Variable(x.node, x.shape)
  const value = special ? cast(special(isFloat(x.dtype) ? widen(plain) : plain), x.dtype) : power(plain, exponent)
  return withGradient(value, [x], (g) =>
    exponent === 0 ? fullLike(g, 0) : mul(g, mul(pow(x, exponent - 1), exponent)),
  )
}
