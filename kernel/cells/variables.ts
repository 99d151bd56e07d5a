// A notebook's variables are properties of the global object, where V8 reads them as fast as a script's.
import { RENAMED_PREFIX } from './compiled.js'

/** Names that libraries test for to tell a browser or a bundler, and names that a cell gets as parameters. */
const TELLTALE_NAMES = 'window self document navigator location define module exports require __dirname'.split(' ')

export function reservedGlobalNames(): string[] {
  return [...Object.getOwnPropertyNames(globalThis), ...TELLTALE_NAMES]
}

function setVariable(name: string, value: unknown): void {
  if (typeof value === 'function' && name.startsWith(RENAMED_PREFIX) && value.name === name) {
    Object.defineProperty(value, 'name', { value: name.slice(RENAMED_PREFIX.length) })
  }
  Object.defineProperty(globalThis, name, { value, writable: true, enumerable: false, configurable: true })
}

/** Makes a variable give `read()` until something is assigned to it. */
export function defineComputed(name: string, read: () => unknown, onAssign?: () => void): void {
  const set = (value: unknown): void => {
    setVariable(name, value)
    onAssign?.()
  }
  Object.defineProperty(globalThis, name, { get: read, set, enumerable: false, configurable: true })
}

/** Defines a variable whose value is worked out when it is first read. */
export function defineLazy(name: string, load: () => unknown): void {
  defineComputed(name, () => {
    const value = load()
    // A cell that is about to redeclare the name has its own accessor here, and must keep it.
    if (!awaited.has(name)) setVariable(name, value)
    return value
  })
}

/** The names that the running cell declares and has not assigned yet, with what they were before. */
const awaited = new Map<string, PropertyDescriptor | undefined>()

/** Prepares for a cell's declarations. Each name keeps its old value until the cell assigns the new one. */
export function beginDeclarations(declared: string[], hoisted: string[]): void {
  for (const name of hoisted) if (!Object.hasOwn(globalThis, name)) setVariable(name, undefined)
  for (const name of declared) {
    awaited.set(name, Object.getOwnPropertyDescriptor(globalThis, name))
    const read = (): unknown => {
      const before = awaited.get(name)
      if (!before) throw new ReferenceError(`Cannot access '${name}' before initialization`)
      return before.get ? before.get() : before.value
    }
    defineComputed(name, read, () => awaited.delete(name))
  }
}

/** Makes `name` follow a module's export, as an import does. */
export function bindImport(name: string, read: () => unknown): void {
  awaited.delete(name)
  defineComputed(name, read)
}

/** Puts back the names that the cell never assigned, and returns them. */
export function endDeclarations(): string[] {
  const unassigned = [...awaited.keys()]
  for (const [name, before] of awaited) {
    if (before) Object.defineProperty(globalThis, name, before)
    else Reflect.deleteProperty(globalThis, name)
  }
  awaited.clear()
  return unassigned
}

/** The value at a path of properties below a variable, without running any getter of the user's. */
export function peek([variable, ...properties]: string[]): unknown {
  let value: unknown = Reflect.get(globalThis, variable)
  for (const property of properties) {
    if (typeof value !== 'object' || value === null) return undefined
    value = Object.getOwnPropertyDescriptor(value, property)?.value
  }
  return value
}
