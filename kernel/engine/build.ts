// Makes nodes. Callers have checked shapes, dtypes and devices; inputs of an elementwise node have its size.
import type { Device } from './device.js'
import { type DType, itemSize } from './dtype.js'
import type { Check } from './faults.js'
import { defineOp, Node, type Op } from './graph.js'
import { compose, isContiguous, type Layout } from './layout.js'
import type { Storage } from './memory.js'
import type { Bulk, Space } from './work.js'

const DATA = defineOp('data')
const CONSTANT = defineOp('constant')
const IOTA = defineOp('iota')
const RANDOM = defineOp('random')
const VIEW = defineOp('view')
const COPY = defineOp('op', 'copy')
const CAST = defineOp('cast')
const GATHER = defineOp('gather')
const CHECK = defineOp('check')
const ASSEMBLE = defineOp('assemble')
const PRODUCT = defineOp('product')
const RESULT = defineOp('result')
const BULK: Record<Bulk['kind'], Op> = {
  scan: defineOp('scan'),
  sort: defineOp('sort'),
  positions: defineOp('positions'),
  count: defineOp('count'),
  scatterAdd: defineOp('scatterAdd'),
  lastWriter: defineOp('lastWriter'),
}

/** Offsets that agree modulo this many elements are aligned alike for every kernel and for cuBLAS. */
const ALIGNMENT = 16

export function data(device: Device, dtype: DType, size: number, storage: Storage): Node {
  const node = new Node(device, DATA, dtype, size)
  node.storage = storage
  return node
}

/** Every empty node is a constant, so no other op ever has to handle one as its result. */
export function constant(device: Device, dtype: DType, size: number, value: number): Node {
  const node = new Node(device, CONSTANT, dtype, size)
  node.value = value
  return node
}

export const isConstantNode = (node: Node): boolean => node.op === CONSTANT

function make(op: Op, dtype: DType, size: number, inputs: Node[], settings?: number[], layouts?: Layout[]): Node {
  const { device } = inputs[0]
  return size === 0 ? constant(device, dtype, 0, 0) : new Node(device, op, dtype, size, inputs, settings, layouts)
}

/** 0, 1, 2, ... */
export function iota(device: Device, dtype: 'int32' | 'int64', size: number): Node {
  if (size === 0) return constant(device, dtype, 0, 0)
  const node = new Node(device, IOTA, dtype, size)
  node.bounds = { low: 0, high: size - 1 }
  return node
}

/** Words of a Philox stream. `firstWord` is a multiple of 4. */
export function random(device: Device, size: number, seed: number, firstWord: number): Node {
  return make(RANDOM, 'int32', size, [constant(device, 'float64', 1, seed), constant(device, 'float64', 1, firstWord)])
}

export const elementwise = (op: Op, dtype: DType, inputs: Node[]): Node => make(op, dtype, inputs[0].size, inputs)
export const cast = (node: Node, dtype: DType): Node => elementwise(CAST, dtype, [node])

export function copy(source: Node): Node {
  const node = elementwise(COPY, source.dtype, [source])
  node.bounds = source.bounds
  return node
}

/** The node, or a copy of it if its elements would not lie in order in memory. */
export const readable = (node: Node): Node => (node.op !== VIEW || isContiguous(node.layouts[0]) ? node : copy(node))

/** Moves most of a stored base's offset into its address, so that slices at any position share their plans. */
function shifted(base: Node, elements: number): Node {
  const node = data(base.device, base.dtype, base.size, base.storage as Storage)
  node.shift = base.shift + elements * itemSize(base.dtype)
  node.inheritChecks(base)
  return node
}

/** The `size` elements that `layout` picks from `source`. */
export function view(source: Node, size: number, layout: Layout): Node {
  if (size === 0 || source.op === CONSTANT) {
    const same = constant(source.device, source.dtype, size, source.value)
    // A view takes no memory, so the backlog must not take this for a new result to store.
    same.exposed = true
    return same
  }
  const through = source.op === VIEW ? compose(layout, source.layouts[0]) : layout
  let base = through ? source.base : copy(source)
  let final = through ?? layout
  if (size === base.size && final.offset === 0 && isContiguous(final)) return base
  if (base.storage && final.offset >= ALIGNMENT) {
    const offset = final.offset % ALIGNMENT
    base = shifted(base, final.offset - offset)
    final = { dims: final.dims, strides: final.strides, offset }
  }
  const node = make(VIEW, source.dtype, size, [base], undefined, [final])
  node.bounds = source.bounds
  return node
}

/** `space.length` is not 0. */
export function reduce(op: Op, dtype: DType, source: Node, { outer, length, inner }: Space, setting: number): Node {
  const inputs = [source, constant(source.device, 'float64', 1, setting)]
  return make(op, dtype, outer * inner, inputs, [outer, length, inner])
}

/** source[bases + indices * stride], all in range. `bases` is int64. */
export function gather(source: Node, bases: Node, indices: Node, stride: number): Node {
  const { base, layouts } = source
  // Otherwise each batch taken from a slice of a data set would first copy the slice.
  const isInPlace = base !== source && base.storage && isContiguous(layouts[0])
  const table = isInPlace ? shifted(base, layouts[0].offset) : source
  const node = make(GATHER, source.dtype, indices.size, [table, bases, indices], [stride])
  node.bounds = source.bounds
  return node
}

/** `values` where `passed`, else 0; a failure becomes an error at the next read. */
export function check(values: Node, passed: Node, describe: Check['describe']): Node {
  const { device, dtype, size } = values
  if (size === 0) return values
  const site = device.createCheck(describe)
  const node = make(CHECK, dtype, size, [
    values,
    passed,
    iota(device, 'int64', size),
    constant(device, 'float64', 1, site.id),
  ])
  device.faults.attach(node, site)
  device.backlog.addCheck(node)
  return node
}

/** Writes each part where its layout says, in order. Together they cover all `size` elements. */
export function assemble(size: number, parts: ReadonlyArray<readonly [Node, Layout]>): Node {
  const present = size === 0 ? parts : parts.filter(([node]) => node.size > 0)
  const layouts = present.map(([, layout]) => layout)
  const inputs = present.map(([node]) => node)
  return make(ASSEMBLE, inputs[0].dtype, size, inputs, undefined, layouts)
}

export interface ProductShape {
  readonly batch: number
  readonly rows: number
  readonly depth: number
  readonly columns: number
}

/** [batch, rows, depth] times [batch, depth, columns], in floats. `depth` is not 0. */
export function product(left: Node, right: Node, { batch, rows, depth, columns }: ProductShape, tf32: boolean): Node {
  return make(PRODUCT, left.dtype, batch * rows * columns, [left, right], [batch, rows, depth, columns, Number(tf32)])
}

/** See `Bulk`. No input is empty unless the result is. */
export function bulk(
  kind: Bulk['kind'],
  inputs: Node[],
  space: Space,
  bins: number = space.length,
  firstRank = 0,
  randomBits = 0,
): Node {
  const { outer, length, inner } = space
  const dtype = kind === 'scan' || kind === 'scatterAdd' ? inputs[inputs.length - 1].dtype : 'int64'
  return make(BULK[kind], dtype, outer * bins * inner, inputs, [outer, length, inner, bins, firstRank, randomBits])
}

/** See expansion.ts. */
export const call = (op: Op, inputs: Node[]): Node => make(op, 'bool', 1, inputs)

export const resultOf = (source: Node, position: number, dtype: DType, size: number): Node =>
  make(RESULT, dtype, size, [source], [position])

export interface LaunchShape {
  readonly grid: readonly [number, number, number]
  readonly block: readonly [number, number, number]
  readonly sharedBytes: number
}

/** A user's kernel. Its last `scalars` inputs are constants that it takes by value. `size` is not 0. */
export function raw(
  device: Device,
  op: Op,
  dtype: DType,
  size: number,
  inputs: Node[],
  scalars: number,
  shape: LaunchShape,
): Node {
  return new Node(device, op, dtype, size, inputs, [scalars, shape.sharedBytes, ...shape.grid, ...shape.block])
}
