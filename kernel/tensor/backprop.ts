// Walks the tape backwards.
import { createdNodes } from '../engine/graph.js'
import { cast } from './ops/basic.js'
import { add } from './ops/elementwise.js'
import { spread } from './ops/pieces.js'
import type { Piece } from './ops/views.js'
import type { Tape, Variable } from './variable.js'

/** A longer walk is computed in stretches, so that no plan grows with the depth of the graph. */
const MAX_PENDING_NODES = 32_768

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

/** The gradients that a walk has found and not yet passed on. */
class Frontier {
  private readonly totals = new Map<Tape, Variable>()
  private readonly sliced = new Map<Tape, { whole: Variable; pieces: Piece[]; size: number }>()
  private createdAtFlush = createdNodes()

  add(tape: Tape, gradient: Variable): void {
    const earlier = this.totals.get(tape)
    this.totals.set(tape, earlier ? add(earlier, gradient) : gradient)
  }

  addPiece(whole: Variable, piece: Piece): void {
    const tape = whole.tape as Tape
    const sliced = this.sliced.get(tape) ?? { whole, pieces: [], size: 0 }
    this.sliced.set(tape, sliced)
    sliced.pieces.push(piece)
    sliced.size += piece.value.size
    // Waiting longer would hold more in pieces than their sum takes.
    if (sliced.size >= whole.size) this.joinPieces(tape)
  }

  take(tape: Tape): Variable | undefined {
    this.joinPieces(tape)
    const total = this.totals.get(tape)
    this.totals.delete(tape)
    return total
  }

  private joinPieces(tape: Tape): void {
    const sliced = this.sliced.get(tape)
    if (!sliced) return
    this.sliced.delete(tape)
    for (const layer of spread(sliced.whole, sliced.pieces)) this.add(tape, layer)
  }

  flushIfLong(): void {
    if (createdNodes() - this.createdAtFlush < MAX_PENDING_NODES) return
    this.createdAtFlush = createdNodes()
    const pieces = [...this.sliced.values()].flatMap(({ pieces }) => pieces.map(({ value }) => value))
    const nodes = [...this.totals.values(), ...pieces].map(({ node }) => node)
    for (const device of new Set(nodes.map((node) => node.device)))
      device.flush(nodes.filter((node) => node.device === device))
  }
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
  const frontier = new Frontier()
  frontier.add(tapes[tapes.length - 1], seed)
  const targets = tapes.filter(isTarget)
  for (const tape of tapes.toReversed()) {
    const gradient = tape.step && !isTarget(tape) && frontier.take(tape)
    if (!gradient || !tape.step) continue
    const { inputs, rule, result } = tape.step
    inputs.forEach((input, position) => {
      if (!input.tape || !relevant.has(input.tape)) return
      const part = cast(rule(gradient, position, result), input.dtype)
      watcher.onGradient?.(part, tape)
      if (tape.region) frontier.addPiece(input, { region: tape.region, value: part })
      else frontier.add(input.tape, part)
    })
    frontier.flushIfLong()
  }
  const gradients = new Map<Tape, Variable>()
  for (const tape of targets.reverse()) {
    const gradient = frontier.take(tape)
    if (gradient) gradients.set(tape, gradient)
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
