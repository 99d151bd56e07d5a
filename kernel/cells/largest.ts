// Tells someone who has run out of memory which variables hold it.
import { createRequire } from 'node:module'
import { types } from 'node:util'
import { RENAMED_PREFIX } from './compiled.js'
import { isTensor } from './libraries.js'
import type { Failure } from './traceback.js'

const MOST_NAMES = 5
/** For each variable, so that a large table of plain data cannot hold up the error. */
const MOST_VALUES = 250_000
const NODE_GLOBALS = new Set(Object.getOwnPropertyNames(globalThis))

const require = createRequire(import.meta.url)

/** Runs no getter or trap of the user's. */
function* partsOf(value: object): Iterable<unknown> {
  if (types.isMap(value)) yield* Map.prototype.values.call(value)
  else if (types.isSet(value)) yield* Set.prototype.values.call(value)
  else if (Array.isArray(value))
    for (let i = 0; i < value.length; i++) yield Object.getOwnPropertyDescriptor(value, i)?.value
  else for (const key of Object.keys(value)) yield Object.getOwnPropertyDescriptor(value, key)?.value
}

function objectsIn(root: unknown): object[] {
  const objects: object[] = []
  const reached = new Set([root])
  let left = MOST_VALUES
  for (const value of reached) {
    if (typeof value !== 'object' || value === null || types.isProxy(value) || ArrayBuffer.isView(value)) continue
    objects.push(value)
    if (!isTensor(value) && !types.isModuleNamespaceObject(value))
      for (const part of partsOf(value)) {
        if (left-- <= 0) break
        if (typeof part === 'object') reached.add(part)
      }
  }
  return objects
}

/** Adds the largest variables to an out-of-memory failure. The cell's declarations must have ended. */
export function nameLargestVariables(failure: Failure): void {
  const device = failure.name === 'OutOfMemoryError' && /^out of memory on (\S+):/.exec(failure.message)?.[1]
  if (!device) return
  const { heldBytes, privateState }: typeof import('../tensor/footprint.js') = require('../tensor/footprint.js')
  const { showBytes }: typeof import('../engine/memory.js') = require('../engine/memory.js')
  const largest = Object.getOwnPropertyNames(globalThis)
    .filter((name) => !NODE_GLOBALS.has(name))
    .flatMap((key) => {
      const name = key.replace(RENAMED_PREFIX, '')
      const objects = objectsIn(Object.getOwnPropertyDescriptor(globalThis, key)?.value)
      const state = objects.flatMap((owner) => [...(privateState.get(owner)?.values() ?? [])])
      return [
        { name, bytes: heldBytes(objects.filter(isTensor), device) },
        { name: `${name}'s state`, bytes: heldBytes(state, device) },
      ]
    })
    .filter(({ bytes }) => bytes > 0)
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, MOST_NAMES)
  if (largest.length === 0) return
  const list = largest.map(({ name, bytes }) => `${name} (${showBytes(bytes)})`).join(', ')
  const note = `. The largest variables are ${list}`
  failure.message += note
  failure.traceback[0] += note
}
