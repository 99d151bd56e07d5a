// Gradients of functions, as opposed to gradients that accumulate in parameters.
import { isFloat } from '../engine/dtype.js'
import { backpropagate, exposeTogether, release, tapesBehind } from './backprop.js'
import { fullLike } from './ops/basic.js'
import { show, showShape } from './shape.js'
import { Tensor, variableOf, wrap } from './tensor.js'
import { MAX_TREE_DEPTH, MAX_TREE_ENTRIES } from './tree-limits.js'
import { detach, isRecording, record, Tape, tapesMade, Variable, withRecording } from './variable.js'

/** A tensor, or an array or record of them, nested to any depth. */
export type GradientInput = Tensor | readonly GradientInput[] | { readonly [name: string]: GradientInput }

function mapTree<T extends GradientInput>(op: string, root: T, change: (tensor: Tensor) => Tensor): T {
  let entries = 0
  const visit = (tree: GradientInput, depth: number): GradientInput => {
    if (++entries > MAX_TREE_ENTRIES)
      throw new RangeError(`${op}: the first argument has more than 2^${Math.log2(MAX_TREE_ENTRIES)} entries`)
    if (tree instanceof Tensor) return change(tree)
    if (typeof tree !== 'object' || tree === null || depth > MAX_TREE_DEPTH)
      throw new TypeError(
        `${op}: the first argument must be a tensor, or an array or record of tensors, not ${show(tree)}`,
      )
    if (Array.isArray(tree)) return Array.from(tree, (branch) => visit(branch, depth + 1))
    return Object.fromEntries(Object.entries(tree).map(([name, branch]) => [name, visit(branch, depth + 1)]))
  }
  return visit(root, 0) as T
}

/** Runs `fn` without recording gradients, and gives its result. `fn` must not be async. */
export function noGrad<T>(fn: () => T): T {
  const result = withRecording(false, fn)
  if (result instanceof Promise)
    throw new TypeError('noGrad: the function must not be async, since gradients resume at its first await')
  return result
}

/** The same value under a tape of its own, at which a walk backwards can stop. */
function watchedCopy(op: string, x: Variable, keepsHistory: boolean): Variable {
  if (!isFloat(x.dtype)) throw new TypeError(`${op}: only a float tensor has a gradient, not ${x.dtype}`)
  return x.tape && keepsHistory ? record(x.node, x.shape, [x], (g) => g) : new Variable(x.node, x.shape, new Tape(true))
}

function differentiate<T extends GradientInput>(op: string, fn: (x: T) => Tensor, x: T): { value: Variable; grad: T } {
  const wasRecording = isRecording()
  const oldest = tapesMade()
  const watched = mapTree(op, x, (tensor) => new Tensor(watchedCopy(op, variableOf(op, tensor), wasRecording)))
  const inputs: Variable[] = []
  mapTree(op, watched, (tensor) => {
    inputs.push(variableOf(op, tensor))
    return tensor
  })
  const value = variableOf(
    op,
    withRecording(true, () => fn(watched)),
  )
  if (value.size !== 1)
    throw new RangeError(`${op}: the function must give one number, not shape ${showShape(value.shape)}`)

  const { tapes, reachesFurther } = value.tape ? tapesBehind(value.tape, oldest) : { tapes: [], reachesFurther: false }
  // Only an outer `grad` or a parameter can ask for the gradient's own gradient.
  const isNested = wasRecording && reachesFurther
  const targets = new Set(inputs.map(({ tape }) => tape))
  const found = new Map(
    withRecording(isNested, () => backpropagate(tapes, fullLike(value, 1), (tape) => targets.has(tape))),
  )
  const gradients = inputs.map((input) => found.get(input.tape as Tape) ?? fullLike(input, 0))
  if (!reachesFurther) release(tapes)
  exposeTogether(gradients)
  let next = 0
  const grad = mapTree(op, watched, () => wrap(isNested ? gradients[next++] : detach(gradients[next++])))
  return { value: isNested ? value : detach(value), grad }
}

/**
 * Turns a function that gives one number into one that gives its gradient for the first argument, a tensor or an
 * array or record of them. It nests, for higher derivatives, and leaves every parameter's `grad` alone.
 */
export function grad<T extends GradientInput = Tensor, Rest extends unknown[] = []>(
  fn: (x: T, ...rest: Rest) => Tensor,
): (x: T, ...rest: Rest) => T {
  return (x, ...rest) => differentiate('grad', (watched: T) => fn(watched, ...rest), x).grad
}

/** Like `grad`, but the new function also gives the value. */
export function valueAndGrad<T extends GradientInput = Tensor, Rest extends unknown[] = []>(
  fn: (x: T, ...rest: Rest) => Tensor,
): (x: T, ...rest: Rest) => { value: Tensor; grad: T } {
  return (x, ...rest) => {
    const { value, grad } = differentiate('valueAndGrad', (watched: T) => fn(watched, ...rest), x)
    return { value: wrap(value), grad }
  }
}
