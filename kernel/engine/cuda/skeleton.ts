// What the choice of a skeleton gives, and the facts about a kernel's inputs that such choices go by.
import { clamp } from '../arithmetic.js'
import { storedBytes } from '../dtype.js'
import { split } from '../layout.js'
import type { Kernel, Value } from '../work.js'
import { addressOf, type Word } from './commands.js'
import { PACK } from './geometry.js'
import { layoutAlongRows } from './parameters.js'

export const WARP = 32

/** What a thread should have in flight to hide the memory's latency. */
export const BYTES_IN_FLIGHT = 64

/** So many blocks on a multiprocessor leave a thread the registers for those bytes and one reducer. */
export const RESIDENT_BLOCKS = 4

export interface Skeleton {
  readonly header: string
  /** The kernel to run, if the skeleton numbers its elements in another order. */
  readonly kernel?: Kernel
  /** A type that the call names. */
  readonly declaration?: string
  readonly attributes: string
  readonly call: string
  readonly shapeType: string
  readonly shape: readonly Word[]
  readonly grid: readonly number[]
  readonly block: readonly number[]
  /** How many sets of states pass through scratch. */
  readonly partials: number
  /** Inputs that pass through shared memory, as in cuda/staged_rows.h, and the bytes that they take there. */
  readonly staged?: readonly Value[]
  readonly sharedBytes?: number
  /** A later launch finishes the results. */
  readonly isUnfinished?: boolean
}

export const SCRATCH: readonly Word[] = [addressOf('tickets'), addressOf('scratch')]

/** The compiler limits a thread's registers so that `resident` blocks fit a multiprocessor. */
export const boundedTo = (threads: number, resident?: number): string =>
  `__launch_bounds__(${threads}${resident ? `, ${resident}` : ''})`

export const reducersOf = ({ values }: Kernel): Value[] => values.filter(({ kind }) => kind === 'reduce')

export const storesElements = ({ stores }: Kernel): boolean => stores.some(({ level }) => level === 'element')

export const elementInputsOf = ({ values }: Kernel): Value[] =>
  values.filter(({ kind, level }) => level === 'element' && (kind === 'load' || kind === 'random'))

/** Whether a thread may start anywhere in a pack. A random draw makes four words at once. */
export const takesSingles = (kernel: Kernel): boolean => elementInputsOf(kernel).every(({ kind }) => kind === 'load')

/** Leaves out what all rows share, which the cache holds. */
export function inputBytesPerPack(kernel: Kernel, leastItemBytes = 1): number {
  const inputs = elementInputsOf(kernel).filter(({ layout }) => !layoutAlongRows(kernel, layout))
  return inputs.reduce((sum, { stored }) => sum + PACK * Math.max(leastItemBytes, storedBytes[stored]), 0)
}

export const packsInFlight = (kernel: Kernel, bytes: number, most: number): number =>
  clamp(2 ** Math.floor(Math.log2(bytes / inputBytesPerPack(kernel))), 1, most)

/** Whether some input, seen as a matrix of this shape, has its columns in order in memory. */
export function hasTransposedInput(kernel: Kernel, rows: number, columns: number): boolean {
  return elementInputsOf(kernel).some(({ kind, layout }) => {
    const [down, across] = split(layout, [rows, columns])?.map(({ strides }) => Math.abs(strides.at(-1) ?? 0)) ?? []
    return kind === 'load' && down === 1 && across > 1
  })
}
