// Users' own CUDA, as ops like any other.
import { createHash } from 'node:crypto'
import * as build from '../engine/build.js'
import type { Device } from '../engine/device.js'
import { defaultDevice } from '../engine/devices.js'
import type { DType } from '../engine/dtype.js'
import { defineOp, type Op } from '../engine/graph.js'
import { optionsOf } from './arguments.js'
import { type ReduceOptions, reduced } from './methods/reductions.js'
import { fullLike } from './ops/basic.js'
import { apply, type Input } from './ops/elementwise.js'
import { reduce } from './ops/reduce.js'
import { fitted } from './ops/views.js'
import { checkedDType } from './promotion.js'
import { type Axes, checkedShape, requireInteger, type Shape, show, sizeOf } from './shape.js'
import { inputOf, type Operand, Tensor, variableOf, wrap } from './tensor.js'
import { commonDevice, type Rule, record, type Variable } from './variable.js'

/** What every kind of CUDA kernel may have. */
export interface KernelOptions {
  /** For errors and profiles. */
  name?: string
  /**
   * From the result's gradient, the tensor inputs and the result, gives each input's gradient, or null for zeros.
   * For a reducer, `gradient` and `result` keep the reduced axes.
   */
  gradient?: (gradient: Tensor, inputs: Tensor[], result: Tensor) => Tensor | ReadonlyArray<Tensor | null>
}

/** A C++ expression of named inputs, which all have the type `T`. It broadcasts and fuses like a built-in op. */
export interface ElementwiseKernel extends KernelOptions {
  inputs: readonly string[]
  expression: string
}

/** A reduction, as C++ over elements of the type `T`. It runs over any axes and fuses like a built-in one. */
export interface ReducerKernel extends KernelOptions {
  /** Field declarations, 32 bytes at most. */
  state: string
  /** Statements that set the fields for no elements. */
  start: string
  /** Statements that take in `x`, whose place along the reduced axes is `index`. */
  add: string
  /** Statements that take in the fields of `other`. */
  merge: string
  /** An expression for the result, which may use `count`. */
  finish: string
}

/** A `__global__` function. It takes a pointer to its zeroed result, const pointers to the tensors, then the numbers. */
// biome-ignore lint/suspicious/noExplicitAny: callers name their own arguments, tensors and numbers alike
export interface RawKernel<Args extends Operand[] = any[]> extends KernelOptions {
  /** The function to call. */
  name: string
  source: string
  launch: (...args: Args) => KernelLaunch
}

/** The result and the threads of one call of a raw kernel. */
export interface KernelLaunch {
  shape: Shape
  /** By default the first tensor's. */
  dtype?: DType
  grid: number | readonly number[]
  block: number | readonly number[]
  /** For `extern __shared__` memory. */
  sharedBytes?: number
}

const OP = 'cudaKernel'
const MAX_INPUTS = 16
const MAX_THREADS = 1024

function identifier(what: string, value: unknown): string {
  if (typeof value === 'string' && /^[A-Za-z_]\w{0,63}$/.test(value)) return value
  throw new TypeError(`${OP}: ${what} must be a C++ identifier, not ${show(value)}`)
}

/** The compiler then counts lines from the start of the user's own text, under its field's name. */
function code(field: string, text: unknown): string {
  if (typeof text !== 'string' || text.includes('\0'))
    throw new TypeError(`${OP}: ${field} must be CUDA C++ text, not ${show(text)}`)
  return `\n#line 1 "${field}"\n${text}\n`
}

/** Two kernels of one name may meet in one fused kernel, so the name in C++ also stands for the definition. */
function defined(kind: 'op' | 'reduce', name: string, write: (symbol: string) => string): Op {
  const symbol = `${identifier('the name', name)}_${createHash('sha256').update(write('')).digest('hex').slice(0, 8)}`
  return defineOp(kind, symbol, write(symbol))
}

function gpuFor(name: string, inputs: readonly Input[]): Device {
  const device = commonDevice(name, inputs) ?? defaultDevice()
  if (device.name !== 'cpu') return device
  const cause =
    defaultDevice() === device ? 'there is no GPU in use' : "its tensors are on the CPU; move them with .to('cuda')"
  throw new Error(`${name}: a CUDA kernel needs a GPU, but ${cause}`)
}

function ruleOf(name: string, gradient: KernelOptions['gradient'], inputs: readonly Variable[]): Rule {
  const answers = new WeakMap<Variable, ReadonlyArray<Tensor | null>>()
  return (g, position, result) => {
    if (!gradient) throw new Error(`${name}: this CUDA kernel has no gradient; give it one, or detach() its inputs`)
    const all =
      answers.get(g) ??
      [
        gradient(
          new Tensor(g),
          inputs.map((input) => new Tensor(input)),
          new Tensor(result),
        ),
      ].flat()
    if (all.length !== inputs.length)
      throw new RangeError(`${name}: ${inputs.length} inputs need as many gradients, not ${all.length}`)
    answers.set(g, all)
    const [own, input] = [all[position], inputs[position]]
    return own === null ? fullLike(input, 0) : fitted(name, input, variableOf(name, own), input.shape)
  }
}

/** Runs the first call with each set of types at once, so that a compiler error comes from that call. */
function compiler(): (result: Variable, inputs: readonly Input[]) => Variable {
  const compiled = new Set<string>()
  return (result, inputs) => {
    const types = String([result, ...inputs].map((input) => (typeof input === 'number' ? '' : input.dtype)))
    if (compiled.has(types) || result.size === 0) return result
    result.device.runAlone(result.node)
    compiled.add(types)
    return result
  }
}

function elementwiseKernel(spec: ElementwiseKernel): (...inputs: Operand[]) => Tensor {
  const {
    name = 'elementwise',
    inputs: names,
    expression,
    gradient,
  } = optionsOf(OP, spec, ['name', 'inputs', 'expression', 'gradient'])
  if (!Array.isArray(names) || names.length === 0 || names.length > MAX_INPUTS)
    throw new TypeError(`${OP}: inputs must list from 1 to ${MAX_INPUTS} names, not ${show(names)}`)
  const parameters = names.map((input) => `T ${identifier('each input', input)}`).join(', ')
  const op = defined(
    'op',
    name,
    (symbol) =>
      `template <class T> WB_INLINE T ${symbol}(${parameters}) { return (${code('expression', expression)}); }`,
  )
  const compile = compiler()
  return (...given) => {
    if (given.length !== names.length)
      throw new RangeError(`${name}: it takes ${names.length} inputs, not ${given.length}`)
    const inputs = given.map((input) => inputOf(name, input))
    gpuFor(name, inputs)
    return wrap(
      compile(apply(op, { kind: 'number', rule: (operands) => ruleOf(name, gradient, operands) }, inputs), inputs),
    )
  }
}

function reducerKernel(spec: ReducerKernel): (x: Tensor, axis?: Axes, options?: ReduceOptions) => Tensor {
  const { name = 'reducer', gradient } = optionsOf(OP, spec, [
    'name',
    'state',
    'start',
    'add',
    'merge',
    'finish',
    'gradient',
  ])
  const write = (symbol: string): string =>
    `template <class T, int> struct ${symbol} {${code('state', spec.state)};
    WB_INLINE void start(int) { static_assert(sizeof(*this) <= 32, "the state must fit 32 bytes");${code('start', spec.start)}; }
    WB_INLINE void add(int, T x, i64 index, f64) {${code('add', spec.add)}; }
    WB_INLINE void merge(int, const ${symbol}& other, int, f64) {${code('merge', spec.merge)}; }
    WB_INLINE T finish(int, i64 count, f64) const { return (${code('finish', spec.finish)}); } };`
  const reducer = { op: defined('reduce', name, write) }
  const compile = compiler()
  return (tensor, axis, options) =>
    reduced(name, tensor, axis, options, (x, axes) => {
      gpuFor(name, [x])
      if (x.dtype === 'bool') throw new TypeError(`${name}: it has no meaning for bool; cast to a number first`)
      return compile(reduce(name, reducer, x, axes, ruleOf(name, gradient, [x])), [x])
    })
}

function dimensions(
  name: string,
  field: 'grid' | 'block',
  value: number | readonly number[],
): [number, number, number] {
  const given = [value].flat().map((count) => requireInteger(name, `each count of the ${field}`, count, 1))
  const [x, y = 1, z = 1] = given
  const fits = field === 'block' ? x * y * z <= MAX_THREADS && z <= 64 : x < 2 ** 31 && Math.max(y, z) < 2 ** 16
  if (given.length > 3 || !fits) throw new RangeError(`${name}: CUDA cannot launch a ${field} of ${show(value)}`)
  return [x, y, z]
}

function rawKernel(spec: RawKernel): (...args: Operand[]) => Tensor {
  const { name, source, launch, gradient } = optionsOf(OP, spec, ['name', 'source', 'launch', 'gradient'])
  const op = defineOp('raw', identifier('the name', name), code('source', source))
  if (typeof launch !== 'function') throw new TypeError(`${OP}: launch must be a function, not ${show(launch)}`)
  const compile = compiler()
  return (...args) => {
    const inputs = args.map((arg) => inputOf(name, arg))
    const device = gpuFor(name, inputs)
    const tensors = inputs.filter((input) => typeof input !== 'number')
    const numbers = inputs.slice(tensors.length)
    if (numbers.some((input) => typeof input !== 'number'))
      throw new TypeError(`${name}: the tensors must come before the numbers`)
    const plan = optionsOf(name, launch(...args), ['shape', 'dtype', 'grid', 'block', 'sharedBytes'])
    const shape = checkedShape(name, plan.shape)
    const dtype = checkedDType(name, plan.dtype ?? tensors[0]?.dtype ?? 'float32')
    const size = sizeOf(name, shape)
    const nodes = inputs.map((input) => {
      if (typeof input === 'number') return build.constant(device, 'float64', 1, input)
      // An empty tensor has no memory to point at.
      return input.size > 0 ? input.node : fullLike(input, 0, [1]).node
    })
    const node =
      size === 0
        ? build.constant(device, dtype, 0, 0)
        : build.raw(device, op, dtype, size, nodes, numbers.length, {
            grid: dimensions(name, 'grid', plan.grid),
            block: dimensions(name, 'block', plan.block),
            sharedBytes: Math.min(requireInteger(name, 'sharedBytes', plan.sharedBytes ?? 0, 0), 2 ** 31 - 1),
          })
    return wrap(compile(record(node, shape, tensors, ruleOf(name, gradient, tensors)), inputs))
  }
}

/**
 * Makes a function of tensors from CUDA C++: an elementwise `expression`, a reducer, or the `source` of a whole kernel.
 *
 * @example
 * const hypot = wb.cudaKernel({ inputs: ['a', 'b'], expression: 'sqrt(a * a + b * b)' })
 */
export function cudaKernel(spec: ElementwiseKernel): (...inputs: Operand[]) => Tensor
export function cudaKernel(spec: ReducerKernel): (x: Tensor, axis?: Axes, options?: ReduceOptions) => Tensor
export function cudaKernel<Args extends Operand[]>(spec: RawKernel<Args>): (...args: Args) => Tensor
export function cudaKernel(spec: ElementwiseKernel | ReducerKernel | RawKernel): unknown {
  if (typeof spec === 'object' && spec !== null) {
    if ('expression' in spec) return elementwiseKernel(spec)
    if ('state' in spec) return reducerKernel(spec)
    if ('source' in spec) return rawKernel(spec)
  }
  throw new TypeError(
    `${OP}: it takes an object with an expression, a reducer's state or a kernel's source, not ${show(spec)}`,
  )
}
