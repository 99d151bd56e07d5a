// The skeletons for reductions over the innermost axes. All add in the order that the geometry fixes, so the choice
// among them may depend on what is fused.
import { ceilDiv, clamp, powerOfTwoAtLeast } from '../arithmetic.js'
import type { Kernel, Space } from '../work.js'
import { divisorWords, type Word } from './commands.js'
import type { Target } from './driver.js'
import {
  BLOCK_THREADS,
  type Geometry,
  geometryOf,
  LONG_ROW_PACKS,
  MAX_THREADS,
  PACK,
  WIDE_ROW_PACKS,
} from './geometry.js'
import { layoutAlongRows } from './parameters.js'
import {
  BYTES_IN_FLIGHT,
  boundedTo,
  elementInputsOf,
  inputBytesPerPack,
  packsInFlight,
  reducersOf,
  SCRATCH,
  type Skeleton,
  storesElements,
  WARP,
} from './skeleton.js'

/** How much of a row a block, and one thread of it, can hold and still have registers to work with. */
const HELD_BYTES_PER_BLOCK = 128 * 1024
const HELD_BYTES_PER_THREAD = 384
const REGISTER_BYTES = 256 * 1024
/** What a thread needs beside the row that it holds, and what is enough with only these reducers in float32. */
const WORKING_BYTES = 192
const LEAN_WORKING_BYTES = 96
const LEAN_REDUCERS = ['max', 'termSum']
/** How far ahead a block prefetches, for each multiprocessor. Further on, the L2 cache loses it again. */
const PREFETCH_BYTES_AHEAD = 38_000

const rowShape = ({ outer, length }: Space, { segment, parts }: Geometry, blocksAhead = 0): Word[] => [
  ...[outer, length, segment, blocksAhead],
  ...divisorWords(parts),
  ...SCRATCH,
]

/** Two, if a row is at most `bytes` long. */
const shortRowsEach = (kernel: Kernel, bytes: number): number =>
  kernel.space.length * inputBytesPerPack(kernel) <= bytes * PACK ? 2 : 1

function shortRowSkeleton(kernel: Kernel): Skeleton {
  const { outer, length } = kernel.space
  const rows = shortRowsEach(kernel, BYTES_IN_FLIGHT / 4)
  return {
    header: 'short_rows.h',
    attributes: boundedTo(BLOCK_THREADS),
    call: `reduceShortRows<${length}, ${rows}>`,
    shapeType: 'ShortRowShape',
    shape: [outer],
    grid: [ceilDiv(outer, BLOCK_THREADS * rows)],
    block: [BLOCK_THREADS],
    partials: 0,
  }
}

/** The two launches of cuda/totals.h. */
export function totalSkeletons(kernel: Kernel, total: Kernel, target: Target): [Skeleton, Skeleton] {
  const geometry = geometryOf(total.space, target)
  const partials = (geometry.parts * BLOCK_THREADS) / WARP
  const common = {
    header: 'totals.h',
    attributes: boundedTo(BLOCK_THREADS),
    shapeType: 'RowShape',
    shape: rowShape(total.space, geometry),
    block: [BLOCK_THREADS],
    partials,
  }
  const rows = shortRowsEach(kernel, 0.75 * BYTES_IN_FLIGHT)
  return [
    { ...common, call: `beginTotal<${kernel.space.length}, ${rows}>`, grid: [partials] },
    { ...common, call: 'finishTotal', grid: [1] },
  ]
}

/** Left alone, the compiler spends so many registers on a long row that too few blocks fit. */
function residentBlocks(kernel: Kernel, threads: number, heldBytes: number): number {
  const isLean =
    reducersOf(kernel).every(({ name, type }) => type === 'f32' && LEAN_REDUCERS.includes(name)) &&
    elementInputsOf(kernel).every(({ layout }) => !layoutAlongRows(kernel, layout))
  const bytes = threads * (heldBytes + (isLean ? LEAN_WORKING_BYTES : WORKING_BYTES))
  return clamp(Math.floor(REGISTER_BYTES / bytes), 1, MAX_THREADS / threads)
}

export function sharedRowSkeleton(kernel: Kernel, geometry: Geometry, target: Target, entry = 'reduceRows'): Skeleton {
  const { outer, length } = kernel.space
  const { grid, block, parts, segment, cluster } = geometry
  const [lanes, rows] = block
  const threads = Math.max(BLOCK_THREADS, lanes * rows)
  // A whole tensor's length changes with the batch size, so its code serves all lengths up to a power of two.
  const isLone = outer === 1
  const rowPacks = isLone ? powerOfTwoAtLeast(segment / (lanes * PACK)) : ceilDiv(segment, lanes * PACK)
  const isUnaligned = !isLone && length % PACK !== 0
  // Small elements stay packed only in aligned rows.
  const heldBytes = rowPacks * inputBytesPerPack(kernel, isUnaligned ? 4 : 1)
  const fits =
    rowPacks <= WIDE_ROW_PACKS && heldBytes <= Math.min(HELD_BYTES_PER_THREAD, HELD_BYTES_PER_BLOCK / threads)
  const wastesSectors = storesElements(kernel) && (isUnaligned || lanes === 2)
  const held = fits && (kernel.phases > 1 || (wastesSectors && lanes < WARP))
  const form = {
    lanes,
    threads,
    packs: held ? rowPacks : packsInFlight(kernel, BYTES_IN_FLIGHT, 8),
    held,
    whole: held && !isLone ? Math.floor((length - (parts - 1) * segment) / (lanes * PACK)) : 0,
    ragged: length % PACK !== 0 || (isLone && !held),
    deals: wastesSectors && (held || lanes >= WARP),
    cluster,
    cut: parts > cluster,
  }
  const constants = Object.entries(form).map(([name, value]) => `${name} = ${value}`)
  const blockBytes = (rows * segment * inputBytesPerPack(kernel)) / PACK
  const isOneStretch = blockBytes > 0 && (rows === 1 || cluster === 1)
  const blocksAhead = isOneStretch ? Math.round((target.multiprocessors * PREFETCH_BYTES_AHEAD) / blockBytes) : 0
  const competes = held && !isLone && rowPacks > LONG_ROW_PACKS
  const resident = competes ? residentBlocks(kernel, threads, heldBytes) : undefined
  return {
    header: 'rows.h',
    declaration: `struct RowForm { static constexpr int ${constants.join(', ')}; };`,
    attributes: boundedTo(threads, resident) + (cluster > 1 ? ` __cluster_dims__(${cluster}, 1, 1)` : ''),
    call: `${entry}<RowForm, ${Array.from({ length: kernel.phases }, (_, phase) => phase).join(', ')}>`,
    shapeType: 'RowShape',
    shape: rowShape(kernel.space, geometry, blocksAhead),
    grid,
    block,
    partials: form.cut ? grid[0] : 0,
  }
}

export function rowSkeleton(kernel: Kernel, target: Target): Skeleton {
  const geometry = geometryOf(kernel.space, target)
  return geometry.block[0] === 1 ? shortRowSkeleton(kernel) : sharedRowSkeleton(kernel, geometry, target)
}
