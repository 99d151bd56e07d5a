// What a cell's operators call where an operand may be a tensor.
import { isTensor, loadTensors } from './libraries.js'

export const operators = {
  tensors: loadTensors,

  /** Whether the tensor module should do the operation. Beside a string, the tensor itself says how to get text. */
  takesTensor(a: unknown, b?: unknown): boolean {
    return (isTensor(a) || isTensor(b)) && typeof a !== 'string' && typeof b !== 'string'
  },

  refuseTensors(a: unknown, b: unknown, symbol: string): void {
    if (!isTensor(a) || !isTensor(b)) return
    throw new TypeError(
      `'${symbol}' does not compare tensors. Use a.eq(b) for each element, a.eq(b).all().item() for one answer, ` +
        `or '${symbol}=' for identity.`,
    )
  },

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
