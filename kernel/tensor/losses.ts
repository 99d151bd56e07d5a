import { product } from '../engine/arithmetic.js'
import { type DType, isFloat } from '../engine/dtype.js'
import { type Indices, indicesOf, optionsOf, variableFrom } from './arguments.js'
import { surveyOf, type TensorSource } from './host.js'
import { broadcastTo, cast, reshape } from './ops/basic.js'
import * as classes from './ops/class-losses.js'
import * as e from './ops/elementwise.js'
import * as pointwise from './ops/pointwise-losses.js'
import { mean, sum } from './ops/reductions.js'
import { floatType, promote, workingType } from './promotion.js'
import { axisOf, requireChoice, requireInteger, requireNumber, SCALAR, sameShape, showShape } from './shape.js'
import { Tensor, variableOf, wrap } from './tensor.js'
import { commonDevice, isRecording, type Variable } from './variable.js'

/** Options of every loss. */
export interface LossOptions {
  /** 'mean' (the default) or 'sum' of the losses, or 'none' for each of them. */
  reduction?: 'mean' | 'sum' | 'none'
}

/** Options of the losses over class labels. */
export interface LabelOptions extends LossOptions {
  /** A weight for each class. A mean then divides by the labels' total weight. */
  weight?: Values
  /** A label that counts for nothing. The default is -100. */
  ignoreIndex?: number
  /** The class axis. The default is the last; 1 is PyTorch's layout. */
  axis?: number
}

/** A tensor, or plain numbers that take the input's dtype and device. */
export type Values = Tensor | TensorSource

type Reduction = NonNullable<LossOptions['reduction']>

const REDUCTIONS = ['mean', 'sum', 'none'] as const
const LABEL_OPTIONS = ['reduction', 'weight', 'ignoreIndex', 'axis'] as const

/** `total` is what a mean divides by, if not the number of losses. */
function finish(
  op: string,
  losses: Variable,
  dtype: DType,
  reduction: Reduction = 'mean',
  total: () => e.Input | null = () => null,
): Tensor {
  if (requireChoice(op, 'reduction', reduction, REDUCTIONS) === 'none') return wrap(cast(losses, dtype))
  const flat = reshape(losses, [losses.size])
  const divisor = reduction === 'mean' ? total() : null
  const value = divisor !== null ? e.div(sum(flat, [0]), divisor) : (reduction === 'mean' ? mean : sum)(flat, [0])
  return wrap(cast(reshape(value, SCALAR), dtype))
}

function valuesLike(op: string, values: Values, x: Variable): Variable {
  const variable = variableFrom(op, values, workingType(x.dtype), x.device)
  commonDevice(op, [x, variable])
  return variable
}

/** An input and its target, of one shape and in their working type, and the dtype of their loss. */
function pairOf(op: string, input: Tensor, target: Values): { x: Variable; y: Variable; dtype: DType } {
  const x = variableOf(op, input)
  const y = valuesLike(op, target, x)
  if (!sameShape(x.shape, y.shape))
    throw new RangeError(`${op}: input and target shapes differ: ${showShape(x.shape)} and ${showShape(y.shape)}`)
  const dtype = floatType(target instanceof Tensor ? promote(x.dtype, y.dtype) : x.dtype)
  return { x: cast(x, workingType(dtype)), y: cast(y, workingType(dtype)), dtype }
}

const factorFor = (op: string, values: Values, x: Variable): Variable =>
  broadcastTo(op, cast(valuesLike(op, values, x), x.dtype), x.shape)
const weighted = (op: string, losses: Variable, weight: Values | undefined): Variable =>
  weight === undefined ? losses : e.mul(losses, factorFor(op, weight, losses))

/** The squared difference. The shapes must be equal: nothing is broadcast. */
export function mseLoss(input: Tensor, target: Values, options?: LossOptions): Tensor {
  const { x, y, dtype } = pairOf('mseLoss', input, target)
  return finish('mseLoss', pointwise.squaredError(x, y), dtype, optionsOf('mseLoss', options, ['reduction']).reduction)
}

/** The absolute difference. The shapes must be equal. */
export function l1Loss(input: Tensor, target: Values, options?: LossOptions): Tensor {
  const { x, y, dtype } = pairOf('l1Loss', input, target)
  return finish('l1Loss', pointwise.absoluteError(x, y), dtype, optionsOf('l1Loss', options, ['reduction']).reduction)
}

/** Half the squared difference up to `delta` (by default 1), and linear beyond it. */
export function huberLoss(input: Tensor, target: Values, options?: LossOptions & { delta?: number }): Tensor {
  const { reduction, delta = 1 } = optionsOf('huberLoss', options, ['reduction', 'delta'])
  if (requireNumber('huberLoss', 'delta', delta) <= 0)
    throw new RangeError(`huberLoss: delta must be above 0, not ${delta}`)
  const { x, y, dtype } = pairOf('huberLoss', input, target)
  return finish('huberLoss', pointwise.huber(x, y, delta), dtype, reduction)
}

/**
 * The Kullback-Leibler divergence of log-probabilities from target probabilities, or from log-probabilities with
 * `logTarget`. 'batchMean' divides the sum by the first axis, which is the mathematical mean; 'mean' by all elements.
 */
export function klDiv(
  input: Tensor,
  target: Values,
  options?: { reduction?: Reduction | 'batchMean'; logTarget?: boolean },
): Tensor {
  const { reduction = 'mean', logTarget = false } = optionsOf('klDiv', options, ['reduction', 'logTarget'])
  requireChoice('klDiv', 'reduction', reduction, [...REDUCTIONS, 'batchMean'])
  const { x, y, dtype } = pairOf('klDiv', input, target)
  const losses = pointwise.divergence(x, y, logTarget)
  if (reduction === 'batchMean') return finish('klDiv', losses, dtype, 'mean', () => x.shape[0] ?? 1)
  return finish('klDiv', losses, dtype, reduction)
}

/** Binary cross-entropy of probabilities, each logarithm held above -100. `weight` is broadcast to the losses. */
export function bceLoss(input: Tensor, target: Values, options?: LossOptions & { weight?: Values }): Tensor {
  const { reduction, weight } = optionsOf('bceLoss', options, ['reduction', 'weight'])
  const { x, y, dtype } = pairOf('bceLoss', input, target)
  return finish('bceLoss', weighted('bceLoss', pointwise.binaryCrossEntropy(x, y), weight), dtype, reduction)
}

/** Binary cross-entropy of logits, exact for any size of them. `posWeight` scales the positive term, and `weight` both. */
export function bceWithLogitsLoss(
  input: Tensor,
  target: Values,
  options?: LossOptions & { weight?: Values; posWeight?: Values },
): Tensor {
  const op = 'bceWithLogitsLoss'
  const { reduction, weight, posWeight } = optionsOf(op, options, ['reduction', 'weight', 'posWeight'])
  const { x, y, dtype } = pairOf(op, input, target)
  const losses = pointwise.logitCrossEntropy(x, y, posWeight === undefined ? undefined : factorFor(op, posWeight, x))
  return finish(op, weighted(op, losses, weight), dtype, reduction)
}

const classAxisOf = (op: string, { shape }: Variable, axis = -1): number => axisOf(op, axis, shape, shape.length)
const withoutAxis = (losses: Variable, axis: number): Variable => reshape(losses, losses.shape.toSpliced(axis, 1))

function classWeights(op: string, weight: Values | undefined, scores: Variable, axis: number): Variable | undefined {
  if (weight === undefined) return undefined
  const weights = valuesLike(op, weight, scores)
  const count = scores.shape[axis]
  if (!sameShape(weights.shape, [count]))
    throw new RangeError(`${op}: there are ${count} classes, but the weights have shape ${showShape(weights.shape)}`)
  return cast(weights, workingType(scores.dtype))
}

type LabelLoss = (scores: Variable, labels: classes.Labels, weight: Variable | undefined) => Variable

function overLabels(op: string, scores: Variable, target: Indices, options: LabelOptions, loss: LabelLoss): Tensor {
  const axis = classAxisOf(op, scores, options.axis)
  const given = indicesOf(op, target, scores.device, 'label')
  commonDevice(op, [scores, given])
  const rows = scores.shape.toSpliced(axis, 1)
  if (!sameShape(given.shape, rows) && !(rows.length === 0 && sameShape(given.shape, [1])))
    throw new RangeError(
      `${op}: scores ${showShape(scores.shape)} with classes on axis ${axis} need labels of shape ${showShape(rows)}, ` +
        `not ${showShape(given.shape)}`,
    )
  if (scores.shape[axis] === 0 && product(rows) > 0)
    throw new RangeError(`${op}: scores ${showShape(scores.shape)} have no classes`)
  const weight = classWeights(op, options.weight, scores, axis)
  if (weight?.tape && isRecording()) throw new Error(`${op}: class weights have no gradient with labels; detach() them`)
  const ignored = requireInteger(op, 'ignoreIndex', options.ignoreIndex ?? -100)
  const labels = classes.labelsFor(op, scores, axis, given, ignored, weight)
  const losses = withoutAxis(loss(scores, labels, weight), axis)
  return finish(op, losses, floatType(scores.dtype), options.reduction, () => classes.totalWeight(labels, scores))
}

/** The negative log-likelihood: minus each label's entry of the log-probabilities, times its class weight. */
export function nllLoss(input: Tensor, labels: Indices, options?: LabelOptions): Tensor {
  const settings = optionsOf('nllLoss', options, LABEL_OPTIONS)
  return overLabels('nllLoss', variableOf('nllLoss', input), labels, settings, classes.negativeLikelihood)
}

/**
 * Cross-entropy of logits against class labels, or against probabilities of the logits' shape. The loss and its
 * gradient take one pass over the logits. `labelSmoothing` moves that share of each target to all classes alike.
 */
export function crossEntropy(
  logits: Tensor,
  target: Values,
  options?: LabelOptions & { labelSmoothing?: number },
): Tensor {
  const op = 'crossEntropy'
  const settings = optionsOf(op, options, [...LABEL_OPTIONS, 'labelSmoothing'])
  const smoothing = requireNumber(op, 'labelSmoothing', settings.labelSmoothing ?? 0)
  if (smoothing < 0 || smoothing > 1)
    throw new RangeError(`${op}: labelSmoothing must lie between 0 and 1, not ${smoothing}`)
  const input = variableOf(op, logits)
  const isDistribution =
    target instanceof Tensor
      ? isFloat(target.dtype) && target.shape.length >= input.shape.length
      : sameShape(surveyOf(op, target).shape, input.shape)
  if (!isDistribution)
    return overLabels(op, input, target, settings, (x, labels, weight) =>
      classes.crossEntropyOfLabels(x, labels, smoothing, weight),
    )

  if ((settings.ignoreIndex ?? -1) >= 0)
    throw new RangeError(`${op}: ignoreIndex is for class labels, not probabilities`)
  const { x, y, dtype } = pairOf(op, logits, target)
  const axis = classAxisOf(op, x, settings.axis)
  const losses = classes.crossEntropyOfProbabilities(x, y, axis, smoothing, classWeights(op, settings.weight, x, axis))
  return finish(op, withoutAxis(losses, axis), dtype, settings.reduction)
}

/** Cross-entropy of predicted probabilities against target probabilities, each logarithm held above -100. */
export function categoricalCrossEntropy(
  input: Tensor,
  target: Values,
  options?: LossOptions & { axis?: number },
): Tensor {
  const op = 'categoricalCrossEntropy'
  const settings = optionsOf(op, options, ['reduction', 'axis'])
  const { x, y, dtype } = pairOf(op, input, target)
  const axis = classAxisOf(op, x, settings.axis)
  const logs = pointwise.clampedLog(pointwise.probabilities(op, 'the input', x))
  return finish(op, withoutAxis(e.neg(sum(e.mul(y, logs), [axis])), axis), dtype, settings.reduction)
}
