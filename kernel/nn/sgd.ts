import { optionsOf } from '../tensor/arguments.js'
import type { Tensor } from '../tensor/index.js'
import { requireAll } from './checks.js'
import { Optimizer, type Update } from './optimizer.js'
import type { ParameterSet } from './parameters.js'
import { widen } from './precision.js'

/** Options of `sgd`. */
export interface SgdOptions {
  /** The learning rate; 0.001 if left out. */
  lr?: number
  /** The share of the last step's velocity that is kept; 0 if left out. */
  momentum?: number
  /** Uses Nesterov's form of momentum. */
  nesterov?: boolean
  /** This multiple of a parameter is added to its gradient; 0 if left out. */
  weightDecay?: number
}

class Sgd extends Optimizer {
  readonly #settings: Required<Omit<SgdOptions, 'lr'>>
  readonly #velocities: Tensor[]

  constructor(parameters: ParameterSet, options: SgdOptions) {
    const {
      lr = 1e-3,
      momentum = 0,
      nesterov = false,
      weightDecay = 0,
    } = optionsOf('sgd', options, ['lr', 'momentum', 'nesterov', 'weightDecay'])
    requireAll('sgd', 'a finite number of at least 0', { momentum, weightDecay })
    if (nesterov) requireAll('sgd', 'above 0', { 'with nesterov, momentum': momentum })
    super('sgd', parameters, lr)
    this.#settings = { momentum, nesterov, weightDecay }
    this.#velocities = momentum > 0 ? this.addStateForEach('velocity') : []
  }

  protected updates(): Update[] {
    const { momentum, nesterov, weightDecay } = this.#settings
    const updates: Update[] = []
    for (const [index, parameter] of this.parameters.entries()) {
      if (!parameter.grad) continue
      const value = widen(parameter)
      let direction = widen(parameter.grad)
      if (weightDecay > 0) direction = direction.add(value.mul(weightDecay))
      if (momentum > 0) {
        const velocity = this.#velocities[index].mul(momentum).add(direction)
        updates.push([this.#velocities[index], velocity])
        direction = nesterov ? direction.add(velocity.mul(momentum)) : velocity
      }
      updates.push([parameter, value.sub(direction.mul(this.lr))])
    }
    return updates
  }
}

/**
 * Stochastic gradient descent, with momentum and weight decay if asked.
 *
 * @example
 * const sgd = wb.optim.sgd(model.parameters(), { lr: 0.1, momentum: 0.9 })
 */
export function sgd(parameters: ParameterSet, options: SgdOptions = {}): Optimizer {
  return new Sgd(parameters, options)
}
