import { optionsOf } from '../tensor/arguments.js'
import type { Tensor } from '../tensor/index.js'
import { type Outlined, outlined } from '../tensor/outline.js'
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

/** The parameter's next value, and with momentum the velocity's. */
const ruleFor = ({ momentum, nesterov, weightDecay }: Required<Omit<SgdOptions, 'lr'>>): Outlined =>
  outlined('sgd', [momentum, nesterov, weightDecay], (parameter, grad, lr, lastVelocity) => {
    const value = widen(parameter)
    const moved = (direction: Tensor): Tensor => value.sub(direction.mul(lr.cast(value.dtype)))
    const gradient = weightDecay > 0 ? widen(grad).add(value.mul(weightDecay)) : widen(grad)
    if (momentum === 0) return [moved(gradient)]
    const velocity = lastVelocity.mul(momentum).add(gradient)
    return [moved(nesterov ? gradient.add(velocity.mul(momentum)) : velocity), velocity]
  })

class Sgd extends Optimizer {
  readonly #rules: Outlined[]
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
    this.#rules = this.parameters.map(() => ruleFor({ momentum, nesterov, weightDecay }))
    this.#velocities = momentum > 0 ? this.addStateForEach('velocity') : []
  }

  protected updates(): Update[] {
    const updates: Update[] = []
    for (const [index, parameter] of this.parameters.entries()) {
      const { grad } = parameter
      if (!grad) continue
      const velocity = this.#velocities.slice(index, index + 1)
      const next = this.#rules[index](parameter, grad, this.lr, ...velocity)
      for (const [i, target] of [parameter, ...velocity].entries()) updates.push([target, next[i]])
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
