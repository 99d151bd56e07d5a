// Moves values between JavaScript and a device.
import { isTypedArray } from 'node:util/types'
import { getHeapStatistics } from 'node:v8'
import { product } from '../engine/arithmetic.js'
import { readable } from '../engine/build.js'
import type { Device, Writer } from '../engine/device.js'
import { type DType, isFloat, isHalf, itemSize } from '../engine/dtype.js'
import type { Bounds, Node } from '../engine/graph.js'
import { unclearedBuffer } from '../engine/host-buffer.js'
import { cast } from './ops/basic.js'
import { holds } from './promotion.js'
import { MAX_RANK, requireInteger, type Shape, show, showPosition, showShape, sizeOf } from './shape.js'
import { detach, record, Variable } from './variable.js'

/** A flat array of a tensor's elements. */
export type TensorData = Float32Array | Float64Array | Int32Array | BigInt64Array | Uint8Array

/** A number, or arrays of numbers nested to any depth. */
export type NestedNumbers = number | NestedNumbers[]

type TypedArray = TensorData | Int8Array | Uint8ClampedArray | Int16Array | Uint16Array | Uint32Array | BigUint64Array

/** What `wb.tensor` takes. */
export type TensorSource = number | boolean | bigint | TypedArray | readonly TensorSource[]

const CHUNK_BYTES = 2 ** 24
/** The longest typed array that Node 20 has, so also the longest view of bytes. */
const MAX_FLAT = 2 ** 32
const VIEW_BYTES = 2 ** 30
const LEAST_UNCLEARED_BYTES = 2 ** 12
/** Nested arrays are for looking at; beyond this, they would exhaust the JavaScript heap. */
const MAX_NESTED = 2 ** 26
/** Running out of JavaScript heap ends the process. */
const MAX_NESTED_BYTES = 0.75 * getHeapStatistics().heap_size_limit
/** What V8 spends on an array, beside 8 bytes for each entry. */
const LIST_BYTES = 48
/** An array that starts much longer is kept as a dictionary. */
const MAX_PRESIZED = 2 ** 24

const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  float16: Float32Array,
  bfloat16: Float32Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  bool: Uint8Array,
} as const

/** Typed arrays that we have no dtype for go to the nearest one that holds them. */
const DTYPE_OF_ARRAY: Record<string, DType> = {
  Float16Array: 'float16',
  Float32Array: 'float32',
  Float64Array: 'float64',
  Int8Array: 'int32',
  Int16Array: 'int32',
  Uint16Array: 'int32',
  Int32Array: 'int32',
  Uint32Array: 'int64',
  BigInt64Array: 'int64',
  BigUint64Array: 'int64',
  Uint8Array: 'uint8',
  Uint8ClampedArray: 'uint8',
}

const isList = (value: unknown): value is ArrayLike<unknown> => Array.isArray(value) || isTypedArray(value)
const bytesOf = (array: TensorData): Uint8Array => new Uint8Array(array.buffer, array.byteOffset, array.byteLength)

const TYPED_ARRAY: object = Object.getPrototypeOf(Uint8Array.prototype)
/** What a typed array really has, whatever a subclass or a property of its own claims. */
const actual = <Key extends keyof TypedArray>(array: TypedArray, key: Key): TypedArray[Key] =>
  Reflect.get(TYPED_ARRAY, key, array)

/** A plain view of fixed length, which is safe to hand to native code. */
export function plainView(array: TypedArray, dtype: DType): TensorData {
  return new ARRAYS[dtype](actual(array, 'buffer') as ArrayBuffer, actual(array, 'byteOffset'), actual(array, 'length'))
}

function requireAttached(op: string, array: TypedArray): void {
  try {
    Uint8Array.prototype.at.call(array, 0)
  } catch {
    throw new TypeError(`${op}: the typed array's buffer has been detached, or has shrunk to less than the array`)
  }
}

/** The caller must write every element. */
function flatArray(op: string, dtype: DType, shape: Shape): TensorData {
  const size = sizeOf(op, shape)
  if (size > MAX_FLAT) throw new RangeError(`${op}: an array has at most 2^32 elements, not ${showShape(shape)}`)
  const bytes = size * ARRAYS[dtype].BYTES_PER_ELEMENT
  const isUncleared = bytes >= LEAST_UNCLEARED_BYTES && bytes <= VIEW_BYTES
  return isUncleared ? new ARRAYS[dtype](unclearedBuffer(bytes).buffer, 0, size) : new ARRAYS[dtype](size)
}

/** A large array's bytes, in views that are each short enough. */
function forEachView(array: TensorData, visit: (bytes: Uint8Array, byteOffset: number) => void): void {
  const { buffer, byteOffset, byteLength } = array
  for (let done = 0; done < byteLength; done += VIEW_BYTES)
    visit(new Uint8Array(buffer, byteOffset + done, Math.min(VIEW_BYTES, byteLength - done)), done)
}

/** The shape that a nested source has if it is not ragged, and the dtype that its first element suggests. */
export function surveyOf(op: string, source: TensorSource): { shape: number[]; dtype: DType } {
  const shape: number[] = []
  let dtype: DType | undefined
  let item: unknown = source
  for (; isList(item); item = item[0]) {
    if (shape.push(requireInteger(op, 'a length', item.length, 0)) > MAX_RANK)
      throw new RangeError(`${op}: arrays are nested more than ${MAX_RANK} deep, or one contains itself`)
    if (!isTypedArray(item)) continue
    requireAttached(op, item as TypedArray)
    dtype = DTYPE_OF_ARRAY[actual(item as TypedArray, Symbol.toStringTag)]
  }
  return {
    shape,
    dtype: dtype ?? (typeof item === 'boolean' ? 'bool' : typeof item === 'bigint' ? 'int64' : 'float32'),
  }
}

function elementOf(item: unknown, dtype: DType): number | bigint | undefined {
  if (typeof item === 'bigint' && dtype === 'int64') return BigInt.asIntN(64, item) === item ? item : undefined
  if (typeof item !== 'number' && typeof item !== 'boolean' && typeof item !== 'bigint') return undefined
  const value = Number(item)
  if (isFloat(dtype)) return value
  if (dtype === 'bool') return Number(value !== 0)
  const whole = Math.trunc(value)
  return !holds(dtype, whole) ? undefined : dtype === 'int64' ? BigInt(whole) : whole
}

export function flatten(op: string, source: TensorSource, shape: Shape, dtype: DType): TensorData {
  if (isTypedArray(source) && actual(source, 'length') === shape[0]) {
    requireAttached(op, source)
    const kind = actual(source, Symbol.toStringTag)
    if (dtype !== 'bool' && kind === ARRAYS[dtype].name) return plainView(source, dtype)
    if (isFloat(dtype) && !kind.startsWith('Big')) return new ARRAYS[dtype](source as never)
  }
  // Without elements to count, nothing else would bound the walk over arrays that are shared.
  if (shape.at(-1) === 0 && product(shape.slice(0, -1)) > MAX_NESTED)
    throw new RangeError(`${op}: there are more than 2^26 empty arrays; use wb.zeros(${showShape(shape)})`)
  const flat = flatArray(op, dtype, shape)
  const takesAnyNumber = isFloat(dtype)
  let filled = 0
  const put = (item: unknown): void => {
    const element = takesAnyNumber && typeof item === 'number' ? item : elementOf(item, dtype)
    if (element === undefined) {
      const rule = isList(item)
        ? `arrays are ragged: shape ${showShape(shape)} has no room for`
        : `${dtype} cannot hold`
      throw new RangeError(`${op}: ${rule} ${show(item)} at position ${showPosition(filled, shape)}`)
    }
    flat[filled++] = element
  }
  const visit = (list: unknown, axis: number): void => {
    const length = shape[axis]
    if (!isList(list) || list.length !== length) {
      const found = isList(list) ? `one has length ${list.length}` : `found ${show(list)}`
      throw new RangeError(
        `${op}: arrays are ragged: those along axis ${axis} should have length ${length}, but ${found}`,
      )
    }
    if (axis < shape.length - 1) for (let i = 0; i < length; i++) visit(list[i], axis + 1)
    else for (let i = 0; i < length; i++) put(list[i])
  }
  if (shape.length === 0) put(source)
  else visit(source, 0)
  return flat
}

function boundsOf(data: TensorData): Bounds {
  let [low, high] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY]
  const isWide = data instanceof BigInt64Array
  const words = isWide ? new Int32Array(data.buffer, data.byteOffset, 2 * data.length) : data
  for (let i = 0; i < data.length; i++) {
    const value = isWide ? words[2 * i + 1] * 2 ** 32 + (words[2 * i] >>> 0) : words[i]
    if (value < low) low = value
    if (value > high) high = value
  }
  return { low, high }
}

/** Finding the bounds of more would slow the upload, and checking them on the device costs little beside using them. */
const MAX_BOUNDED = 2 ** 20

/** Integers that arrive in one piece get their bounds, which spares labels and indices a check on the device. */
export function uploadBytes(dtype: DType, size: number, device: Device, fill: (write: Writer) => void): Node {
  let bounds: Bounds | null = null
  const node = device.upload(dtype, size, (write) =>
    fill((bytes, byteOffset) => {
      const isBounded = !isFloat(dtype) && size <= MAX_BOUNDED && bytes.length === size * itemSize(dtype)
      // Another thread could change shared bytes between the two reads of them.
      const own = isBounded ? new Uint8Array(bytes) : bytes
      write(own, byteOffset)
      bounds = isBounded ? boundsOf(new ARRAYS[dtype](own.buffer as ArrayBuffer)) : null
    }),
  )
  node.bounds = bounds
  return node
}

/** The bytes at `offset` in an open file, or null if they must pass through `uploadBytes`. */
export function uploadFile(
  dtype: DType,
  size: number,
  device: Device,
  descriptor: number,
  offset: number,
): Node | null {
  const { readFile } = device.backend
  if (!readFile || size === 0 || dtype === 'bool' || (!isFloat(dtype) && size <= MAX_BOUNDED)) return null
  const node = device.upload(dtype, size, () => {})
  return readFile(node.address, node.bytes, descriptor, offset) ? node : null
}

export function upload(data: TensorData, shape: Shape, dtype: DType, device: Device): Variable {
  const node = uploadBytes(isHalf(dtype) ? 'float32' : dtype, data.length, device, (write) => forEachView(data, write))
  return cast(new Variable(node, shape), dtype)
}

export function download(variables: readonly Variable[]): TensorData[] {
  const nodes = variables.map((x) => (isHalf(x.dtype) ? cast(detach(x), 'float32') : x).node)
  const arrays = nodes.map(({ dtype }, i) => flatArray('data', dtype, variables[i].shape))
  if (nodes.length === 1 && nodes[0].bytes <= VIEW_BYTES) {
    nodes[0].device.read(nodes, [bytesOf(arrays[0])])
    return arrays
  }
  for (const device of new Set(nodes.map((node) => node.device))) {
    const own = nodes.flatMap((node, i) => (node.device === device && node.bytes <= VIEW_BYTES ? [i] : []))
    device.read(
      own.map((i) => nodes[i]),
      own.map((i) => bytesOf(arrays[i])),
    )
  }
  for (const [i, node] of nodes.entries()) {
    if (node.bytes <= VIEW_BYTES) continue
    const source = readable(node)
    forEachView(arrays[i], (bytes, byteOffset) => node.device.read([source], [bytes], byteOffset))
  }
  return arrays
}

export function downloadInChunks(
  { node, device }: Variable,
  consume: (chunk: Uint8Array, byteOffset: number) => void,
): void {
  const source = readable(node)
  const buffer = new Uint8Array(Math.min(CHUNK_BYTES, node.bytes))
  for (let offset = 0; offset < node.bytes; offset += CHUNK_BYTES) {
    const chunk = buffer.subarray(0, Math.min(CHUNK_BYTES, node.bytes - offset))
    device.read([source], [chunk], offset)
    consume(chunk, offset)
  }
}

export function transfer(x: Variable, device: Device): Variable {
  if (x.device === device) return x
  const node = device.upload(x.dtype, x.size, (write) => downloadInChunks(x, write))
  node.bounds = x.node.bounds
  return record(node, x.shape, [x], (gradient) => transfer(gradient, x.device))
}

function exactNumber(op: string, value: number | bigint): number {
  if (typeof value === 'number' || BigInt(Number(value)) === value) return Number(value)
  throw new RangeError(`${op}: a number cannot hold the int64 ${value} exactly; use data(), which gives bigints`)
}

const scalarBytes = new Uint8Array(8)
const scalarViews = Object.fromEntries(
  Object.entries(ARRAYS).map(([dtype, Type]) => [dtype, new Type(scalarBytes.buffer)]),
)
const scalarTargets = Object.fromEntries([1, 4, 8].map((bytes) => [bytes, [scalarBytes.subarray(0, bytes)]]))

export function readScalar(x: Variable): number {
  const { node } = isHalf(x.dtype) ? cast(detach(x), 'float32') : x
  x.device.read([node], scalarTargets[itemSize(node.dtype)])
  return exactNumber('item', scalarViews[node.dtype][0])
}

/** The elements in nested arrays, each as `convert` gives it. */
export function nested(x: Variable, convert: (element: number | bigint) => unknown): unknown {
  const { shape } = x
  const heapBytes = shape.reduceRight((each, dim) => LIST_BYTES + dim * (8 + each), 0)
  if (shape.reduce((count, dim) => count * (dim || 1), 1) > MAX_NESTED || heapBytes > MAX_NESTED_BYTES)
    throw new RangeError(`toArray: shape ${showShape(shape)} is too large for nested arrays; use data()`)
  const [data] = download([x])
  let next = 0
  const nest = (axis: number): unknown => {
    if (axis === shape.length) return convert(data[next++])
    // One that grew by pushing would have room for at least 17.
    const list = new Array<unknown>(Math.min(shape[axis], MAX_PRESIZED))
    for (let i = 0; i < shape[axis]; i++) list[i] = nest(axis + 1)
    return list
  }
  return nest(0)
}

export const readNested = (x: Variable): NestedNumbers =>
  nested(x, (element) => exactNumber('toArray', element)) as NestedNumbers
