// A call stands in a graph for all the nodes that its op would make. Only a graph that misses the plan cache has them
// made, in a copy that the scheduler works on.
import { constant, copy } from './build.js'
import { Node } from './graph.js'
import type { Structure } from './structure.js'

/** What the function sees of an input. Ops would fold a constant's number, or a view's layout, into their own nodes. */
const opaque = (node: Node): Node => (node.op.kind === 'constant' || node.op.kind === 'view' ? copy(node) : node)

/** The same graph with no calls. Each node's copy has its place, and what the calls made comes after them. */
export function expanded(structure: Structure): Structure {
  const { nodes, wanted } = structure
  if (!nodes.some(({ op, storage }) => op.expand && !storage)) return structure
  const copies = new Array<Node>(nodes.length)
  const resultsOf = new Map<Node, readonly Node[]>()
  const placed = new Set<Node>()

  for (const node of nodes.toSorted((a, b) => a.serial - b.serial)) {
    const { device, op, dtype, size, settings, layouts, storage } = node
    const inputs = node.inputs.map((input) => copies[input.index])
    let twin: Node
    if (op.expand && !storage) {
      resultsOf.set(node, op.expand(inputs.map(opaque)))
      // This only holds its place.
      twin = constant(device, dtype, 0, 0)
    } else if (op.kind === 'result' && !storage) {
      const result = (resultsOf.get(node.inputs[0]) as Node[])[settings[0]]
      twin = placed.has(result) ? copy(result) : opaque(result)
    } else twin = new Node(device, op, dtype, size, inputs, settings, layouts)
    twin.index = node.index
    twin.exposed = node.exposed
    twin.saved = node.saved
    twin.stale = node.stale
    twin.check = node.check
    placed.add(twin)
    copies[node.index] = twin
  }
  // Only now, or a view of a stored input would have been made from its address.
  for (const { index, storage } of nodes) copies[index].storage = storage
  for (const { inputs } of copies)
    for (const input of inputs) {
      if (placed.has(input)) continue
      placed.add(input)
      input.index = copies.push(input) - 1
    }
  return { nodes: copies, wanted }
}
