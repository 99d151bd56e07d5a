// What a cell's operators call where an operand may be a tensor. Each is a small function of its own, so that V8
// inlines it and untyped arithmetic on numbers stays fast.
import { isTensor, loadTensors } from './libraries.js'

// biome-ignore lint/suspicious/noExplicitAny: operands are whatever the cell wrote
type Any = any

function anyTensor(a: unknown, b: unknown): boolean {
  return isTensor(a) || isTensor(b)
}

function addOthers(a: Any, b: Any): unknown {
  return typeof a !== 'string' && typeof b !== 'string' && anyTensor(a, b) ? loadTensors().add(a, b) : a + b
}

function looselyEqual(a: unknown, b: unknown, symbol: string): boolean {
  if (isTensor(a) && isTensor(b)) {
    throw new TypeError(
      `'${symbol}' does not compare tensors. Use a.eq(b) for each element, a.eq(b).all().item() for one answer, ` +
        `or '${symbol}=' for identity.`,
    )
  }
  // biome-ignore lint/suspicious/noDoubleEquals: this is the cell's own operator
  return a == b
}

export const operators = {
  add: (a: Any, b: Any): unknown => (typeof a === 'number' && typeof b === 'number' ? a + b : addOthers(a, b)),
  sub: (a: Any, b: Any): unknown => (anyTensor(a, b) ? loadTensors().sub(a, b) : a - b),
  mul: (a: Any, b: Any): unknown => (anyTensor(a, b) ? loadTensors().mul(a, b) : a * b),
  div: (a: Any, b: Any): unknown => (anyTensor(a, b) ? loadTensors().div(a, b) : a / b),
  mod: (a: Any, b: Any): unknown => (anyTensor(a, b) ? loadTensors().mod(a, b) : a % b),
  pow: (a: Any, b: Any): unknown => (anyTensor(a, b) ? loadTensors().pow(a, b) : a ** b),
  lt: (a: Any, b: Any): unknown => (anyTensor(a, b) ? loadTensors().lt(a, b) : a < b),
  le: (a: Any, b: Any): unknown => (anyTensor(a, b) ? loadTensors().le(a, b) : a <= b),
  gt: (a: Any, b: Any): unknown => (anyTensor(a, b) ? loadTensors().gt(a, b) : a > b),
  ge: (a: Any, b: Any): unknown => (anyTensor(a, b) ? loadTensors().ge(a, b) : a >= b),
  neg: (a: Any): unknown => (isTensor(a) ? a.neg() : -a),
  equals: (a: unknown, b: unknown): boolean =>
    typeof a === 'number' && typeof b === 'number' ? a === b : looselyEqual(a, b, '=='),
  differs: (a: unknown, b: unknown): boolean =>
    typeof a === 'number' && typeof b === 'number' ? a !== b : !looselyEqual(a, b, '!='),

  condition(value: unknown): unknown {
    if (!isTensor(value)) return value
    throw new TypeError(
      'A tensor is not a condition. Read one element with .item(), or reduce many with .all().item() or .any().item().',
    )
  },

  /** The target of an assignment such as `f().x += 1`, which is read back before any other code can run. */
  object: undefined as unknown,
  key: undefined as unknown,
  hold(object: unknown, key?: unknown): unknown {
    operators.object = object
    operators.key = key
    return object
  },
}
