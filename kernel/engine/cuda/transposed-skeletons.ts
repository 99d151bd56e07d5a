// The skeletons for reductions over the innermost axes of transposed inputs. Each reads in the order of memory and adds
// in the order that the geometry fixes.
import { ceilDiv, clamp, powerOfTwoAtLeast, roundUp } from '../arithmetic.js'
import { storedBytes } from '../dtype.js'
import type { Kernel, Value } from '../work.js'
import { divisorWords } from './commands.js'
import type { Target } from './driver.js'
import { BLOCK_THREADS, type Geometry, geometryOf, MAX_THREADS, PACK } from './geometry.js'
import { sharedRowSkeleton } from './row-skeletons.js'
import {
  BYTES_IN_FLIGHT,
  boundedTo,
  elementInputsOf,
  hasTransposedInput,
  packsInFlight,
  RESIDENT_BLOCKS,
  reducersOf,
  SCRATCH,
  type Skeleton,
  storesElements,
  WARP,
} from './skeleton.js'

/** Transposed rows are shared out until each multiprocessor has this many threads to work through. */
const TRANSPOSED_THREADS_WANTED = 16_384
/** From one of a lane's packs to its next, in a row that is cut. */
const CUT_STEP = BLOCK_THREADS * PACK
/** So many rows side by side fill a sector of memory. */
const SECTOR_ROWS = 8
/** A block of several long rows has neither the registers nor the shared memory for more. */
const MOST_STAGED_REDUCERS = 4
/** The least of a cut row that is staged at a time. */
const LEAST_WINDOW = 8192
/** Up to these widths a warp already spans enough rows: when it reduces each, and when it reduces the whole. */
const CACHED_ROW = 128
const CACHED_WIDTH = 32

/** Inputs that are all transposed matrices of one width, and the bytes that an element of each takes in all. */
interface Matrices {
  readonly inputs: readonly Value[]
  readonly width: number
  readonly bytes: number
}

const isTransposed = ({ kind, layout: { strides } }: Value): boolean =>
  kind === 'load' && Math.abs(strides.at(-2) ?? 0) === 1 && Math.abs(strides[strides.length - 1]) > 1

function matricesOf(kernel: Kernel): Matrices | null {
  const transposed = elementInputsOf(kernel).filter(isTransposed)
  const width = transposed[0]?.layout.dims.at(-1)
  if (!width) return null
  const inputs = transposed.filter(({ layout }) => layout.dims.at(-1) === width)
  return { inputs, width, bytes: inputs.reduce((sum, { stored }) => sum + storedBytes[stored], 0) }
}

/** What a block can have beside the shared memory that rows.h declares: on Hopper, and on any card. */
const tileBytesOf = ({ capability }: Target): number => (capability === 90 ? 132 : 24) * 1024

/** An odd number of packs from one row to the next spreads a column over the banks. */
const gapAfter = (width: number): number => PACK * (ceilDiv(width, PACK) | 1) - width

const attributesOf = (kernel: Kernel): string =>
  boundedTo(BLOCK_THREADS, reducersOf(kernel).length === 1 ? RESIDENT_BLOCKS : undefined)

function transposedRowSkeleton(kernel: Kernel, geometry: Geometry, target: Target): Skeleton {
  const { outer, length } = kernel.space
  const { block, parts, segment, cluster } = geometry
  const [lanes] = block
  const cut = parts > cluster
  const leaves = lanes * cluster
  const threadsPerRow = powerOfTwoAtLeast((target.multiprocessors * TRANSPOSED_THREADS_WANTED) / outer)
  // A warp takes neighbouring rows if there are enough of them.
  const mostAcross = Math.min(powerOfTwoAtLeast(outer), Math.max(WARP, BLOCK_THREADS / threadsPerRow))
  const down = Math.min(leaves, BLOCK_THREADS / mostAcross)
  const across = BLOCK_THREADS / down
  const shares = cut ? 1 : clamp(threadsPerRow / down, 1, leaves / down)
  const grid = [ceilDiv(outer, across), cut ? parts : shares]
  return {
    header: 'transposed_rows.h',
    attributes: attributesOf(kernel),
    call: `reduceTransposedRows<${packsInFlight(kernel, BYTES_IN_FLIGHT, 4)}, ${cut}>`,
    shapeType: 'TransposedRowShape',
    shape: [outer, length, segment, lanes, cluster, leaves / down / shares, ...SCRATCH],
    grid,
    block: [across, down],
    partials: grid[1] > 1 ? grid[1] * grid[0] * across : 0,
  }
}

/** The tile holds `window` elements from at most `rows` rows, with `gap` more after each. */
function staged(
  skeleton: Skeleton,
  { inputs, width, bytes }: Matrices,
  window: number,
  rows: number,
  gap: number,
): Skeleton {
  const capacity = roundUp(window + rows * gap, 16)
  const down = Math.min(rows, skeleton.block[0] * skeleton.block[1])
  return {
    ...skeleton,
    header: 'staged_rows.h',
    shapeType: 'StagedShape',
    shape: [...skeleton.shape, capacity, gap, window, ...divisorWords(width), ...divisorWords(down)],
    staged: inputs,
    sharedBytes: capacity * bytes,
  }
}

function stagedRowSkeleton(kernel: Kernel, matrices: Matrices, geometry: Geometry, target: Target): Skeleton | null {
  const { outer, length } = kernel.space
  const [lanes, usualRows] = geometry.block
  const pitch = geometry.segment + gapAfter(geometry.segment)
  const fitting = 2 ** Math.floor(Math.log2(tileBytesOf(target) / (pitch * matrices.bytes)))
  const rows = Math.max(usualRows, Math.min(SECTOR_ROWS, MAX_THREADS / lanes, powerOfTwoAtLeast(outer), fitting))
  if (rows < 2 || rows > fitting || length <= CACHED_ROW || reducersOf(kernel).length > MOST_STAGED_REDUCERS)
    return null
  const grid = [ceilDiv(outer, rows) * geometry.cluster, 1] as const
  const skeleton = sharedRowSkeleton(kernel, { ...geometry, block: [lanes, rows], grid }, target, 'reduceStagedRows')
  return staged(skeleton, matrices, rows * length, rows, pitch - length)
}

/** Null if a window would not hold enough rows to be worth reading side by side. */
function stagedWholeSkeleton(kernel: Kernel, matrices: Matrices, geometry: Geometry, target: Target): Skeleton | null {
  const { width, bytes } = matrices
  // A pack may straddle two rows unless they are whole packs.
  const gap = width % PACK === 0 ? gapAfter(width) : 0
  const most = Math.min(geometry.segment, tileBytesOf(target) / bytes / (1 + gap / width))
  const wanted = Math.max(WARP * width, LEAST_WINDOW)
  const windows = Math.max(Math.floor(geometry.segment / wanted), ceilDiv(geometry.segment, most - (most % CUT_STEP)))
  const window = roundUp(geometry.segment / windows, CUT_STEP)
  if (most < CUT_STEP || window <= 2 * width) return null
  const rows = window % width === 0 ? window / width : ceilDiv(window, width) + 1
  return {
    ...staged(sharedRowSkeleton(kernel, geometry, target), matrices, window, rows, gap),
    call: 'reduceStagedWhole<RowForm>',
  }
}

function skewedSkeletons(kernel: Kernel, { width }: Matrices, geometry: Geometry, target: Target): Skeleton[] {
  const { segment, parts } = geometry
  const apart = width * Math.max(1, Math.floor(segment / width))
  const starts = ceilDiv(kernel.space.length, apart)
  const across = Math.min(WARP, powerOfTwoAtLeast(starts))
  // Threads idle at both ends of a stretch, so there are only enough to fill the GPU once.
  const stretches = Math.max(1, Math.floor((target.multiprocessors * RESIDENT_BLOCKS) / roundUp(starts, across)))
  const stretch = roundUp(apart / stretches, segment)
  const plain = sharedRowSkeleton(kernel, geometry, target)
  const common = {
    ...plain,
    header: 'skewed_lanes.h',
    shapeType: 'SkewedShape',
    shape: [...plain.shape, apart, stretch, ...divisorWords(segment)],
    partials: parts * (1 + BLOCK_THREADS),
  }
  const adding = {
    call: 'addSkewedLanes<RowForm>',
    grid: [roundUp(starts, across), ceilDiv(apart, stretch)],
    block: [across, BLOCK_THREADS / across],
    isUnfinished: true,
    attributes: attributesOf(kernel),
  }
  return [
    { ...common, ...adding },
    { ...common, call: 'mergeSkewedLanes<RowForm>' },
  ]
}

/** Null if no input is transposed, or if the usual skeletons do as well. */
export function transposedSkeletons(kernel: Kernel, target: Target): Skeleton[] | null {
  const { outer, length } = kernel.space
  const geometry = geometryOf(kernel.space, target)
  if (geometry.block[0] === 1) return null
  if (kernel.phases === 1 && !storesElements(kernel) && hasTransposedInput(kernel, outer, length))
    return [transposedRowSkeleton(kernel, geometry, target)]
  const matrices = matricesOf(kernel)
  if (!matrices) return null
  if (outer === 1 && geometry.parts > geometry.cluster) {
    if (matrices.width <= CACHED_WIDTH) return null
    const whole = stagedWholeSkeleton(kernel, matrices, geometry, target)
    return whole ? [whole] : skewedSkeletons(kernel, matrices, geometry, target)
  }
  if (geometry.parts > geometry.cluster || matrices.width !== length) return null
  const rows = stagedRowSkeleton(kernel, matrices, geometry, target)
  return rows && [rows]
}
