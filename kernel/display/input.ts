// Checks on what users pass to the displays. Plain JavaScript and `any` get past the types.
import { optionsOf } from '../tensor/arguments.js'
import { stack, Tensor, tensor } from '../tensor/index.js'
import { show, showShape } from '../tensor/shape.js'

type NestedNumbers = readonly (number | NestedNumbers)[]
type NumericArray = Float32Array | Float64Array | Int32Array | Uint8Array

/** A tensor, a list of tensors of one shape to stack, or numbers to make one from. */
export type TensorLike = Tensor | readonly Tensor[] | NestedNumbers | NumericArray

/** Labels for the entries along an axis. A tensor gives its values. */
export type Labels = readonly (string | number)[] | Tensor

export function describe(value: unknown): string {
  return value instanceof Tensor ? `a tensor of shape ${showShape(value.shape)}` : show(value)
}

export function toTensor(caller: string, value: TensorLike): Tensor {
  if (value instanceof Tensor) return value
  if (Array.isArray(value) && value.length > 0 && value.every((item) => item instanceof Tensor)) {
    return stack(value.map((item) => item.detach()))
  }
  if (Array.isArray(value)) return tensor(value as number[], { dtype: 'float64', device: 'cpu' })
  if (ArrayBuffer.isView(value)) return tensor(value, { device: 'cpu' })
  throw new TypeError(`${caller}: expected a tensor or an array of numbers, got ${describe(value)}`)
}

export interface Rule {
  accepts(value: unknown): boolean
  expected: string
}

export const TEXT: Rule = { accepts: (value) => typeof value === 'string', expected: 'a string' }

export const LIST: Rule = {
  accepts: (value) => Array.isArray(value) || ArrayBuffer.isView(value) || value instanceof Tensor,
  expected: 'an array or a tensor',
}

export const RANGE: Rule = {
  accepts: (value) => Array.isArray(value) && value.length === 2 && value.every(Number.isFinite) && value[0] < value[1],
  expected: 'two finite numbers, the lower first',
}

export const SCALE: Rule = { accepts: (value) => value === 'linear' || value === 'log', expected: "'linear' or 'log'" }

export const TITLES = { title: TEXT, xLabel: TEXT, yLabel: TEXT }

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): Rule {
  return {
    accepts: (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most,
    expected: `a whole number from ${least}${most === Number.MAX_SAFE_INTEGER ? ' up' : ` to ${most}`}`,
  }
}

export function checkOptions<Options extends object>(
  caller: string,
  options: Options,
  rules: Record<keyof Options, Rule>,
): void {
  const names = Object.keys(rules) as (keyof Options & string)[]
  for (const [name, value] of Object.entries(optionsOf(caller, options, names))) {
    const rule = rules[name as keyof Options]
    if (value !== undefined && !rule.accepts(value)) {
      throw new TypeError(`${caller}: ${name} must be ${rule.expected}, got ${describe(value)}`)
    }
  }
}

/** `what` names the option and `noun` the things it labels, for the error when the counts differ. */
export function toLabels(what: string, labels: Labels | undefined, count: number, noun: string): string[] | undefined {
  if (labels === undefined) return undefined
  const length = labels instanceof Tensor ? labels.size : labels.length
  if (length !== count) throw new RangeError(`${what} has ${length} labels for ${count} ${noun}`)
  return Array.from<unknown, string>(labels instanceof Tensor ? labels.data() : labels, String)
}
