import { optionsOf } from '../tensor/arguments.js'
import { div, noGrad, stack, type Tensor, zeros } from '../tensor/index.js'
import { requireAll } from './checks.js'
import { listParameters, type ParameterSet } from './parameters.js'
import { widen } from './precision.js'

/** Options of `clipGradNorm`. */
export interface ClipOptions {
  /** Which norm to take; 2 if left out. `Infinity` is the largest magnitude. */
  p?: number
}

/** PyTorch's guard against dividing by a norm of zero. */
const NORM_EPSILON = 1e-6

/**
 * Scales the parameters' gradients down, all by one factor, so that their joint norm is at most `maxNorm`.
 * Returns the norm that they had, as a tensor, so the device is not waited for.
 *
 * @example
 * loss.backward(); wb.clipGradNorm(model.parameters(), 1); adam.step()
 */
export function clipGradNorm(parameters: ParameterSet, maxNorm: number, options: ClipOptions = {}): Tensor {
  const { p = 2 } = optionsOf('clipGradNorm', options, ['p'])
  requireAll('clipGradNorm', 'above 0', { maxNorm, p })
  const all = listParameters('clipGradNorm', parameters).map(([, parameter]) => parameter)
  const gradients = all.flatMap((parameter) => (parameter.grad ? [{ parameter, gradient: parameter.grad }] : []))
  if (gradients.length === 0) return zeros([], { device: all[0].device })

  return noGrad(() => {
    const total = stack(gradients.map(({ gradient }) => widen(gradient).norm(p))).norm(p)
    const factor = div(maxNorm, total.add(NORM_EPSILON)).minimum(1)
    for (const { parameter, gradient } of gradients) parameter.grad = widen(gradient).mul(factor).cast(gradient.dtype)
    return total
  })
}
