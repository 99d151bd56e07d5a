// Building a graph takes the host longer than a small one takes the GPU. So a long formula that a loop repeats can be
// outlined: it then costs a node for each result, and is scheduled and fused as if it had been written out.
import { LRUCache } from 'lru-cache'
import * as build from '../engine/build.js'
import { defineCall, type Node, type Op } from '../engine/graph.js'
import { SCALAR, type Shape } from './shape.js'
import { type Operand, Tensor, unexposed, variableOf, watcher } from './tensor.js'
import { commonDevice, Variable, withRecording } from './variable.js'

type Formula = (...inputs: Tensor[]) => Tensor[]

export type Outlined = (first: Tensor, ...rest: Operand[]) => Tensor[]

interface Outline {
  readonly op: Op
  readonly results: ReadonlyArray<Pick<Variable, 'dtype' | 'size' | 'shape'>>
}

const MAX_OUTLINES = 4096

/** Plans are keyed by an op's identity, so these are what lets a new optimizer use the plans of the last. */
const outlines = new LRUCache<string, Outline>({ max: MAX_OUTLINES })

function outlineOf(name: string, formula: Formula, shapes: readonly Shape[], like: readonly Node[]): Outline {
  const expand = (nodes: readonly Node[]): Variable[] => {
    const inputs = nodes.map((node, i) => new Tensor(new Variable(node, shapes[i])))
    return unexposed(() => withRecording(false, () => formula(...inputs))).map((result) => variableOf(name, result))
  }
  const results = expand(like.map(({ device, dtype, size }) => build.copy(build.constant(device, dtype, size, 0))))
  return {
    op: defineCall(name, (nodes) => expand(nodes).map(({ node }) => node)),
    results: results.map(({ dtype, size, shape }) => ({ dtype, size, shape })),
  }
}

function sharedOutline(name: string, settings: unknown, formula: Formula, inputs: readonly Variable[]): Outline {
  const shapes = inputs.map(({ shape }) => shape)
  const nodes = inputs.map(({ node }) => node)
  const key = JSON.stringify([name, settings, shapes, nodes.map(({ dtype }) => dtype)])
  const outline = outlines.get(key) ?? outlineOf(name, formula, shapes, nodes)
  outlines.set(key, outline)
  return outline
}

/**
 * `formula` may only combine its inputs, which have the same dtypes and shapes in every call. It sees a number as a
 * 0-d float64 tensor. Its results have no gradients, and are computed once something asks for them. Formulas with one
 * name and the same JSON for their `settings` must be the same.
 */
export function outlined(name: string, settings: unknown, formula: Formula): Outlined {
  let outline: Outline | undefined
  return (...operands) => {
    const { device } = variableOf(name, operands[0])
    const inputs = operands.map((operand) =>
      typeof operand === 'number'
        ? new Variable(build.constant(device, 'float64', 1, operand), SCALAR)
        : variableOf(name, operand),
    )
    commonDevice(name, inputs)
    outline ??= sharedOutline(name, settings, formula, inputs)
    const nodes = inputs.map(({ node }) => node)
    const call = build.call(outline.op, nodes)
    return outline.results.map(({ dtype, size, shape }, i) => {
      const result = new Variable(build.resultOf(call, i, dtype, size), shape)
      watcher.onResult?.(result, name)
      return new Tensor(result)
    })
  }
}
