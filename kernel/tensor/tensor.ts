// The handle that programs hold. Its ops are in methods/, which tensor/index.ts installs.
import { deviceNamed } from '../engine/devices.js'
import type { DType } from '../engine/dtype.js'
import { uninterrupted } from '../engine/interrupt.js'
import { shortest } from './decimals.js'
import { download, type NestedNumbers, nested, readNested, readScalar, type TensorData, transfer } from './host.js'
import type { ElementwiseMethods } from './methods/elementwise.js'
import type { ReductionMethods } from './methods/reductions.js'
import type { ShapeMethods } from './methods/shapes.js'
import { cast } from './ops/basic.js'
import type { Input } from './ops/elementwise.js'
import { fitted } from './ops/views.js'
import { backward, gradientOf, leafOf, setGradient, type Update, update } from './parameters.js'
import { checkedDType } from './promotion.js'
import { type Shape, show, showShape } from './shape.js'
import { detach, Variable } from './variable.js'

/** A tensor, or a number that is broadcast to fit. */
export type Operand = Tensor | number

const MAX_INSPECTED = 64

/** Told of each result, while a search for non-finite values is on. `op` is for one that the stack does not name. */
export const watcher: { onResult: ((result: Variable, op?: string) => void) | null } = { onResult: null }

let isExposing = true
let peek: (value: Tensor) => Variable | null
let replacing: (target: Tensor, value: Operand) => Update

export interface Tensor extends ElementwiseMethods, ReductionMethods, ShapeMethods {}

/**
 * An immutable array of numbers on a device, computed when it is needed and freed when nothing refers to it.
 * Make one with `wb.tensor`, `wb.zeros`, `wb.randn` and the like.
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: `install` puts the interface's methods on the prototype
export class Tensor {
  #variable: Variable | null
  readonly #isParameter: boolean
  #gradient: Tensor | null = null

  static {
    peek = (value) => value.#variable
    replacing = (target, value) => {
      const current = variableOf('assign', target)
      if (!target.#isParameter)
        throw new TypeError('assign: only a parameter can change; make one with wb.parameter(t) or requiresGrad')
      const next =
        typeof value === 'number' ? fitted('assign', current, value, current.shape) : variableOf('assign', value)
      const commit = (replaced: Variable): void => {
        target.#variable = replaced
      }
      return { current, next, commit }
    }
  }

  /** @internal */
  constructor(variable: Variable, isParameter = false) {
    if (!(variable instanceof Variable)) throw new TypeError('Tensor: make a tensor with wb.tensor(...), not with new')
    this.#variable = variable
    this.#isParameter = isParameter
  }

  /** The size of each axis. */
  get shape(): Shape {
    return variableOf('shape', this).shape.slice()
  }

  /** The type of the elements. */
  get dtype(): DType {
    return variableOf('dtype', this).dtype
  }

  /** Where it lives: 'cpu' or 'cuda:N'. */
  get device(): string {
    return variableOf('device', this).device.name
  }

  /** The number of elements. */
  get size(): number {
    return variableOf('size', this).size
  }

  /** Whether gradients flow back through it. */
  get requiresGrad(): boolean {
    return variableOf('requiresGrad', this).tape !== null
  }

  /** Whether `assign` and the optimizers can replace its value. */
  get isParameter(): boolean {
    return this.#isParameter
  }

  /** A parameter's gradient, summed over every `backward()` since `zeroGrad()`; null if there has been none. It can be set. */
  get grad(): Tensor | null {
    const { tape } = variableOf('grad', this)
    const gradient = tape && gradientOf(tape)
    if (!gradient) this.#gradient = null
    else if (!this.#gradient || this.#gradient.#variable !== gradient) this.#gradient = new Tensor(gradient)
    return this.#gradient
  }

  set grad(value: Tensor | null) {
    setGradient(variableOf('grad', this), value === null ? null : variableOf('grad', value))
    this.#gradient = null
  }

  /** The value of a tensor with one element. It waits for the device. A bool reads as 0 or 1. */
  item(): number {
    const x = variableOf('item', this)
    if (x.size !== 1)
      throw new RangeError(`item: the tensor must have one element, but has shape ${showShape(x.shape)}`)
    return readScalar(x)
  }

  /** The values as nested arrays of numbers; a 0-d tensor gives a number. `T` names the nesting, as in `number[][]`. */
  // biome-ignore lint/suspicious/noExplicitAny: the rank is not part of the type, and callers know it
  toArray<T extends NestedNumbers = any>(): T {
    return readNested(variableOf('toArray', this)) as T
  }

  /** A flat copy of the values: a Float32Array for the half types, a BigInt64Array for int64, a Uint8Array for bool. */
  data(): TensorData {
    return download([variableOf('data', this)])[0]
  }

  /** The same values on 'cpu', 'cuda' or 'cuda:N'. Gradients flow back across the move. */
  to(device: string): Tensor {
    return wrap(transfer(variableOf('to', this), deviceNamed(device)))
  }

  /** The values in another dtype. A float is cut towards zero to make an integer, and NaN becomes 0. */
  cast(dtype: DType): Tensor {
    return wrap(cast(variableOf('cast', this), checkedDType('cast', dtype)))
  }

  /** The value that it has now, cut off from gradients. */
  detach(): Tensor {
    return wrap(detach(variableOf('detach', this)))
  }

  /**
   * Adds this tensor's gradient to the `grad` of every parameter that it depends on, then releases the graph.
   * A tensor of several elements needs `gradient`, the gradient with respect to itself.
   */
  backward(gradient?: Tensor): void {
    backward(variableOf('backward', this), gradient === undefined ? undefined : variableOf('backward', gradient))
  }

  /** Forgets a parameter's gradient: `grad` is null again. */
  zeroGrad(): void {
    const { tape } = variableOf('zeroGrad', this)
    if (tape) tape.gradient = null
    this.#gradient = null
  }

  /** Replaces a parameter's value, keeping its dtype. Tensors already made from the old value do not change. */
  assign(value: Operand): void {
    assignAll([[this, value]])
  }

  /** Lets go of the value now, after which this handle cannot be used. Memory frees itself without it. */
  dispose(): void {
    // A reshape or cast that changes nothing shares its parameter's gradient, which is not its to forget.
    if (this.#variable && this.#isParameter) this.zeroGrad()
    this.#gradient = null
    this.#variable = null
  }

  [Symbol.dispose](): void {
    this.dispose()
  }

  /** The value of a 0-d tensor, as in `${loss}`, which waits for the device. Otherwise the dtype and shape. */
  toString(): string {
    const x = this.#variable
    return x?.shape.length === 0 ? String(printable(x)) : describe(x)
  }

  [Symbol.toPrimitive](hint: string): string {
    if (hint === 'string') return this.toString()
    throw new TypeError(
      'a tensor is not a number or text. Outside notebook cells, write operators as methods: .add(), .sub(), .mul(), ' +
        '.div(), .mod(), .pow(), .neg(), .lt(), .le(), .gt(), .ge(). For its number use .item(), and for text String(t)',
    )
  }

  [Symbol.for('nodejs.util.inspect.custom')](
    _: number,
    options: object,
    inspect: (value: unknown, options: object) => string,
  ): string {
    const x = this.#variable
    if (!x || x.shape.reduce((count, dim) => count * (dim || 1), 1) > MAX_INSPECTED) return describe(x)
    return `${describe(x)} ${inspect(printable(x), { ...options, depth: null })}`
  }
}

// `t[0]` would be undefined without a word. Only names that a tensor lacks get this far, so others cost nothing.
Object.setPrototypeOf(
  Tensor.prototype,
  new Proxy(
    {},
    {
      get(target, name, receiver) {
        if (typeof name === 'string' && /^-?\d+$/.test(name))
          throw new TypeError(
            `a tensor cannot be indexed with [${name}]: use .slice(${name}), or .toArray() for arrays`,
          )
        return Reflect.get(target, name, receiver)
      },
    },
  ),
)

const describe = (x: Variable | null): string => (x ? `Tensor ${x.dtype} ${showShape(x.shape)}` : 'Tensor (disposed)')

function printable(x: Variable): unknown {
  return nested(x, (value) =>
    typeof value === 'number' ? shortest(value, x.dtype) : Number.isSafeInteger(Number(value)) ? Number(value) : value,
  )
}

export function variableOf(op: string, value: Tensor): Variable {
  if (!(value instanceof Tensor)) throw new TypeError(`${op}: expected a tensor, not ${show(value)}`)
  const variable = peek(value)
  if (!variable) throw new Error(`${op}: the tensor has been disposed`)
  return variable
}

export const variableUnlessDisposed = (value: Tensor): Variable | null => peek(value)

export function inputOf(op: string, value: Operand): Input {
  if (typeof value === 'number') return value
  if (!(value instanceof Tensor)) throw new TypeError(`${op}: expected a tensor or a number, not ${show(value)}`)
  return variableOf(op, value)
}

export function variablesOf(op: string, values: readonly Tensor[]): Variable[] {
  if (!Array.isArray(values) || values.length === 0)
    throw new TypeError(`${op}: expected one or more tensors, not ${show(values)}`)
  return Array.from(values, (value) => variableOf(op, value))
}

/** Hands a result to the program. */
export function wrap(variable: Variable): Tensor {
  if (isExposing) {
    watcher.onResult?.(variable)
    variable.device.expose(variable.node)
  }
  return new Tensor(variable)
}

/** Runs ops whose results the program never sees, and which must start no work. */
export function unexposed<T>(work: () => T): T {
  return uninterrupted(() => {
    const before = isExposing
    isExposing = false
    try {
      return work()
    } finally {
      isExposing = before
    }
  })
}

export const wrapParameter = (op: string, value: Variable, requiresGrad: boolean): Tensor =>
  new Tensor(leafOf(op, value, requiresGrad), true)

/** Replaces the values of several parameters at once: either all of them change or none does. */
export function assignAll(pairs: ReadonlyArray<readonly [target: Tensor, value: Operand]>): void {
  const updates: Update[] = []
  for (const pair of pairs) updates.push(replacing(pair?.[0], pair?.[1]))
  update(updates)
}

export function install(methods: abstract new () => object): void {
  const { constructor: _, ...descriptors } = Object.getOwnPropertyDescriptors(methods.prototype)
  Object.defineProperties(Tensor.prototype, descriptors)
}
