// Joins a reduction over row results, such as the mean of a batch's losses, to the kernel that makes them. Beside
// narrow rows, writing those results and reading them back is a large part of the traffic.
import type { Node } from '../graph.js'
import { dense, keyOf } from '../layout.js'
import type { Backend } from '../work.js'
import { isPerRow, spaceOf } from './fusion.js'
import type { Task } from './tasks.js'

/** The tasks of one kernel, and perhaps those of its total, which reads one row result of theirs. */
export interface Bundle {
  readonly tasks: readonly Task[]
  readonly total?: { readonly tasks: readonly Task[]; readonly result: Node }
}

export const allTasksOf = ({ tasks, total }: Bundle): readonly Task[] => (total ? [...tasks, ...total.tasks] : tasks)

/** The row result that `total` reduces, if that is all that it needs of `rows` and it makes only single numbers. */
function handedOver(rows: readonly Task[], total: readonly Task[], backend: Backend): Node | undefined {
  const [space, whole] = [spaceOf(rows), spaceOf(total)]
  const coversRows = whole.outer === 1 && whole.inner === 1 && whole.length === space.outer && space.length > 1
  if (!coversRows || !backend.totals?.(space) || !total.every((task) => isPerRow(task, whole))) return undefined
  const inside = new Set(rows.map(({ node }) => node))
  if (total.some(({ wholes }) => wholes.some((node) => inside.has(node)))) return undefined
  const [load, ...others] = new Set(total.flatMap(({ loads }) => loads).filter(({ node }) => inside.has(node)))
  const isInOrder = load?.node.size === whole.length && keyOf(load.layout) === keyOf(dense(whole.length))
  return isInOrder && others.length === 0 ? load.node : undefined
}

/** The bundles come in running order, and stay in it. */
export function joinTotals(bundles: readonly Bundle[], backend: Backend): Bundle[] {
  const joined: Bundle[] = []
  for (const { tasks } of bundles) {
    const last = joined.at(-1)
    const result = last && !last.total && handedOver(last.tasks, tasks, backend)
    if (result) joined[joined.length - 1] = { tasks: last.tasks, total: { tasks, result } }
    else joined.push({ tasks })
  }
  return joined
}
