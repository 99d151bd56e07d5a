// What the scheduler hands to a back end, and what a back end must provide. Work is plain data: a cached plan
// must not keep any tensor alive.
import type { ComputeType, DType, StoredType } from './dtype.js'
import type { Layout } from './layout.js'

/** A flat range seen as [outer, length, inner], with the work running along `length`. */
export interface Space {
  readonly outer: number
  readonly length: number
  readonly inner: number
}

/** A value is the same everywhere, the same along the reduced axis, or different for each element. */
export type Level = 'uniform' | 'row' | 'element'

export interface Value {
  readonly id: number
  readonly kind: 'constant' | 'load' | 'iota' | 'random' | 'op' | 'cast' | 'gather' | 'check' | 'reduce'
  readonly type: ComputeType
  readonly args: readonly Value[]
  readonly level: Level
  /** How many rounds of reduction must finish before it can be computed. */
  readonly phase: number
  /** op, reduce: its name in cuda/scalar.h or cuda/reducers.h, or in `source`. */
  readonly name: string
  /** op, reduce: a user's CUDA definition. */
  readonly source: string
  /** constant, load, gather: which run-time argument holds the number or the address. */
  readonly slot: number
  /** load, gather: the type in memory. */
  readonly stored: StoredType
  /** load, iota, random: from the flat index at the value's level. */
  readonly layout: Layout
  /** gather: reads at args[0] + args[1] * stride. */
  readonly stride: number
}

export interface Store {
  readonly value: Value
  readonly level: 'row' | 'element'
  readonly slot: number
  readonly stored: StoredType
  readonly layout: Layout
  /** The result outlives the plan, as opposed to being read by a later step and freed. */
  readonly isKept: boolean
}

/** Fused work. With no reduction its space is [size, 1, 1] and it has no row level. */
export interface Kernel {
  readonly kind: 'kernel'
  readonly space: Space
  /** In an order in which they can be computed. */
  readonly values: readonly Value[]
  readonly stores: readonly Store[]
  /** Rounds of reduction, and passes over the elements: one more if some element needs the last round. */
  readonly reductions: number
  readonly phases: number
  /** The most elements in anything that it indexes. */
  readonly extent: number
  /** A kernel over all the rows that runs with this one and shares its arguments. It loads `result` from HANDED_OVER. */
  readonly total?: { readonly kernel: Kernel; readonly result: Value }
}

/** The slot of a load that comes from another kernel's row result, not from memory. */
export const HANDED_OVER = -1

export interface Matrix {
  readonly transposed: boolean
  readonly leading: number
  readonly batchStride: number
  readonly byteOffset: number
}

/** Arguments: left, right, result. */
export interface Product {
  readonly kind: 'product'
  readonly dtype: DType
  readonly batch: number
  readonly rows: number
  readonly columns: number
  readonly depth: number
  readonly left: Matrix
  readonly right: Matrix
  readonly tf32: boolean
}

/**
 * Work over whole stored tensors. The arguments are the inputs, then the result, which is [outer, bins, inner].
 * - scan (values): running sums along the length.
 * - sort (keys): each row's positions in the stable order of its unsigned keys, from rank `firstRank` on.
 * - positions (mask): where the bool mask is true, which it is in `bins` places.
 * - count (targets): how many targets name each bin.
 * - lastWriter (targets): one more than the last r at which a target names the bin, or 0.
 * - scatterAdd (targets, source): the sum of each source[o, r, i] whose target names the bin, in order of r.
 */
export interface Bulk {
  readonly kind: 'scan' | 'sort' | 'positions' | 'count' | 'lastWriter' | 'scatterAdd'
  readonly space: Space
  /** Of the last input, and of the first. */
  readonly type: ComputeType
  readonly targetType: ComputeType
  /** One target for each r, where otherwise there is one for each element. */
  readonly sharesTargets: boolean
  readonly bins: number
  readonly firstRank: number
  /** sort: if not 0, the keys are random numbers of this many bits, so their top digits nearly decide the order. */
  readonly randomBits: number
}

/** A user's own CUDA kernel. Its parameters are pointers to these types, or numbers; the result, zeroed, is first. */
export interface Raw {
  readonly kind: 'raw'
  readonly name: string
  readonly source: string
  readonly grid: readonly number[]
  readonly block: readonly number[]
  readonly sharedBytes: number
  readonly resultBytes: number
  readonly parameters: ReadonlyArray<StoredType | 'number'>
}

export type Work = Kernel | Product | Bulk | Raw

export interface Routine {
  /** Working memory, whose address `run` finds after the other arguments. */
  readonly scratchBytes: number
  run(args: Float64Array): void
  /** Only on a slower routine that stands in for one being compiled: that one, or null while it is not ready. */
  successor?(waits: boolean): Routine | null
}

export interface DeviceInfo {
  /** 'cpu' or 'cuda:N'. */
  readonly device: string
  readonly name: string
  /** In bytes. */
  readonly totalMemory: number
  /** Threads on the CPU, multiprocessors on a GPU. */
  readonly processors: number
  /** The vector instructions in use, or the compute capability as in 'sm_90'. */
  readonly architecture: string
  /** The memory's rated bytes per second, where the device reports it. */
  readonly peakBandwidth?: number
}

export interface Backend {
  readonly info: DeviceInfo
  readonly multipliesHalves: boolean
  /** How many bytes of dead tensors may wait for a full collection. */
  readonly slackBytes: number
  /** A zeroed Fault (cuda/fault.h) that kernels report to. */
  readonly faultAddress: number
  /** Zero if there is no room. */
  allocate(bytes: number): number
  free(address: number, bytes: number): void
  freeBytes(): number
  write(address: number, bytes: Uint8Array): void
  /** Writes bytes straight from an open file. False if they could not all be read. */
  readFile?(address: number, bytes: number, descriptor: number, offset: number): boolean
  /** Fills each target from its address, after the work before it. */
  read(addresses: readonly number[], targets: readonly Uint8Array[]): void
  synchronize(): void
  /** Whether a kernel over this space can go back to the elements once it has reduced them. */
  revisits(space: Space): boolean
  /** Whether such a kernel can have a `total`. */
  totals?(space: Space): boolean
  /** `keptBytes` is the size of all the results that outlive the plan. */
  prepare(works: readonly Work[], keptBytes: number): Routine[]
  /** Waits for the compiles that stand-ins are waiting for. */
  awaitCompiles?(): void
  /** For a plan that keeps coming back: the same work at less cost, if each is run in this order. */
  replaying?(routines: readonly Routine[]): Routine[]
  /** Told the rough cost of each routine it has been given, so that it can bound its queue. */
  pace(bytes: number, flops: number): void
  /** The device's time for the work that `launch` starts, in microseconds. */
  time(launch: () => void): number
}

export const sizeOf = ({ outer, length, inner }: Space): number => outer * length * inner

/** The values that one pass over the elements must produce. */
export function goalsOf(kernel: Kernel, phase: number): { reduces: Value[]; stores: Store[]; checks: Value[] } {
  return {
    reduces: kernel.values.filter((value) => value.kind === 'reduce' && value.phase === phase + 1),
    stores: kernel.stores.filter((store) => store.level === 'element' && store.value.phase === phase),
    checks: kernel.values.filter(
      (value) => value.kind === 'check' && value.level === 'element' && value.phase === phase,
    ),
  }
}
