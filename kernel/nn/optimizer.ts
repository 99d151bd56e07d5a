import { privateState } from '../tensor/footprint.js'
import { assignAll, noGrad, parameter, type Tensor, tensor, zeros } from '../tensor/index.js'
import { workingType } from '../tensor/promotion.js'
import { requireAll } from './checks.js'
import { listParameters, type ParameterSet } from './parameters.js'
import { type LoadStateOptions, restore, type StateDict, snapshot } from './state.js'

/** A parameter or a piece of optimizer state, and its next value. */
export type Update = [target: Tensor, value: Tensor]

/** Changes parameters by their gradients. */
export abstract class Optimizer {
  protected readonly parameters: readonly Tensor[]
  readonly #op: string
  readonly #names: readonly string[]
  readonly #state = new Map<string, Tensor>()
  #lr = 0

  protected constructor(op: string, parameters: ParameterSet, lr: number) {
    const named = listParameters(op, parameters)
    this.#op = op
    this.#names = named.map(([name]) => name)
    this.parameters = named.map(([, value]) => value)
    this.lr = lr
    privateState.set(this, this.#state)
  }

  /** The learning rate. Set it between steps for a schedule; a new value compiles nothing. */
  get lr(): number {
    return this.#lr
  }

  set lr(lr: number) {
    requireAll(this.#op, 'a finite number of at least 0', { lr })
    this.#lr = lr
  }

  /** Clears the parameters' gradients, which otherwise add up over calls of `backward`. */
  zeroGrad(): void {
    for (const value of this.parameters) value.zeroGrad()
  }

  /** Updates every parameter that has a gradient. After a bad label or an interrupt, all change or none does. */
  step(): void {
    if (this.parameters.some((value) => value.grad)) assignAll(noGrad(() => this.updates()))
  }

  /** The learning rate and the state that has built up, as they are now. The other options are not in it. */
  stateDict(): StateDict {
    return { lr: tensor(this.lr, { dtype: 'float64' }), ...snapshot(this.#state) }
  }

  /** Restores what `stateDict` gave. If a name or shape is wrong, changes nothing. */
  loadStateDict(state: StateDict, options: LoadStateOptions = {}): void {
    const lr = parameter(tensor(this.lr, { dtype: 'float64' }), { requiresGrad: false })
    restore(new Map([['lr', lr], ...this.#state]), state, options)
    this.lr = lr.item()
  }

  /** The next values of the parameters that have gradients, and of their state. */
  protected abstract updates(): Update[]

  /** Adds a tensor to the state. */
  protected addState(name: string, start: Tensor): Tensor {
    const state = parameter(start, { requiresGrad: false })
    this.#state.set(name, state)
    return state
  }

  /** Adds zeros in the shape of each parameter to the state. */
  protected addStateForEach(kind: string): Tensor[] {
    return this.parameters.map((value, index) => {
      const start = zeros(value.shape, { dtype: workingType(value.dtype), device: value.device })
      return this.addState(`${kind}.${this.#names[index]}`, start)
    })
  }
}
