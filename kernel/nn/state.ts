import { optionsOf } from '../tensor/arguments.js'
import { assignAll, Tensor } from '../tensor/index.js'
import { sameShape, showShape } from '../tensor/shape.js'

/** Tensors by dotted name, ready for `wb.save`. */
export type StateDict = Record<string, Tensor>

/** Options of `loadStateDict`. */
export interface LoadStateOptions {
  /** Reads only the names that start with this, such as `'model.'`, and takes it off them. */
  prefix?: string
  /** `false` passes over names that only one side has. A wrong shape is an error either way. */
  strict?: boolean
}

const MOST_NAMES_IN_A_MESSAGE = 8

function listNames(names: string[]): string {
  const rest = names.length - MOST_NAMES_IN_A_MESSAGE
  return names.slice(0, MOST_NAMES_IN_A_MESSAGE).join(', ') + (rest > 0 ? ` and ${rest} more` : '')
}

/** The values that these parameters have now. */
export function snapshot(parameters: Iterable<[string, Tensor]>): StateDict {
  return Object.fromEntries(Array.from(parameters, ([name, parameter]) => [name, parameter.detach()]))
}

/** Gives each target its value from `state`, or changes nothing if any does not fit. */
export function restore(targets: Map<string, Tensor>, state: StateDict, options: LoadStateOptions): void {
  const { prefix = '', strict = true } = optionsOf('loadStateDict', options, ['prefix', 'strict'])
  const given = Object.keys(state).filter((name) => name.startsWith(prefix))
  const unexpected = given.filter((name) => !targets.has(name.slice(prefix.length)))
  const missing = [...targets.keys()].map((name) => prefix + name).filter((name) => !Object.hasOwn(state, name))
  if (strict && missing.length + unexpected.length > 0) {
    const faults = Object.entries({ missing, unexpected }).filter(([, names]) => names.length > 0)
    const details = faults.map(([fault, names]) => `${fault} ${listNames(names)}`).join('; ')
    throw new Error(`loadStateDict: the names differ: ${details}`)
  }

  // A parameter that has two names is assigned once.
  const values = new Map<Tensor, Tensor>()
  for (const name of given) {
    const target = targets.get(name.slice(prefix.length))
    const value = state[name]
    if (!target) continue
    if (!(value instanceof Tensor)) throw new TypeError(`loadStateDict: ${name} must be a tensor, not ${typeof value}`)
    if (!sameShape(value.shape, target.shape)) {
      const shapes = `${showShape(target.shape)}, not ${showShape(value.shape)}`
      throw new Error(`loadStateDict: ${name} must have the shape ${shapes}`)
    }
    values.set(target, value.detach().to(target.device))
  }
  assignAll([...values])
}
