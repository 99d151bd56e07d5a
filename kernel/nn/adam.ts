import { optionsOf } from '../tensor/arguments.js'
import { parameter as makeParameter, sub, type Tensor, tensor, zeros } from '../tensor/index.js'
import { type Outlined, outlined } from '../tensor/outline.js'
import { requireAll } from './checks.js'
import { Optimizer, type Update } from './optimizer.js'
import type { ParameterSet } from './parameters.js'
import { widen } from './precision.js'

/** Options of `adam` and `adamw`. */
export interface AdamOptions {
  /** The learning rate; 0.001 if left out. */
  lr?: number
  /** The decay of the running means of the gradient and of its square; `[0.9, 0.999]` if left out. */
  betas?: readonly [number, number]
  /** Added to the denominator; 1e-8 if left out. */
  eps?: number
  /** `adam` adds this multiple of a parameter to its gradient (0 if left out); `adamw` shrinks the parameter (0.01). */
  weightDecay?: number
}

interface Settings {
  readonly beta1: number
  readonly beta2: number
  readonly eps: number
  readonly weightDecay: number
  readonly decoupled: boolean
}

/** These undo the pull of the running means towards their start at zero. */
const correctionsFor = (op: string, { beta1, beta2 }: Settings): Outlined =>
  outlined(op, [beta1, beta2], (steps, lr) => {
    // A parameter that has never moved uses neither, but findNonFinite would blame their infinities.
    const taken = steps.maximum(1)
    // 1 - beta ** steps, in a form that is much the quicker in float64.
    const shareOf = (beta: number): Tensor => taken.mul(Math.log(beta)).expm1().neg()
    return [lr.div(shareOf(beta1)), shareOf(beta2).rsqrt()]
  })

const ruleFor = (op: string, settings: Settings, index: number): Outlined =>
  outlined(op, [settings, index], (parameter, grad, lastMean, lastMeanSquare, stepSizes, rootScales, lr) => {
    const { beta1, beta2, eps, weightDecay, decoupled } = settings
    let value = widen(parameter)
    let gradient = widen(grad)
    const { dtype } = value
    if (weightDecay > 0 && decoupled) value = value.mul(sub(1, lr.mul(weightDecay)).cast(dtype))
    else if (weightDecay > 0) gradient = gradient.add(value.mul(weightDecay))

    const mean = blend(lastMean, gradient, beta1)
    const meanSquare = blend(lastMeanSquare, gradient.square(), beta2)
    const denominator = meanSquare.sqrt().mul(rootScales.slice(index).cast(dtype)).add(eps)
    return [value.sub(mean.div(denominator).mul(stepSizes.slice(index).cast(dtype))), mean, meanSquare]
  })

class Adam extends Optimizer {
  readonly #corrections: Outlined
  readonly #rules: Outlined[]
  /** A count for each parameter, since one without a gradient sits a step out. One vector takes one kernel. */
  readonly #steps: Tensor
  /** Assigned only so that they are stored: fused into an update, their powers would be taken by every thread. */
  readonly #stepSizes: Tensor
  readonly #rootScales: Tensor
  readonly #means: Tensor[]
  readonly #meanSquares: Tensor[]

  constructor(op: 'adam' | 'adamw', parameters: ParameterSet, options: AdamOptions) {
    const decoupled = op === 'adamw'
    const {
      lr = 1e-3,
      betas = [0.9, 0.999],
      eps = 1e-8,
      weightDecay = decoupled ? 0.01 : 0,
    } = optionsOf(op, options, ['lr', 'betas', 'eps', 'weightDecay'])
    requireAll(op, 'at least 0 and below 1', { 'betas[0]': betas[0], 'betas[1]': betas[1] })
    requireAll(op, 'a finite number of at least 0', { eps, weightDecay })
    super(op, parameters, lr)
    const settings = { beta1: betas[0], beta2: betas[1], eps, weightDecay, decoupled }
    this.#corrections = correctionsFor(op, settings)
    this.#rules = this.parameters.map((_, index) => ruleFor(op, settings, index))
    const { device } = this.parameters[0]
    this.#steps = this.addState('steps', zeros([this.parameters.length], { dtype: 'float64', device }))
    this.#stepSizes = makeParameter(this.#steps, { requiresGrad: false })
    this.#rootScales = makeParameter(this.#steps, { requiresGrad: false })
    this.#means = this.addStateForEach('mean')
    this.#meanSquares = this.addStateForEach('meanSquare')
  }

  protected updates(): Update[] {
    const { lr } = this
    const steps = this.#countStep()
    const [stepSizes, rootScales] = this.#corrections(steps, lr)
    const updates: Update[] = [
      [this.#steps, steps],
      [this.#stepSizes, stepSizes],
      [this.#rootScales, rootScales],
    ]
    for (let index = 0; index < this.parameters.length; index++) {
      const parameter = this.parameters[index]
      const { grad } = parameter
      if (!grad) continue
      const mean = this.#means[index]
      const meanSquare = this.#meanSquares[index]
      const next = this.#rules[index](parameter, grad, mean, meanSquare, stepSizes, rootScales, lr)
      updates.push([mean, next[1]], [meanSquare, next[2]], [parameter, next[0]])
    }
    return updates
  }

  #countStep(): Tensor {
    const moving = this.parameters.map((parameter) => (parameter.grad ? 1 : 0))
    return this.#steps.add(moving.includes(0) ? tensor(moving, { device: this.#steps.device }) : 1)
  }
}

function blend(running: Tensor, latest: Tensor, decay: number): Tensor {
  return running.mul(decay).add(latest.mul(1 - decay))
}

/**
 * Adam. Its state is float32 for half-precision parameters.
 *
 * @example
 * const adam = wb.optim.adam(model.parameters(), { lr: 1e-3 })
 * adam.zeroGrad(); loss.backward(); adam.step()
 */
export function adam(parameters: ParameterSet, options: AdamOptions = {}): Optimizer {
  return new Adam('adam', parameters, options)
}

/** Adam with weight decay that shrinks the parameters directly, by `lr * weightDecay` a step. */
export function adamw(parameters: ParameterSet, options: AdamOptions = {}): Optimizer {
  return new Adam('adamw', parameters, options)
}
