// A check on the device costs a small training step more than the rest of it. But a loop picks its labels from one
// stored data set, so once that has been checked often, all of it is checked, and its parts need not be again.
import * as build from '../../engine/build.js'
import { isFloat } from '../../engine/dtype.js'
import type { Node } from '../../engine/graph.js'
import type { Storage } from '../../engine/memory.js'
import { Variable } from '../variable.js'
import { cast } from './basic.js'
import { all } from './reductions.js'

/** Vetting waits for the device, which is not worth it for a few uses. */
const CHECKS_BEFORE_VETTING = 16

/** For each rule: how many checks there have been, or whether all elements pass. */
const records = new WeakMap<Storage, Map<string, number | boolean>>()

function onlyPicks({ op, dtype, inputs }: Node): boolean {
  if (op.kind === 'cast') return dtype === 'int64' && !isFloat(inputs[0].dtype)
  return op.kind === 'view' || op.kind === 'gather' || (op.kind === 'op' && op.name === 'copy')
}

function allPass({ device, dtype, size }: Node, storage: Storage, passes: (x: Variable) => Variable): boolean {
  // A node may show its storage from some way in.
  const whole = new Variable(build.data(device, dtype, size, storage), [size])
  const verdict = new Uint8Array(1)
  device.read([all(passes(cast(whole, 'int64')), [0]).node], [verdict])
  return verdict[0] !== 0
}

/** True if every one of the integers is known to pass. `rule` is the same for the same `passes`. */
export function isVetted(integers: Variable, rule: string, passes: (x: Variable) => Variable): boolean {
  let source = integers.node
  while (!source.storage && onlyPicks(source)) source = source.inputs[0]
  const { storage } = source
  if (!storage) return false
  const record = records.get(storage) ?? new Map()
  records.set(storage, record)
  const seen = record.get(rule) ?? 0
  if (typeof seen === 'boolean') return seen
  record.set(rule, seen < CHECKS_BEFORE_VETTING ? seen + 1 : allPass(source, storage, passes))
  return record.get(rule) === true
}
