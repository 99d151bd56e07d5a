// Lists a pending graph's nodes and writes down everything about them that a plan depends on.
import { dtypes } from './dtype.js'
import { type Node, newMark } from './graph.js'

const STORED = -1

let numbers = new Float64Array(1024)
let length = 0
let hash = 0

function write(value: number): void {
  if (length === numbers.length) {
    const longer = new Float64Array(2 * length)
    longer.set(numbers)
    numbers = longer
  }
  numbers[length++] = value
  hash = Math.imul(hash ^ value, 0x01000193) ^ (hash >>> 15)
}

export interface Structure {
  /** Each node's `index` is its place here. The first `wanted` must be stored. */
  readonly nodes: Node[]
  readonly wanted: number
  readonly hash: number
}

/** Numbers in constants and the addresses of stored nodes are left out: they are arguments of the plan. */
export function structureOf(wanted: readonly Node[], checks: readonly Node[]): Structure {
  const mark = newMark()
  const nodes: Node[] = []
  const indexOf = (node: Node): number => {
    if (node.mark !== mark) {
      node.mark = mark
      node.index = nodes.push(node) - 1
    }
    return node.index
  }
  length = hash = 0
  for (const node of wanted) indexOf(node)
  const wantedCount = nodes.length
  write(wantedCount)
  for (const node of checks) indexOf(node)

  for (let i = 0; i < nodes.length; i++) {
    const node = nodes[i]
    write(node.size)
    if (node.storage) {
      write(STORED - dtypes[node.dtype].code)
      continue
    }
    write(node.op.id * 64 + dtypes[node.dtype].code * 8 + +node.exposed * 4 + +node.saved * 2 + +node.stale)
    write(node.inputs.length)
    for (const input of node.inputs) write(indexOf(input))
    for (const setting of node.settings) write(setting)
    for (const { dims, strides, offset } of node.layouts) {
      write(dims.length)
      write(offset)
      for (let axis = 0; axis < dims.length; axis++) {
        write(dims[axis])
        write(strides[axis])
      }
    }
  }
  return { nodes, wanted: wantedCount, hash: hash >> 2 }
}

/** The full description of the graph last given to `structureOf`. */
export const copyDescription = (): Float64Array => numbers.slice(0, length)

export function matchesDescription(description: Float64Array): boolean {
  if (description.length !== length) return false
  for (let i = 0; i < length; i++) if (description[i] !== numbers[i]) return false
  return true
}
