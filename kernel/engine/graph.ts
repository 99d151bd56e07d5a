// The lazy graph. A node is a flat run of elements: shapes belong to tensor/, and a reshape makes no node.
import type { Device } from './device.js'
import { type DType, type Traits, traitsOf } from './dtype.js'
import { type Check, type Doubts, mergeDoubts } from './faults.js'
import type { Layout } from './layout.js'
import type { Storage } from './memory.js'
import type { Bulk } from './work.js'

/** These fuse into kernels. */
type FusedKind = 'constant' | 'iota' | 'random' | 'view' | 'op' | 'cast' | 'gather' | 'check' | 'reduce'
/** These run alone, and their results are always in memory. */
type AloneKind = 'assemble' | 'product' | 'raw' | Bulk['kind']

export interface Op {
  readonly id: number
  readonly kind: 'data' | 'call' | 'result' | FusedKind | AloneKind
  readonly name: string
  /** A user's CUDA definition. */
  readonly source: string
  /** A call's results, as the nodes that they would be if it were written out. */
  readonly expand: Expand | null
}

type Expand = (inputs: readonly Node[]) => readonly Node[]

let opCount = 0

/** Plans are keyed by an op's identity, so define each once. */
export function defineOp(kind: Op['kind'], name: string = kind, source = ''): Op {
  return { id: opCount++, kind, name, source, expand: null }
}

export const defineCall = (name: string, expand: Expand): Op => ({ ...defineOp('call', name), expand })

/** The least and greatest that any element can be. */
export interface Bounds {
  readonly low: number
  readonly high: number
}

export const NONE: readonly never[] = []

let nodeCount = 0

export class Node {
  /** Later nodes have higher numbers, so this sorts a graph inputs first. */
  readonly serial: number = nodeCount++
  readonly traits: Traits
  /** Once set, the node has no inputs. A view is never stored: its base is. */
  storage: Storage | null = null
  /** Bytes from the storage's start to element 0. */
  shift = 0
  /** A constant's number. */
  value = 0
  check: Check | null = null
  /** Known for some integers, whose range then needs no check on the device. */
  bounds: Bounds | null = null
  /** The program holds it, or did. */
  exposed = false
  /** A gradient, or an input to one that is yet to be taken: worth keeping if it reaches memory anyway. */
  saved = false
  /** A flush has already computed it once without keeping it. */
  stale = false
  /** Nodes of one group are flushed together. */
  group: number = this.serial
  doubts: Doubts | null = null
  /** Scratch for walks over the graph. */
  mark = 0
  index = 0

  constructor(
    readonly device: Device,
    readonly op: Op,
    readonly dtype: DType,
    readonly size: number,
    public inputs: readonly Node[] = NONE,
    /** Numbers that shape the work, such as a reduction's space. */
    readonly settings: readonly number[] = NONE,
    /** A view's layout, or where each input goes in an assembled node. */
    readonly layouts: readonly Layout[] = NONE,
  ) {
    this.traits = traitsOf(dtype)
    for (let i = 0; i < inputs.length; i++) if (inputs[i].doubts !== null) this.inheritChecks(inputs[i])
  }

  get bytes(): number {
    return this.size * this.traits.bytes
  }

  /** The node whose elements this one shows. */
  get base(): Node {
    return this.op.kind === 'view' ? this.inputs[0] : this
  }

  /** Of the first element, once the base is stored. */
  get address(): number {
    if (this.storage) return this.storage.address + this.shift
    return this.op.kind === 'view' ? this.base.address + this.layouts[0].offset * this.traits.bytes : 0
  }

  inheritChecks(from: Node): void {
    this.device.faults.review(from)
    this.doubts = mergeDoubts(this.doubts, from.doubts)
  }
}

export const createdNodes = (): number => nodeCount

let walkCount = 0

/** A number that no node's `mark` has yet. */
export const newMark = (): number => ++walkCount
