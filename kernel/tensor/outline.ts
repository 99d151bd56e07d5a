// Building a graph takes the host longer than a small one takes the GPU. So a long formula that a loop repeats can be
// outlined: it then costs a node for each result, and is scheduled and fused as if it had been written out.
import * as build from '../engine/build.js'
import { defineCall, type Node, type Op } from '../engine/graph.js'
import { SCALAR, type Shape } from './shape.js'
import { type Operand, Tensor, unexposed, variableOf } from './tensor.js'
import { commonDevice, Variable, withRecording } from './variable.js'

type Formula = (...inputs: Tensor[]) => Tensor[]

export type Outlined = (first: Tensor, ...rest: Operand[]) => Tensor[]

interface Outline {
  readonly op: Op
  readonly results: ReadonlyArray<Pick<Variable, 'dtype' | 'size' | 'shape'>>
}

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

/**
 * `formula` may only combine its inputs, which have the same dtypes and shapes in every call. It sees a number as a
 * 0-d float64 tensor. Its results have no gradients, and are computed once something asks for them.
 */
export function outlined(name: string, formula: Formula): Outlined {
  let outline: Outline | undefined
  return (...operands) => {
    const { device } = variableOf(name, operands[0])
    const inputs = operands.map((operand) =>
      typeof operand === 'number'
        ? new Variable(build.constant(device, 'float64', 1, operand), SCALAR)
        : variableOf(name, operand),
    )
    commonDevice(name, inputs)
    const nodes = inputs.map(({ node }) => node)
    outline ??= outlineOf(
      name,
      formula,
      inputs.map(({ shape }) => shape),
      nodes,
    )
    const call = build.call(outline.op, nodes)
    return outline.results.map(
      ({ dtype, size, shape }, i) => new Tensor(new Variable(build.resultOf(call, i, dtype, size), shape)),
    )
  }
}
