import { isRecord } from '../io/record.js'
import { Tensor } from '../tensor/index.js'
import { withoutRepeats } from './parameters.js'
import { type LoadStateOptions, restore, type StateDict, snapshot } from './state.js'

/** The method that lists a module's named parts, for a container that names them in its own way. */
export const PARTS = Symbol('parts')

function partsOf(value: object): Iterable<[unknown, unknown]> {
  if (value instanceof Module) return value[PARTS]()
  if (value instanceof Map || Array.isArray(value)) return value.entries()
  return isRecord(value) ? Object.entries(value) : []
}

/** Every module and parameter within `owner`, by dotted name. A part that points back to an owner is not followed. */
function* walk(owner: object, prefix = '', owners = new Set<object>()): Generator<[string, Module | Tensor]> {
  owners.add(owner)
  for (const [key, part] of partsOf(owner)) {
    if (typeof part !== 'object' || part === null || owners.has(part)) continue
    const name = prefix + String(key)
    if (part instanceof Module || (part instanceof Tensor && part.isParameter)) yield [name, part]
    yield* walk(part, `${name}.`, owners)
  }
  owners.delete(owner)
}

function stateOf(module: Module<unknown>): [string, Tensor][] {
  return [...walk(module)].filter((entry): entry is [string, Tensor] => entry[1] instanceof Tensor)
}

/**
 * The base class of layers and models. Parameters and other modules are found in a subclass's public fields,
 * also inside arrays, records and maps, and are named by their path, such as `blocks.0.weight`.
 *
 * @example
 * class Residual extends wb.nn.Module {
 *   inner = wb.nn.linear(64, 64)
 *   forward(x: Tensor) { return x.add(this.inner.forward(x).relu()) }
 * }
 */
export abstract class Module<Output = Tensor> {
  /** Whether dropout is on. `train()` and `eval()` set it for a module and all that it holds. */
  training = true

  /** The result. A subclass may take any arguments, and extends `Module<T>` to return a `T`. */
  abstract forward(...inputs: unknown[]): Output

  /** The parameters that need gradients, by name. One that is shared appears once. */
  parameters(): Record<string, Tensor> {
    return Object.fromEntries(withoutRepeats(stateOf(this)).filter(([, parameter]) => parameter.requiresGrad))
  }

  /** Turns training mode on, or off with `false`, and returns the module. */
  train(training = true): this {
    this.training = training
    for (const [, part] of walk(this)) if (part instanceof Module) part.training = training
    return this
  }

  /** Turns training mode off, and returns the module. Gradients are still recorded outside `wb.noGrad`. */
  eval(): this {
    return this.train(false)
  }

  /** The present value of every parameter, with or without gradients. Later training does not change it. */
  stateDict(): StateDict {
    return snapshot(stateOf(this))
  }

  /** Sets the parameters, each in its own dtype and on its own device. If a name or shape is wrong, sets none. */
  loadStateDict(state: StateDict, options: LoadStateOptions = {}): void {
    restore(new Map(stateOf(this)), state, options)
  }

  /** @internal */
  [PARTS](): Iterable<[unknown, unknown]> {
    return Object.entries(this)
  }
}
