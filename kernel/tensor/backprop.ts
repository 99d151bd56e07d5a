// Walks the tape backwards.
import { createdNodes, NONE, newMark } from '../engine/graph.js'
import { cast } from './ops/basic.js'
import { add } from './ops/elementwise.js'
import { spread } from './ops/pieces.js'
import type { Piece } from './ops/views.js'
import type { Tape, Variable } from './variable.js'

/** A longer walk is computed in stretches, so that no plan grows with the depth of the graph. */
const MAX_PENDING_NODES = 32_768

/** Told of each gradient as it is made, while a search for non-finite values is on. */
export const watcher: { onGradient: ((gradient: Variable, tape: Tape) => void) | null } = { onGradient: null }

/** Every tape behind `root` that was made no earlier than tape number `oldest`, inputs first, and whether there are others. */
export function tapesBehind(root: Tape, oldest = 0): { tapes: Tape[]; reachesFurther: boolean } {
  const mark = newMark()
  const tapes: Tape[] = []
  const made: Tape[] = []
  let reachesFurther = false
  const reach = (tape: Tape | null): void => {
    if (tape === null || tape.mark === mark) return
    tape.mark = mark
    if (tape.serial < oldest) reachesFurther = true
    else (tape.step ? made : tapes).push(tape)
  }
  reach(root)
  let isInOrder = true
  for (let i = 0; i < made.length; i++) {
    isInOrder &&= i === 0 || made[i].serial < made[i - 1].serial
    for (const input of made[i].step?.inputs ?? NONE) reach(input.tape)
  }
  if (!isInOrder) made.sort((a, b) => b.serial - a.serial)
  for (let i = made.length - 1; i >= 0; i--) tapes.push(made[i])
  return { tapes, reachesFurther }
}

/** The gradients that a walk has found and not yet passed on, by their tapes' places in it. */
class Frontier {
  private readonly totals: Array<Variable | undefined>
  private readonly sliced: Array<{ whole: Variable; pieces: Piece[]; size: number } | undefined>
  private createdAtFlush = createdNodes()

  constructor(places: number) {
    this.totals = new Array(places)
    this.sliced = new Array(places)
  }

  add(place: number, gradient: Variable): void {
    const earlier = this.totals[place]
    this.totals[place] = earlier ? add(earlier, gradient) : gradient
  }

  addPiece(place: number, whole: Variable, piece: Piece): void {
    const sliced = this.sliced[place] ?? { whole, pieces: [], size: 0 }
    this.sliced[place] = sliced
    sliced.pieces.push(piece)
    sliced.size += piece.value.size
    // Waiting longer would hold more in pieces than their sum takes.
    if (sliced.size >= whole.size) this.joinPieces(place)
  }

  take(place: number): Variable | undefined {
    this.joinPieces(place)
    const total = this.totals[place]
    this.totals[place] = undefined
    return total
  }

  private joinPieces(place: number): void {
    const sliced = this.sliced[place]
    if (!sliced) return
    this.sliced[place] = undefined
    for (const layer of spread(sliced.whole, sliced.pieces)) this.add(place, layer)
  }

  flushIfLong(): void {
    if (createdNodes() - this.createdAtFlush < MAX_PENDING_NODES) return
    this.createdAtFlush = createdNodes()
    const pieces = this.sliced.filter((sliced) => sliced !== undefined).flatMap(({ pieces }) => pieces)
    const totals = this.totals.filter((total) => total !== undefined)
    const nodes = [...totals, ...pieces.map(({ value }) => value)].map(({ node }) => node)
    for (const device of new Set(nodes.map((node) => node.device)))
      device.flush(nodes.filter((node) => node.device === device))
  }
}

const NOWHERE = -1

/**
 * For each input of each tape in turn, the place of the input's own tape, if a target lies behind it. They are all
 * looked up first, since a user's gradient rule may walk the same tapes.
 */
function routesOf(tapes: readonly Tape[], isTarget: (tape: Tape) => boolean): number[] {
  const mark = newMark()
  const routes: number[] = []
  for (let place = 0; place < tapes.length; place++) {
    const tape = tapes[place]
    if (!tape.isLeaf && !tape.step)
      throw new Error(
        'backward: an earlier backward() released part of this graph. Compute the loss again, or detach() what it reuses',
      )
    let isRelevant = isTarget(tape)
    for (const { tape: input } of tape.step?.inputs ?? NONE) {
      routes.push(input?.mark === mark ? input.place : NOWHERE)
      isRelevant ||= input?.mark === mark
    }
    if (isRelevant) tape.mark = mark
    tape.place = place
  }
  return routes
}

/** The gradient for each target that the last of `tapes` depends on. */
export function backpropagate(
  tapes: readonly Tape[],
  seed: Variable,
  isTarget: (tape: Tape) => boolean,
): Array<[target: Tape, gradient: Variable]> {
  const routes = routesOf(tapes, isTarget)
  const steps = tapes.map(({ step }) => step)
  const frontier = new Frontier(tapes.length)
  frontier.add(tapes.length - 1, seed)
  const gradients: Array<[Tape, Variable]> = []
  let firstRoute = routes.length
  for (let place = tapes.length - 1; place >= 0; place--) {
    const tape = tapes[place]
    const step = steps[place]
    firstRoute -= step?.inputs.length ?? 0
    const gradient = frontier.take(place)
    if (gradient && isTarget(tape)) gradients.push([tape, gradient])
    if (!gradient || !step || isTarget(tape)) continue
    for (let position = 0; position < step.inputs.length; position++) {
      const input = step.inputs[position]
      const to = routes[firstRoute + position]
      if (to === NOWHERE) continue
      const part = cast(step.rule(gradient, position, step.result), input.dtype)
      watcher.onGradient?.(part, tape)
      if (tape.region) frontier.addPiece(to, input, { region: tape.region, value: part })
      else frontier.add(to, part)
    }
    frontier.flushIfLong()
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
