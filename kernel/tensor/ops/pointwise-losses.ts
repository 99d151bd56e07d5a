// Losses that compare two tensors element by element. Inputs are of one shape and in their working type.
import { detach, type Variable, withGradient } from '../variable.js'
import * as e from './elementwise.js'

/** As in PyTorch, so that a probability of 0 gives a finite loss and gradient. */
const LEAST_LOG = -100
const LEAST_VARIANCE = Math.fround(1e-12)

export const squaredError = (input: Variable, target: Variable): Variable => e.pow(e.sub(input, target), 2)
export const absoluteError = (input: Variable, target: Variable): Variable => e.abs(e.sub(input, target))

export function huber(input: Variable, target: Variable, delta: number): Variable {
  const error = e.sub(input, target)
  const size = e.abs(detach(error))
  const value = e.where(e.lt(size, delta), e.mul(e.mul(size, 0.5), size), e.mul(e.sub(size, delta / 2), delta))
  return withGradient(value, [error], (g) => e.mul(g, e.where(e.gt(size, delta), e.mul(e.sign(error), delta), error)))
}

export function divergence(input: Variable, target: Variable, isLogTarget: boolean): Variable {
  if (isLogTarget) return e.mul(e.exp(target), e.sub(target, input))
  return e.sub(e.mul(target, e.log(e.where(e.eq(target, 0), 1, target))), e.mul(target, input))
}

const notProbability =
  (op: string, name: string) =>
  (value: number, index: string): string =>
    `${op}: ${name} must lie between 0 and 1, but has ${Number(value.toPrecision(8))} at position ${index}`

export const probabilities = (op: string, name: string, x: Variable): Variable =>
  e.checked(x, e.and(e.ge(x, 0), e.le(x, 1)), notProbability(op, name))

export function clampedLog(x: Variable): Variable {
  const log = e.log(detach(x))
  const isClamped = e.lt(log, LEAST_LOG)
  return withGradient(e.maximum(log, LEAST_LOG), [x], (g) => e.where(isClamped, 0, e.div(g, e.where(isClamped, 1, x))))
}

export function binaryCrossEntropy(input: Variable, target: Variable): Variable {
  const p = probabilities('bceLoss', 'the input', input)
  const t = probabilities('bceLoss', 'the target', target)
  const [logYes, logNo] = [e.log(p), e.log1p(e.neg(p))]
  const value = e.sub(e.mul(e.sub(t, 1), e.maximum(logNo, LEAST_LOG)), e.mul(t, e.maximum(logYes, LEAST_LOG)))
  return withGradient(value, [p, t], (g, position) =>
    e.mul(
      g,
      position === 0 ? e.div(e.sub(p, t), e.maximum(e.mul(e.sub(1, p), p), LEAST_VARIANCE)) : e.sub(logNo, logYes),
    ),
  )
}

/** Each class has its own term, so that neither a confident loss nor its gradient is lost by cancelling. */
export function logitCrossEntropy(logit: Variable, target: Variable, positiveWeight: Variable | undefined): Variable {
  const yes = positiveWeight ? e.mul(target, positiveWeight) : target
  const no = e.sub(1, target)
  const isPositive = e.ge(logit, 0)
  const tail = e.decay(e.where(isPositive, e.neg(logit), logit))
  const smooth = e.log1p(tail)
  const lossIfYes = e.add(smooth, e.where(isPositive, 0, e.neg(logit)))
  const lossIfNo = e.add(smooth, e.where(isPositive, logit, 0))
  const value = e.add(e.mul(yes, lossIfYes), e.mul(no, lossIfNo))
  return withGradient(value, [logit, yes, no], (g, position) => {
    if (position > 0) return e.mul(g, position === 1 ? lossIfYes : lossIfNo)
    const slope = e.where(isPositive, e.sub(no, e.mul(yes, tail)), e.sub(e.mul(no, tail), yes))
    return e.mul(g, e.div(slope, e.add(tail, 1)))
  })
}
