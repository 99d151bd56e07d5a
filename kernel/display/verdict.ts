// What a gradient's figures say about learning. docs/displays.md lists these thresholds.
import type { Verdict } from './view/table.js'

/** Gradients are judged against the size of the weights, but weights that start at zero need some size to judge by. */
const MIN_WEIGHT_RMS = 0.1
const EXPLODING_RATIO = 100
const VANISHING_RATIO = 1e-6
const DEAD_SHARE = 0.9

export interface Health {
  weightsAreFinite: boolean
  weightRms: number
  /** Undefined when the parameter has no gradient. */
  gradient?: { isFinite: boolean; rms: number; zeroShare: number }
}

export function verdictOn({ weightsAreFinite, weightRms, gradient }: Health): Verdict {
  if (!weightsAreFinite || gradient?.isFinite === false) return 'non-finite'
  if (!gradient) return 'missing'
  const ratio = gradient.rms / Math.max(weightRms, MIN_WEIGHT_RMS)
  if (ratio > EXPLODING_RATIO) return 'exploding'
  if (gradient.zeroShare >= DEAD_SHARE) return 'mostly dead'
  return ratio < VANISHING_RATIO ? 'vanishing' : 'fine'
}

/** What to try for each verdict but "fine", the most urgent first. */
export const ADVICE: Record<Exclude<Verdict, 'fine'>, string> = {
  'non-finite': 'NaN or infinity in the weights or gradient. Run the step in wb.findNonFinite(() => …) to find the op.',
  exploding: `over ${EXPLODING_RATIO} times the size of the weights. Scale the inputs, lower the learning rate or clip the norm.`,
  vanishing: 'under a millionth of the size of the weights. Look for saturated activations in later layers.',
  'mostly dead': `${DEAD_SHARE * 100}% or more is exactly zero. Look for dead ReLUs; for an embedding this is normal.`,
  missing: 'no gradient. Look after backward() and before zeroGrad(), and check that the loss uses the parameter.',
}
