// Walks the tape backwards.
import { cast } from './ops/basic.js'
import { add } from './ops/elementwise.js'
import type { Tape, Variable } from './variable.js'

/** Told of each gradient as it is made, while a search for non-finite values is on. */
export const watcher: { onGradient: ((gradient: Variable, tape: Tape) => void) | null } = { onGradient: null }

/** Every tape behind `root` that was made no earlier than tape number `oldest`, and whether there are others. */
export function tapesBehind(root: Tape, oldest = 0): { tapes: Tape[]; reachesFurther: boolean } {
  const reached = new Set([root])
  for (const { serial, step } of reached)
    if (serial >= oldest) for (const { tape } of step?.inputs ?? []) if (tape) reached.add(tape)
  const tapes = [...reached].filter(({ serial }) => serial >= oldest).sort((a, b) => a.serial - b.serial)
  return { tapes, reachesFurther: tapes.length < reached.size }
}

/** The gradient for each target that the last of `tapes` depends on. */
export function backpropagate(
  tapes: readonly Tape[],
  seed: Variable,
  isTarget: (tape: Tape) => boolean,
): Map<Tape, Variable> {
  const relevant = new Set<Tape | null>()
  for (const tape of tapes) {
    if (!tape.isLeaf && !tape.step)
      throw new Error(
        'backward: an earlier backward() released part of this graph. Compute the loss again, or detach() what it reuses',
      )
    if (isTarget(tape) || tape.step?.inputs.some((input) => relevant.has(input.tape))) relevant.add(tape)
  }
  const gradients = new Map([[tapes[tapes.length - 1], seed]])
  for (const tape of tapes.toReversed()) {
    const gradient = gradients.get(tape)
    if (!gradient || !tape.step || isTarget(tape)) continue
    gradients.delete(tape)
    const { inputs, rule, result } = tape.step
    inputs.forEach((input, position) => {
      if (!input.tape || !relevant.has(input.tape)) return
      const part = cast(rule(gradient, position, result), input.dtype)
      watcher.onGradient?.(part, tape)
      const earlier = gradients.get(input.tape)
      gradients.set(input.tape, earlier ? add(earlier, part) : part)
    })
  }
  return gradients
}

/** Lets go of what the tapes saved. A released tape cannot be walked again. */
export function release(tapes: readonly Tape[]): void {
  for (const tape of tapes) {
    if (!tape.step) continue
    for (const { node } of tape.step.inputs) node.base.saved = false
    tape.step.result.node.base.saved = false
    tape.step = null
  }
}

/** Hands gradients to the program as one group, so that a flush computes them in the loss's own pass. */
export function exposeTogether(gradients: readonly Variable[]): void {
  for (const { node, device } of gradients) {
    node.base.saved = true
    node.base.group = gradients[0].node.base.group
    device.backlog.add(node)
  }
}
