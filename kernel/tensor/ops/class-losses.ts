// Losses over a class axis. Each result is in the scores' working type and keeps that axis with size 1. Their
// gradients are written so that a row's loss and gradient come from one pass over it.
import { promote, workingType } from '../promotion.js'
import { detach, type Variable, withGradient } from '../variable.js'
import { cast, fullLike, positionsAlong, reshape, widen } from './basic.js'
import * as e from './elementwise.js'
import { gatherAlong } from './indexing.js'
import { checkedIndices, isKnownWithin } from './indices.js'
import { keptShape } from './reduce.js'
import { exponentials, logSoftmax, max, sum } from './reductions.js'

/** Checked class labels, shaped like one class of the scores. */
export interface Labels {
  readonly axis: number
  readonly given: Variable
  /** 0 where ignored. */
  readonly classes: Variable
  /** Null if no label can be the ignored one. */
  readonly counts: Variable | null
  /** Each row's class weight, or null if all are 1. */
  readonly weights: Variable | null
}

export function labelsFor(
  op: string,
  scores: Variable,
  axis: number,
  given: Variable,
  ignored: number,
  weight?: Variable,
): Labels {
  const end = scores.shape[axis]
  const safe = checkedIndices(given, { op, noun: 'label', low: 0, end, range: `${end} classes`, except: ignored })
  const labels = reshape(safe, keptShape(scores.shape, [axis]))
  // This changes how a mean rounds, so it must not depend on whether the labels needed a check this time.
  const isNeverIgnored = isKnownWithin(given, ignored + 1, Number.POSITIVE_INFINITY) || isKnownWithin(given, 0, ignored)
  const counts = isNeverIgnored ? null : e.ne(labels, ignored)
  const classes = counts ? e.where(counts, labels, 0) : labels
  const weights = weight ? reshape(gatherAlong(weight, 0, reshape(classes, [classes.size])), classes.shape) : null
  return { axis, given: labels, classes, counts, weights }
}

const ifCounted = ({ counts }: Labels, x: Variable): Variable => (counts ? e.where(counts, x, 0) : x)
const weighted = ({ weights }: Labels, x: Variable): Variable => (weights ? e.mul(x, weights) : x)
const isLabel = (scores: Variable, axis: number, classes: Variable): Variable =>
  e.eq(positionsAlong(scores.shape, axis, scores.device), classes)

/** What a mean divides by, or null if it is just the number of rows. */
export function totalWeight(labels: Labels, like: Variable): Variable | null {
  const { classes, counts, weights } = labels
  const each = weights ? ifCounted(labels, weights) : counts && cast(counts, workingType(like.dtype))
  return each && sum(reshape(each, [classes.size]), [0])
}

/** A weight for each class, laid along the class axis. */
export const alongClasses = (weight: Variable, scores: Variable, axis: number): Variable =>
  reshape(
    weight,
    scores.shape.map((dim, other) => (other === axis ? dim : 1)),
  )

export function negativeLikelihood(scores: Variable, labels: Labels, weight?: Variable): Variable {
  const { axis, given, classes, counts } = labels
  const picked = widen(gatherAlong(detach(scores), axis, classes))
  return withGradient(ifCounted(labels, weighted(labels, e.neg(picked))), [scores], (g) => {
    const countedClasses = counts ? e.where(counts, cast(given, promote(given.dtype, 'int32')), -1) : classes
    const isTarget = isLabel(scores, axis, countedClasses)
    // Each element's own class weight, since looking up each row's would take a kernel of its own. The other classes'
    // are masked, or an infinite one would make every second derivative NaN.
    const pull = weight ? e.mul(e.neg(g), e.where(isTarget, alongClasses(weight, scores, axis), 0)) : e.neg(g)
    return e.where(isTarget, pull, 0)
  })
}

export function crossEntropyOfLabels(given: Variable, labels: Labels, smoothing: number, weight?: Variable): Variable {
  const { axis, classes } = labels
  const axes = [axis]
  const logits = widen(given)
  if (logits.size === 0) return withGradient(fullLike(logits, 0, classes.shape), [logits], () => fullLike(logits, 0))
  const { largest, shifted, terms, total } = exponentials(logits, axes)
  const isTarget = isLabel(logits, axis, classes)
  // A gather is cheaper but needs the logits in memory. Either way the same number is picked.
  const picked = given.node.storage
    ? widen(gatherAlong(detach(given), axis, classes))
    : max(e.where(isTarget, detach(logits), Number.NEGATIVE_INFINITY), axes)
  const logTotal = e.log(detach(total))
  const sharp = weighted(labels, e.sub(logTotal, e.sub(picked, largest)))
  if (smoothing === 0)
    return withGradient(ifCounted(labels, sharp), [logits], (g) => {
      const pull = ifCounted(labels, weighted(labels, g))
      return e.sub(e.mul(terms, e.perTotal(pull, total)), e.where(isTarget, pull, 0))
    })

  const count = logits.shape[axis]
  const shares = weight ? e.mul(alongClasses(weight, logits, axis), smoothing / count) : smoothing / count
  const allShares = typeof shares === 'number' ? smoothing : sum(shares, axes)
  const blurred = e.sub(e.mul(logTotal, allShares), sum(e.mul(detach(shifted), shares), axes))
  return withGradient(ifCounted(labels, e.add(e.mul(sharp, 1 - smoothing), blurred)), [logits], (g) => {
    const counted = ifCounted(labels, g)
    const pull = e.mul(weighted(labels, counted), 1 - smoothing)
    const push = e.mul(terms, e.perTotal(e.add(pull, e.mul(counted, allShares)), total))
    return e.sub(e.sub(push, e.where(isTarget, pull, 0)), e.mul(counted, shares))
  })
}

export function crossEntropyOfProbabilities(
  logits: Variable,
  target: Variable,
  axis: number,
  smoothing: number,
  weight?: Variable,
): Variable {
  const smoothed = smoothing === 0 ? target : e.add(e.mul(target, 1 - smoothing), smoothing / logits.shape[axis])
  const shares = weight ? e.mul(smoothed, alongClasses(weight, logits, axis)) : smoothed
  return e.neg(sum(e.mul(logSoftmax(logits, [axis]), shares), [axis]))
}
