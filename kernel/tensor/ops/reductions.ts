// The reductions and their gradients. Axes are already checked, and results keep them with size 1.
import { product } from '../../engine/arithmetic.js'
import * as build from '../../engine/build.js'
import { isFloat } from '../../engine/dtype.js'
import { floatType, totalType } from '../promotion.js'
import { detach, type Rule, record, type Variable, withGradient } from '../variable.js'
import { inWorkingType } from './activations.js'
import { broadcastTo, cast, fullLike, widen } from './basic.js'
import * as e from './elementwise.js'
import { countOf, type Reducer, reduce, reducerNamed, sumKeepingAxes as sum } from './reduce.js'
import { flip } from './views.js'

type Axes = readonly number[]

const MEAN = reducerNamed('mean', Number.NaN)
const TERM_SUM = reducerNamed('termSum', 0)
const PROD = reducerNamed('prod', 1)
const MAX = reducerNamed('max')
const MIN = reducerNamed('min')
const ANY: Reducer = { op: MAX.op, empty: 0 }
const ALL: Reducer = { op: MIN.op, empty: 1 }
const ARGMAX = reducerNamed('argmax', undefined, 'int64')
const ARGMIN = reducerNamed('argmin', undefined, 'int64')
const LOGSUMEXP = reducerNamed('logsumexp', Number.NEGATIVE_INFINITY)
const VARIANCE = reducerNamed('variance', Number.NaN)
const DEVIATION = reducerNamed('deviation', Number.NaN)
const WIDE_NORMS: Record<number, Reducer> = { 2: reducerNamed('wideNorm2', 0), 3: reducerNamed('wideNorm3', 0) }
const SCALED_NORM_2 = reducerNamed('scaledNorm2', 0)
const POSITIVE_NORM = reducerNamed('positiveNorm', 0)
const STEEP_NORM = reducerNamed('steepNorm', 0)
const NEGATIVE_NORM = reducerNamed('negativeNorm')

/** Beyond it, float32 ratios are too coarse for their powers. */
const MAX_STEEP_POWER = 1024

export { sum }

const withoutNan = (x: Variable, stand: number): Variable => (isFloat(x.dtype) ? e.where(e.isNan(x), stand, x) : x)
const countTrue = (mask: Variable, like: Variable, axes: Axes): Variable => sum(cast(mask, like.dtype), axes)

export const nansum = (x: Variable, axes: Axes): Variable =>
  withGradient(sum(withoutNan(detach(x), 0), axes), [x], (g) => e.mul(g, e.eq(x, x)))
export const nanprod = (x: Variable, axes: Axes): Variable => prod(withoutNan(x, 1), axes)
export const any = (x: Variable, axes: Axes): Variable => reduce('any', ANY, cast(x, 'bool'), axes)
export const all = (x: Variable, axes: Axes): Variable => reduce('all', ALL, cast(x, 'bool'), axes)

/** A loss's own gradient is a constant. Dividing it here gives the same bits and spares every thread a division. */
function shareOf(g: Variable, count: number): Variable {
  const isKnown = g.dtype === 'float32' && !g.tape && build.isConstantNode(g.node)
  return isKnown ? fullLike(g, Math.fround(g.node.value) / Math.fround(count)) : e.div(g, count)
}

export function mean(x: Variable, axes: Axes): Variable {
  const rule: Rule = (g) => broadcastTo('mean', shareOf(g, countOf(x.shape, axes)), x.shape)
  // float32 would round the integers before they are added.
  if (!isFloat(x.dtype)) return cast(reduce('mean', MEAN, cast(x, 'float64'), axes), 'float32')
  return reduce('mean', MEAN, x, axes, rule)
}

export const nanmean = (x: Variable, axes: Axes): Variable =>
  inWorkingType(x, (wide) => e.div(nansum(wide, axes), countTrue(e.eq(wide, wide), wide, axes)))

export function prod(input: Variable, axes: Axes): Variable {
  const x = cast(input, totalType(input.dtype))
  return reduce('prod', PROD, x, axes, (g) => {
    // The product of the others, without dividing by zero. In float64, since the whole product may be out of range.
    const wide = cast(x, 'float64')
    const isZero = e.eq(wide, 0)
    const nonZero = e.where(isZero, 1, wide)
    const otherZeros = e.sub(countTrue(isZero, wide, axes), isZero)
    // A lone other zero stands as itself, so that the second derivative sees it.
    const zeros = e.where(isZero, wide, 0)
    const ofZeros = e.where(e.eq(otherZeros, 0), 1, e.where(e.eq(otherZeros, 1), e.sub(sum(zeros, axes), zeros), 0))
    return e.mul(g, e.mul(e.div(prod(nonZero, axes), nonZero), ofZeros))
  })
}

/** Ties share the gradient evenly. */
export function shareAmong(g: Variable, isChosen: Variable, axes: Axes): Variable {
  const wide = widen(g)
  return e.mul(e.div(wide, countTrue(isChosen, wide, axes)), isChosen)
}

export const max = (x: Variable, axes: Axes, op = 'max'): Variable =>
  reduce(op, MAX, x, axes, (g, _, y) => shareAmong(g, e.eq(x, y), axes))
export const min = (x: Variable, axes: Axes, op = 'min'): Variable =>
  reduce(op, MIN, x, axes, (g, _, y) => shareAmong(g, e.eq(x, y), axes))

function position(op: string, reducer: Reducer, x: Variable, axes: Axes): Variable {
  const result = reduce(op, reducer, x, axes)
  result.node.bounds = { low: 0, high: countOf(x.shape, axes) - 1 }
  return result
}

export const argmax = (x: Variable, axes: Axes): Variable => position('argmax', ARGMAX, x, axes)
export const argmin = (x: Variable, axes: Axes): Variable => position('argmin', ARGMIN, x, axes)

export const logsumexp = (input: Variable, axes: Axes): Variable =>
  inWorkingType(input, (x) =>
    reduce('logsumexp', LOGSUMEXP, x, axes, (g, _, y) => {
      // These would sum to 1 but for the rounding of a large y, which dividing takes out again.
      const shares = e.decay(e.sub(x, y))
      return e.mul(e.div(g, e.where(e.isBounded(y), sum(shares, axes), 1)), shares)
    }),
  )

function spread(op: 'var' | 'std', input: Variable, axes: Axes, correction: number): Variable {
  const freedom = Math.max(0, countOf(input.shape, axes) - correction)
  const x = isFloat(input.dtype) ? widen(input) : cast(input, 'float64')
  const rule: Rule = (g, _, y) => {
    // The second pass removes the mean's own rounding, which matters when the spread is small beside it.
    const rough = e.sub(x, mean(x, axes))
    const residue = mean(rough, axes)
    const centred = e.sub(rough, e.where(e.isBounded(residue), residue, 0))
    const slope = op === 'var' ? e.mul(g, 2) : e.where(e.eq(y, 0), 0, e.div(g, e.where(e.eq(y, 0), 1, y)))
    return e.mul(centred, e.div(slope, freedom))
  }
  return cast(reduce(op, op === 'var' ? VARIANCE : DEVIATION, x, axes, rule, correction), floatType(input.dtype))
}

export const variance = (x: Variable, axes: Axes, correction: number): Variable => spread('var', x, axes, correction)
export const deviation = (x: Variable, axes: Axes, correction: number): Variable => spread('std', x, axes, correction)

function extremeNorm(x: Variable, p: number, axes: Axes): Variable {
  const sizes = e.abs(detach(x))
  return withGradient((p > 0 ? max : min)(sizes, axes, 'norm'), [x], (g, _, y) =>
    e.mul(e.sign(x), shareAmong(g, e.or(e.eq(sizes, y), e.isNan(x)), axes)),
  )
}

function normReducer(p: number, isFloat32: boolean): Reducer {
  if (p < 0) return NEGATIVE_NORM
  if (!isFloat32) return p === 2 ? SCALED_NORM_2 : POSITIVE_NORM
  return WIDE_NORMS[p] ?? (p > 1 && p <= MAX_STEEP_POWER ? STEEP_NORM : POSITIVE_NORM)
}

export const norm = (input: Variable, p: number, axes: Axes): Variable =>
  inWorkingType(input, (x) => {
    if (p === 0) return withGradient(countTrue(e.ne(x, 0), x, axes), [x], () => fullLike(x, 0))
    if (p === 1) return sum(e.abs(x), axes)
    if (!Number.isFinite(p)) return extremeNorm(x, p, axes)
    const rule: Rule = (g, _, y) => {
      const isFlat = p < 1 ? e.eq(x, 0) : e.eq(y, 0)
      const ratio = e.div(x, p < 1 ? y : e.where(isFlat, 1, y))
      const slope = p === 2 ? ratio : e.mul(e.sign(x), e.pow(e.abs(p < 1 ? e.where(isFlat, 1, ratio) : ratio), p - 1))
      return e.mul(g, e.where(p < 0 ? e.or(isFlat, e.eq(y, 0)) : isFlat, 0, slope))
    }
    return reduce('norm', normReducer(p, x.dtype === 'float32'), x, axes, rule, p)
  })

export interface Exponentials {
  readonly largest: Variable
  /** x - largest */
  readonly shifted: Variable
  readonly terms: Variable
  readonly total: Variable
}

/** What softmax and cross-entropy share. `x` is in its working type and not empty. */
export function exponentials(x: Variable, axes: Axes): Exponentials {
  const largest = max(detach(x), axes)
  const shifted = e.sub(x, largest)
  const terms = e.decay(shifted)
  const total = reduce('softmax', TERM_SUM, terms, axes, (g) => broadcastTo('softmax', g, x.shape))
  return { largest, shifted, terms, total }
}

export const softmax = (input: Variable, axes: Axes): Variable =>
  inWorkingType(input, (x) => {
    if (x.size === 0) return x
    const { terms, total } = exponentials(detach(x), axes)
    return withGradient(e.mul(terms, e.perTotal(1, total)), [x], (g, _, y) =>
      e.mul(y, e.sub(g, sum(e.mul(g, y), axes))),
    )
  })

export const logSoftmax = (input: Variable, axes: Axes): Variable =>
  inWorkingType(input, (x) => {
    if (x.size === 0) return x
    const { shifted, total } = exponentials(detach(x), axes)
    return withGradient(e.sub(shifted, e.log(total)), [x], (g, _, y) => e.sub(g, e.mul(e.decay(y), sum(g, axes))))
  })

export function cumsum(input: Variable, axis: number): Variable {
  const dtype = totalType(input.dtype)
  const x = isFloat(dtype) ? widen(input) : cast(input, dtype)
  const { shape } = x
  if (x.size <= 1) return cast(x, dtype)
  const space = { outer: product(shape, 0, axis), length: shape[axis], inner: product(shape, axis + 1) }
  const sums = record(build.bulk('scan', [x.node], space), shape, [x], (g) =>
    flip(cumsum(flip(g, [axis]), axis), [axis]),
  )
  return cast(sums, dtype)
}
