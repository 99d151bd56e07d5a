// Gathers tasks into kernels. Tasks that touch the same bytes are joined, the largest saving first, as long as one
// kernel can run them together with whatever has to come between them.
import { itemSize } from '../dtype.js'
import type { Node } from '../graph.js'
import { dense, keyOf, layoutOf, reach } from '../layout.js'
import { type Backend, type Space, sizeOf } from '../work.js'
import { type Group, groupsOf, inRunningOrder, merge, windowOf } from './groups.js'
import { awaitsTooMuch, runsAlone } from './roots.js'
import type { Task, Term } from './tasks.js'

const MAX_TERMS = 192
const MAX_LOADS = 24
const MAX_TASKS = 32
const MAX_REDUCTIONS = 8
/** How many earlier readers of the same bytes a task tries to join. */
const SIBLING_WINDOW = 6

/** Whether a task's result has one value for each row of the space, as opposed to one for each element. */
export const isPerRow = (task: Task, space: Space): boolean => task.space !== null || task.node.size !== sizeOf(space)

export function spaceOf(tasks: readonly Task[]): Space {
  return tasks.find((task) => task.space)?.space ?? { outer: tasks[0].node.size, length: 1, inner: 1 }
}

function fitsSpace({ node, space: own }: Task, space: Space): boolean {
  if (own) return own.outer === space.outer && own.length === space.length && own.inner === space.inner
  return !runsAlone(node) && (node.size === sizeOf(space) || node.size === space.outer * space.inner)
}

function isSmallEnough(tasks: readonly Task[]): boolean {
  if (tasks.length > MAX_TASKS) return false
  const inside = new Set(tasks.map((task) => task.node))
  const terms = new Set<Term>()
  let loads = 0
  for (const { cone } of tasks)
    for (const term of cone) {
      if (term.isLoad && !terms.has(term) && !inside.has(term.node)) loads++
      terms.add(term)
    }
  return terms.size <= MAX_TERMS && loads <= MAX_LOADS && tasks.filter((task) => task.space).length <= MAX_REDUCTIONS
}

function fitsMemory(tasks: readonly Task[], slack: number): boolean {
  const awaited = new Set<Node>()
  for (const { loads } of tasks) for (const { node } of loads) if (!node.storage) awaited.add(node)
  for (const { node } of tasks) awaited.delete(node)
  const sizes = [...awaited].map(({ bytes }) => bytes)
  const total = sizes.reduce((sum, bytes) => sum + bytes, 0)
  return !awaitsTooMuch(total, Math.max(0, ...sizes), slack)
}

/** True if each task reads the others only at the element or row that the kernel is then working on. */
function canShareKernel(tasks: readonly Task[], backend: Backend): boolean {
  const space = spaceOf(tasks)
  if (!tasks.every((task) => fitsSpace(task, space))) return false
  const { outer, length, inner } = space
  const sameElement = dense(sizeOf(space))
  const sameRow = dense(outer * inner)
  const ownRow = layoutOf([outer, length, inner], [inner, 0, 1])

  const placed = new Map<Node, { perRow: boolean; phase: number }>()
  for (const task of tasks) {
    if (task.wholes.some((node) => placed.has(node))) return false
    const perRow = isPerRow(task, space)
    const visitsElements = !perRow || task.space !== null
    let phase = 0
    for (const { node, layout } of task.loads) {
      const source = placed.get(node)
      if (!source) continue
      const expected = visitsElements ? (source.perRow ? ownRow : sameElement) : source.perRow ? sameRow : null
      if (!expected || keyOf(layout) !== keyOf(expected)) return false
      phase = Math.max(phase, source.phase)
    }
    if (visitsElements && phase > 0 && !backend.revisits(space)) return false
    placed.set(task.node, { perRow, phase: task.space ? phase + 1 : phase })
  }
  return isSmallEnough(tasks)
}

const tasksIn = (groups: readonly Group[]): Task[] =>
  groups.flatMap((group) => group.tasks).sort((a, b) => a.node.serial - b.node.serial)

interface Pair {
  readonly first: Task
  readonly second: Task
  readonly savedBytes: number
}

function pairsOf(tasks: readonly Task[], taskOf: ReadonlyMap<Node, Task>): Pair[] {
  const pairs: Pair[] = []
  const readers = new Map<Term, Task[]>()
  for (const task of tasks) {
    if (runsAlone(task.node)) continue
    for (const load of task.loads) {
      const savedBytes = reach(load.layout) * itemSize(load.node.dtype)
      const producer = taskOf.get(load.node)
      // Joining a producer can save its write as well as the read.
      if (producer && !runsAlone(producer.node))
        pairs.push({ first: producer, second: task, savedBytes: 2 * savedBytes })
      const earlier = readers.get(load) ?? []
      for (const first of earlier.slice(-SIBLING_WINDOW)) pairs.push({ first, second: task, savedBytes })
      earlier.push(task)
      readers.set(load, earlier)
    }
  }
  return pairs.sort((a, b) => b.savedBytes - a.savedBytes)
}

/** Gives the groups in an order in which they can run. */
export function fuse(tasks: readonly Task[], backend: Backend, slack: number): Group[] {
  const taskOf = new Map(tasks.map((task) => [task.node, task]))
  const groupOf = groupsOf(tasks)
  const groups = new Set(groupOf.values())

  for (const { first, second } of pairsOf(tasks, taskOf)) {
    const into = groupOf.get(first.node) as Group
    const other = groupOf.get(second.node) as Group
    if (into === other || into.tasks.length + other.tasks.length > MAX_TASKS) continue
    // Tasks only ever join a group, so the count shows whether this same pair of groups was tried before.
    const count = into.tasks.length + other.tasks.length
    if (into.tried.get(other) === count) continue
    into.tried.set(other, count)
    const window = windowOf(into, other)
    if (!window || window.between.length > MAX_TASKS) continue
    const absorbed = [other, ...window.between]
    const joined = tasksIn([into, ...absorbed])
    if (!canShareKernel(joined, backend) || !fitsMemory(joined, slack)) continue
    merge(into, absorbed, window)
    into.tasks = joined
    for (const task of joined) groupOf.set(task.node, into)
    for (const group of absorbed) groups.delete(group)
  }
  return inRunningOrder(groups)
}
