// Writes each root as an expression over other roots and stored nodes, with all views pushed down to the loads.
import type { Node } from '../graph.js'
import { compose, dense, keyOf, type Layout } from '../layout.js'
import type { Space } from '../work.js'
import { type Roots, runsAlone, storedInputsOf } from './roots.js'

/** A node's element at `layout` of the index that its task runs over. */
export interface Term {
  readonly node: Node
  readonly layout: Layout
  /** True if it is read from another task's result or from memory; otherwise it is computed from `args`. */
  readonly isLoad: boolean
  readonly args: readonly Term[]
}

export interface Task {
  readonly node: Node
  /** Its value; a reduction's operand and setting; an assembled node's parts. */
  readonly terms: readonly Term[]
  readonly space: Space | null
  /** Every term that it uses, and of those the loads. */
  readonly cone: ReadonlySet<Term>
  readonly loads: readonly Term[]
  /** Nodes that it reads anywhere it likes, so they must be complete and in memory. */
  readonly wholes: readonly Node[]
}

const SCALAR = dense(1)

class Lowering {
  private readonly known = new Map<string, Term>()

  constructor(private readonly roots: Set<Node>) {}

  read(node: Node, layout: Layout): Term {
    const key = `${node.index}@${keyOf(layout)}`
    let term = this.known.get(key)
    if (!term) {
      term =
        node.storage || this.roots.has(node) ? { node, layout, isLoad: true, args: [] } : this.compute(node, layout)
      this.known.set(key, term)
    }
    return term
  }

  compute(node: Node, layout: Layout): Term {
    const { kind } = node.op
    if (kind === 'view') {
      const through = compose(layout, node.layouts[0])
      if (through) return this.read(node.base, through)
      this.roots.add(node)
      return { node, layout, isLoad: true, args: [] }
    }
    const inputs = kind === 'gather' ? node.inputs.slice(1) : node.inputs
    const args = inputs.map((input, position) =>
      kind === 'random' || (kind === 'check' && position === 3) ? this.read(input, SCALAR) : this.read(input, layout),
    )
    return { node, layout, isLoad: false, args }
  }

  termsOf(node: Node): Term[] {
    if (node.op.kind === 'reduce' || node.op.kind === 'assemble')
      return node.inputs.map((input) => this.read(input, dense(input.size)))
    return runsAlone(node) ? [] : [this.compute(node, dense(node.size))]
  }
}

function taskOf(node: Node, terms: readonly Term[]): Task {
  const cone = new Set(terms)
  for (const term of cone) for (const arg of term.args) cone.add(arg)
  const loads = [...cone].filter((term) => term.isLoad)
  const gathers = [...cone].filter((term) => !term.isLoad && term.node.op.kind === 'gather')
  const wholes = runsAlone(node) ? [...storedInputsOf(node)] : []
  for (const gather of gathers) wholes.push(gather.node.inputs[0])
  const [outer, length, inner] = node.settings
  return { node, terms, cone, loads, wholes, space: node.op.kind === 'reduce' ? { outer, length, inner } : null }
}

/** Gives the tasks inputs first. A view that no single layout can read through becomes one more root. */
export function tasksOf({ pending, roots }: Roots): Task[] {
  const lowering = new Lowering(roots)
  const tasks: Task[] = []
  for (const node of pending.toReversed()) if (roots.has(node)) tasks.push(taskOf(node, lowering.termsOf(node)))
  return tasks.reverse()
}
