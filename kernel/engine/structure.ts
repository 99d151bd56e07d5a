// Lists a pending graph's nodes and writes down everything about them that a plan depends on.
import { type Node, newMark } from './graph.js'

const STORED = -1
/** More than any node writes beside its inputs, settings and layouts, and than any layout writes. */
const NODE_NUMBERS = 4
const LAYOUT_NUMBERS = 96

let numbers = new Float64Array(1024)
let length = 0

export interface Structure {
  /** Each node's `index` is its place here. The first `wanted` must be stored. */
  readonly nodes: Node[]
  readonly wanted: number
}

function indexOf(node: Node, nodes: Node[], mark: number): number {
  if (node.mark !== mark) {
    node.mark = mark
    node.index = nodes.push(node) - 1
  }
  return node.index
}

function roomFor(count: number): Float64Array {
  if (count > numbers.length) {
    const longer = new Float64Array(2 * count)
    longer.set(numbers)
    numbers = longer
  }
  return numbers
}

/**
 * Numbers in constants and the addresses of stored nodes are left out: they are arguments of the plan.
 * Every flush comes through here, which is why the loops are plain.
 */
export function structureOf(wanted: readonly Node[], unchecked: readonly Node[]): Structure {
  const mark = newMark()
  const nodes: Node[] = []
  for (const node of wanted) indexOf(node, nodes, mark)
  const wantedCount = nodes.length
  for (const node of unchecked) indexOf(node, nodes, mark)
  numbers[0] = wantedCount
  let at = 1

  for (let i = 0; i < nodes.length; i++) {
    const node = nodes[i]
    const { inputs, settings, layouts } = node
    const out = roomFor(at + NODE_NUMBERS + inputs.length + settings.length + layouts.length * LAYOUT_NUMBERS)
    out[at++] = node.size
    if (node.storage) {
      out[at++] = STORED - node.traits.code
      continue
    }
    out[at++] =
      node.op.id * 64 + node.traits.code * 8 + (node.exposed ? 4 : 0) + (node.saved ? 2 : 0) + (node.stale ? 1 : 0)
    out[at++] = inputs.length
    for (let k = 0; k < inputs.length; k++) out[at++] = indexOf(inputs[k], nodes, mark)
    for (let k = 0; k < settings.length; k++) out[at++] = settings[k]
    for (let k = 0; k < layouts.length; k++) {
      const { dims, strides, offset } = layouts[k]
      out[at++] = dims.length
      out[at++] = offset
      for (let axis = 0; axis < dims.length; axis++) {
        out[at++] = dims[axis]
        out[at++] = strides[axis]
      }
    }
  }
  length = at
  return { nodes, wanted: wantedCount }
}

/** This and the next two are about the full description of the graph last given to `structureOf`. */
export function hashOfDescription(): number {
  const values = numbers
  let hash = 0
  for (let i = 0; i < length; i++) hash = Math.imul(hash ^ values[i], 0x01000193) ^ (hash >>> 15)
  return hash >> 2
}

export const copyDescription = (): Float64Array => numbers.slice(0, length)

export function matchesDescription(description: Float64Array): boolean {
  const current = numbers
  if (description.length !== length) return false
  for (let i = 0; i < description.length; i++) if (description[i] !== current[i]) return false
  return true
}
