// Chooses the loop in native/cpu/loops.cc for a value. Some loops do the work of several values.
import { type StoredType, storedBytes } from '../dtype.js'
import type { Layout } from '../layout.js'
import type { Value } from '../work.js'
import { type Cut, isInOrder, transposedSpace } from './tiling.js'

export interface Call {
  readonly loop: string
  readonly args: readonly Value[]
  readonly layout: Layout
}

const COMPARISONS = new Set(['eq', 'ne', 'lt', 'le'])

/** Loops that only move bits are named for their size. */
export const bitsOf = (type: StoredType): string => `u${8 * storedBytes[type]}`

const isOp = (value: Value, name: string): boolean => value.kind === 'op' && value.name === name

function choiceOf({ args: [condition, ...choices], type, level, layout }: Value): Call | null {
  if (condition.kind !== 'op' || !COMPARISONS.has(condition.name) || condition.level !== level) return null
  const compared = condition.args[0].type
  if (type === 'u8' || storedBytes[compared] !== storedBytes[type]) return null
  return { loop: `choose ${condition.name} ${compared}`, args: [...condition.args, ...choices], layout }
}

function rangeCheckOf({ args: [value, passed, position, site], type, level }: Value): Call | null {
  if (!isOp(passed, 'mul') || position.kind !== 'iota' || position.level !== level) return null
  const [above, below] = passed.args
  if (!isOp(above, 'le') || !isOp(below, 'lt') || above.args[1] !== value || below.args[0] !== value) return null
  const bounds = [above.args[0], below.args[1]]
  if ((type !== 'i32' && type !== 'i64') || bounds.some((bound) => bound.level !== 'uniform')) return null
  return { loop: `checkRange ${type}`, args: [value, ...bounds, site], layout: position.layout }
}

function rowGatherOf({ args: [bases, indices], stored }: Value): Call | null {
  if (bases.kind !== 'iota' || indices.kind !== 'load' || bases.level !== indices.level) return null
  const [from, by] = [bases.layout, indices.layout]
  if (from.strides.at(-1) !== 1 || by.strides.at(-1) !== 0 || from.dims.at(-1) !== by.dims.at(-1)) return null
  // Naming the load picks the loop that loads one index for each run.
  return {
    loop: `gatherRuns ${bitsOf(stored)} ${indices.type}`,
    args: [{ ...indices, name: 'loadHeads' }],
    layout: from,
  }
}

/** The two factors of a reduction's terms, if its loop can multiply them itself. */
export function factorsOf({ name, args: [terms] }: Value): readonly Value[] | null {
  const hasLoop = (name === 'sum' || name === 'mean') && terms.type === 'f32' && isOp(terms, 'mul')
  return hasLoop && terms.args.every(({ level }) => level === 'element') ? terms.args : null
}

function loadOf({ name, layout }: Value, cut: Cut): string {
  if (layout.dims.length > 0 && isInOrder(cut, layout)) return 'loadInOrder'
  const own = transposedSpace(layout)
  return own?.length === cut.length && own.inner === cut.inner ? 'loadTransposed' : name || 'load'
}

/** A load or a gather gives the stored bits, so a half type still has to be widened. */
export function callOf(value: Value, cut: Cut): Call {
  const { kind, name, type, stored, args, layout } = value
  const plain = (loop: string): Call => ({ loop, args, layout })
  switch (kind) {
    case 'load':
      return plain(`${loadOf(value, cut)} ${bitsOf(stored)}`)
    case 'gather':
      return rowGatherOf(value) ?? plain(`gather ${bitsOf(stored)} ${args[1].type}`)
    case 'check':
      return rangeCheckOf(value) ?? plain(`check ${type}`)
    case 'cast':
      return plain(`cast ${type} ${args[0].type}`)
    case 'op':
      if (name === 'where') return choiceOf(value) ?? plain(`where ${bitsOf(type)}`)
      return plain(`${name} ${args[args.length - 1].type}`)
    default:
      return plain(`${kind} ${type}`)
  }
}
