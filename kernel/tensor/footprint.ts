// How much memory tensors keep alive, for the message that says what to let go of.
import type { Node } from '../engine/graph.js'
import type { Storage } from '../engine/memory.js'
import { type Tensor, variableUnlessDisposed } from './tensor.js'
import type { Tape } from './variable.js'

/** By owner, tensors in private fields, where a search of the variables cannot see them. */
export const privateState = new WeakMap<object, ReadonlyMap<string, Tensor>>()

/** The bytes on a device behind the tensors' values, recipes, gradients and unreleased graphs. */
export function heldBytes(tensors: readonly Tensor[], device: string): number {
  const variables = tensors.flatMap((tensor) => variableUnlessDisposed(tensor) ?? [])
  const nodes = new Set<Node>(variables.map(({ node }) => node))
  const tapes = new Set<Tape>(variables.flatMap(({ tape }) => tape ?? []))
  for (const { gradient, step } of tapes) {
    if (gradient) nodes.add(gradient.node)
    for (const { node, tape } of step?.inputs ?? []) {
      nodes.add(node)
      if (tape) tapes.add(tape)
    }
  }
  const blocks = new Map<Storage, number>()
  for (const node of nodes) {
    if (node.storage && node.device.name === device) blocks.set(node.storage, node.bytes)
    for (const input of node.inputs) nodes.add(input)
  }
  return [...blocks.values()].reduce((sum, bytes) => sum + bytes, 0)
}
