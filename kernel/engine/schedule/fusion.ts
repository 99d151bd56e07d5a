// Gathers tasks into kernels. Tasks that touch the same bytes are joined, the largest saving first, as long as one
// kernel can run them together with whatever has to come between them.
import { itemSize } from '../dtype.js'
import type { Node } from '../graph.js'
import { dense, keyOf, layoutOf, reach } from '../layout.js'
import { type Backend, type Space, sizeOf } from '../work.js'
import { runsAlone } from './roots.js'
import type { Task, Term } from './tasks.js'

const MAX_TERMS = 192
const MAX_LOADS = 24
const MAX_TASKS = 32
const MAX_REDUCTIONS = 8
/** How many earlier readers of the same bytes a task tries to join. */
const SIBLING_WINDOW = 6

export interface Group {
  /** Inputs first. */
  tasks: Task[]
  readonly needs: Set<Group>
}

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
  const terms = new Set<Term>(tasks.flatMap((task) => [...task.cone]))
  const loads = [...terms].filter((term) => term.isLoad && !inside.has(term.node))
  const reductions = tasks.filter((task) => task.space)
  return terms.size <= MAX_TERMS && loads.length <= MAX_LOADS && reductions.length <= MAX_REDUCTIONS
}

/** True if each task reads the others only at the element or row that the kernel is then working on. */
function canShareKernel(tasks: readonly Task[], backend: Backend): boolean {
  const space = spaceOf(tasks)
  if (!tasks.every((task) => fitsSpace(task, space))) return false
  const { outer, length, inner } = space
  const sameElement = keyOf(dense(sizeOf(space)))
  const sameRow = keyOf(dense(outer * inner))
  const ownRow = keyOf(layoutOf([outer, length, inner], [inner, 0, 1]))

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
      if (keyOf(layout) !== expected) return false
      phase = Math.max(phase, source.phase)
    }
    if (visitsElements && phase > 0 && !backend.revisits(space)) return false
    placed.set(task.node, { perRow, phase: task.space ? phase + 1 : phase })
  }
  return isSmallEnough(tasks)
}

/** The groups that must run after `earlier` and before `later`. */
function groupsBetween(earlier: Group, later: Group): Group[] {
  const neededBy = new Map<Group, Group[]>([[later, []]])
  for (const group of neededBy.keys()) {
    if (group === earlier) continue
    for (const need of group.needs) {
      if (!neededBy.has(need)) neededBy.set(need, [])
      neededBy.get(need)?.push(group)
    }
  }
  const between = new Set(neededBy.get(earlier))
  for (const group of between) for (const next of neededBy.get(group) ?? []) between.add(next)
  between.delete(later)
  return [...between]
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

function inRunningOrder(groups: Iterable<Group>): Group[] {
  const ordered = new Set<Group>()
  for (const start of groups) {
    const path = [start]
    while (path.length > 0) {
      const group = path[path.length - 1]
      const waiting = [...group.needs].filter((need) => !ordered.has(need))
      if (waiting.length === 0) ordered.add(path.pop() as Group)
      for (const need of waiting.reverse()) path.push(need)
    }
  }
  return [...ordered]
}

/** Gives the groups in an order in which they can run. */
export function fuse(tasks: readonly Task[], backend: Backend): Group[] {
  const taskOf = new Map(tasks.map((task) => [task.node, task]))
  const groupOf = new Map<Node, Group>()
  for (const task of tasks) {
    const sources = [...task.loads.map((load) => load.node), ...task.wholes]
    groupOf.set(task.node, { tasks: [task], needs: new Set(sources.flatMap((node) => groupOf.get(node) ?? [])) })
  }
  const groups = new Set(groupOf.values())

  for (const { first, second } of pairsOf(tasks, taskOf)) {
    const [into, other] = [first, second].map(({ node }) => groupOf.get(node) as Group)
    if (into === other || !isSmallEnough([...into.tasks, ...other.tasks])) continue
    const absorbed = [other, ...groupsBetween(into, other), ...groupsBetween(other, into)]
    const joined = tasksIn([into, ...absorbed])
    if (!canShareKernel(joined, backend)) continue
    into.tasks = joined
    for (const task of joined) groupOf.set(task.node, into)
    for (const group of absorbed) for (const need of group.needs) into.needs.add(need)
    for (const group of absorbed) groups.delete(group)
    for (const group of groups) for (const gone of absorbed) if (group.needs.delete(gone)) group.needs.add(into)
    into.needs.delete(into)
  }
  return inRunningOrder(groups)
}
