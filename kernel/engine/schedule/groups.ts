// The graph of groups of tasks. Groups keep places in an order in which they could run, as in Pearce and Kelly's
// dynamic topological sort, so joining two of them looks only at the groups placed between.
import type { Node } from '../graph.js'
import type { Task } from './tasks.js'

/** Groups with more than this between them stay apart, which keeps scheduling linear in the size of the graph. */
const MAX_SEARCHED_EDGES = 1024

export interface Group {
  /** Inputs first. */
  tasks: Task[]
  place: number
  readonly needs: Set<Group>
  readonly neededBy: Set<Group>
  /** The groups that it could not join, and how many tasks the two then had. */
  readonly tried: Map<Group, number>
}

/** Of the groups placed between two others, those that would have to run before, inside and after their union. */
export interface Window {
  readonly before: readonly Group[]
  readonly between: readonly Group[]
  readonly after: readonly Group[]
}

function link(need: Group, user: Group): void {
  if (need === user) return
  user.needs.add(need)
  need.neededBy.add(user)
}

/** One group for each task. */
export function groupsOf(tasks: readonly Task[]): Map<Node, Group> {
  const groupOf = new Map<Node, Group>()
  for (const [place, task] of tasks.entries()) {
    const group: Group = { tasks: [task], place, needs: new Set(), neededBy: new Set(), tried: new Map() }
    for (const node of [...task.loads.map((load) => load.node), ...task.wholes]) {
      const need = groupOf.get(node)
      if (need) link(need, group)
    }
    groupOf.set(task.node, group)
  }
  return groupOf
}

function reachedFrom(start: Group, edges: 'needs' | 'neededBy', low: number, high: number): Set<Group> | null {
  const reached = new Set([start])
  let searched = 0
  for (const group of reached) {
    searched += group[edges].size
    if (searched > MAX_SEARCHED_EDGES) return null
    for (const next of group[edges]) if (next.place > low && next.place < high) reached.add(next)
  }
  reached.delete(start)
  return reached
}

/** Null if too much lies between the two. */
export function windowOf(a: Group, b: Group): Window | null {
  const [earlier, later] = a.place < b.place ? [a, b] : [b, a]
  const sources = reachedFrom(later, 'needs', earlier.place, later.place)
  const users = sources && reachedFrom(earlier, 'neededBy', earlier.place, later.place)
  if (!sources || !users) return null
  return {
    before: [...sources].filter((group) => !users.has(group)),
    between: [...sources].filter((group) => users.has(group)),
    after: [...users].filter((group) => !sources.has(group)),
  }
}

const byPlace = (a: Group, b: Group): number => a.place - b.place

/** Hands the edges of the absorbed groups to `into`, and deals out the window's places anew. */
export function merge(into: Group, absorbed: readonly Group[], { before, after }: Window): void {
  const places = [...before, into, ...absorbed, ...after].map(({ place }) => place).sort((a, b) => a - b)
  for (const [i, group] of [...before.toSorted(byPlace), into].entries()) group.place = places[i]
  for (const [i, group] of after.toSorted(byPlace).entries()) group.place = places[places.length - after.length + i]
  for (const gone of absorbed) {
    for (const need of gone.needs) {
      need.neededBy.delete(gone)
      link(need, into)
    }
    for (const user of gone.neededBy) {
      user.needs.delete(gone)
      link(into, user)
    }
  }
}

/** Each group after all that it needs. */
export function inRunningOrder(groups: Iterable<Group>): Group[] {
  const ordered = new Set<Group>()
  for (const start of groups) {
    const path = [start]
    while (path.length > 0) {
      const group = path[path.length - 1]
      const waiting = ordered.has(group) ? [] : [...group.needs].filter((need) => !ordered.has(need))
      if (waiting.length === 0) ordered.add(path.pop() as Group)
      for (const need of waiting.reverse()) path.push(need)
    }
  }
  return [...ordered]
}
