// Chooses the skeleton and the launch for a fused kernel.
import { ceilDiv, clamp } from '../arithmetic.js'
import { storedBytes } from '../dtype.js'
import type { Layout } from '../layout.js'
import type { Kernel } from '../work.js'
import { addressOf, type Commands, divisorWords, type Word } from './commands.js'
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
import { postedStore, programOf } from './source.js'

/** What a thread should have in flight to hide the memory's latency. */
const BYTES_IN_FLIGHT = 64
/** How much of a row a block, and one thread of it, can hold and still have registers to work with. */
const HELD_BYTES_PER_BLOCK = 128 * 1024
const HELD_BYTES_PER_THREAD = 384
/** The side of InTiles in cuda/map.h. */
const TILE = 32
const DEALT_BYTES = 32 * 1024
const REGISTER_BYTES = 256 * 1024
/** What a thread needs beside the row that it holds. */
const WORKING_BYTES = 192
/** How far ahead a block prefetches, in threads for each multiprocessor. Further on, the L2 cache loses it again. */
const PREFETCH_THREADS_AHEAD = 300
/** The most that a reducer's state takes, users' own included. */
export const STATE_BYTES = 32

interface Skeleton {
  readonly header: string
  readonly attributes: string
  readonly call: string
  readonly shapeType: string
  readonly shape: readonly Word[]
  readonly grid: readonly number[]
  readonly block: readonly number[]
  /** How many sets of states pass through scratch. */
  readonly partials: number
  readonly sharedBytes?: number
}

const SCRATCH = [addressOf('tickets'), addressOf('scratch')]

function inputBytesPerPack(kernel: Kernel): number {
  const inputs = kernel.values.filter(
    ({ kind, level, layout }) =>
      level === 'element' && (kind === 'load' || kind === 'random') && !layoutAlongRows(kernel, layout),
  )
  return inputs.reduce((sum, { stored }) => sum + PACK * storedBytes[stored], 0)
}

const packsInFlight = (kernel: Kernel, bytes: number, most: number): number =>
  clamp(2 ** Math.floor(Math.log2(bytes / inputBytesPerPack(kernel))), 1, most)

/** The length of the rows of a transposed input, if there is one that is worth tiling. */
function transposedWidth({ values }: Kernel): number | undefined {
  const isTransposed = ({ dims, strides }: Layout): boolean =>
    strides.at(-2) === 1 &&
    Math.abs(strides[dims.length - 1]) >= TILE &&
    dims[dims.length - 1] >= TILE &&
    dims[dims.length - 1] % PACK === 0
  return values.find(({ kind, layout }) => kind === 'load' && isTransposed(layout))?.layout.dims.at(-1)
}

function mapSkeleton(kernel: Kernel): Skeleton {
  const size = kernel.space.outer
  const packs = packsInFlight(kernel, BYTES_IN_FLIGHT / 2, 2)
  const common = {
    header: 'map.h',
    attributes: `__launch_bounds__(${BLOCK_THREADS})`,
    call: `map<${packs}>`,
    block: [BLOCK_THREADS],
    partials: 0,
  }
  const width = transposedWidth(kernel)
  if (!width)
    return { ...common, shapeType: 'InOrder', shape: [size], grid: [ceilDiv(size, BLOCK_THREADS * packs * PACK)] }
  const tilesAcross = ceilDiv(width, TILE * packs)
  const shape = [size / width, width, ...divisorWords(tilesAcross)]
  return { ...common, shapeType: 'InTiles', shape, grid: [ceilDiv(size / width, TILE) * tilesAcross] }
}

/** How many packs of outputs a thread of a ragged row passes through shared memory at a time, and the bytes for that. */
function dealing(
  { space, stores }: Kernel,
  [lanes, rows]: Geometry['block'],
  packs: number,
): { dealt: number; sharedBytes: number } {
  const outputs = stores.filter(({ level }) => level === 'element')
  // Rounded up as a struct of packs may be.
  const packBytes = outputs.reduce((sum, { value }) => sum + PACK * Math.max(4, storedBytes[value.type]), 0)
  const isRagged = space.outer > 1 && space.length > 1 && space.length % PACK !== 0
  const fitting = isRagged && packBytes > 0 ? Math.floor(DEALT_BYTES / (lanes * rows * packBytes)) : 0
  const dealt = Math.min(lanes < 32 ? packs : 1, fitting)
  return { dealt, sharedBytes: dealt * lanes * rows * packBytes }
}

function rowSkeleton(kernel: Kernel, target: Target): Skeleton {
  const { outer, length } = kernel.space
  const { grid, block, parts, segment, cluster } = geometryOf(kernel.space, target)
  const [lanes] = block
  const threads = Math.max(BLOCK_THREADS, lanes)
  const rowPacks = ceilDiv(segment, lanes * PACK)
  const heldBytes = rowPacks * inputBytesPerPack(kernel)
  const fits =
    rowPacks <= WIDE_ROW_PACKS && heldBytes <= Math.min(HELD_BYTES_PER_THREAD, HELD_BYTES_PER_BLOCK / threads)
  const held = kernel.phases > 1 && fits
  const packs = held ? rowPacks : packsInFlight(kernel, BYTES_IN_FLIGHT, 8)
  const fillsBlock = held && lanes >= BLOCK_THREADS
  const wholePacks = fillsBlock ? Math.floor((length - (parts - 1) * segment) / (lanes * PACK)) : 0
  const blocksAhead = fillsBlock ? Math.round((target.multiprocessors * PREFETCH_THREADS_AHEAD) / lanes) : 0
  // A whole tensor's length changes with the batch size, which must not cost a compile.
  const ragged = length % PACK !== 0 || (outer === 1 && !held)
  const { dealt, sharedBytes } = dealing(kernel, block, packs)

  // Left alone, the compiler keeps a half type's row widened, and too few blocks fit.
  const resident = Math.floor(REGISTER_BYTES / (threads * (heldBytes + WORKING_BYTES)))
  const bounds = !held
    ? MAX_THREADS
    : rowPacks > LONG_ROW_PACKS
      ? `${threads}, ${clamp(resident, 1, MAX_THREADS / threads)}`
      : threads
  return {
    header: 'rows.h',
    attributes: `__launch_bounds__(${bounds})${cluster > 1 ? ` __cluster_dims__(${cluster}, 1, 1)` : ''}`,
    call: `reduceRows<RowForm<${packs}, ${wholePacks}, ${held}, ${ragged}, ${dealt}, ${cluster}>>`,
    shapeType: 'RowShape',
    shape: [outer, length, segment, blocksAhead, ...divisorWords(parts), ...SCRATCH],
    grid,
    block,
    sharedBytes,
    partials: parts > cluster ? grid[0] : 0,
  }
}

function columnSkeleton(kernel: Kernel, target: Target): Skeleton {
  const { outer, length, inner } = kernel.space
  const { grid, block, parts, segment } = geometryOf(kernel.space, target)
  return {
    header: 'columns.h',
    attributes: `__launch_bounds__(${BLOCK_THREADS})`,
    call: `reduceColumns<${packsInFlight(kernel, BYTES_IN_FLIGHT, 4)}, ${inner % PACK !== 0}>`,
    shapeType: 'ColumnShape',
    shape: [outer, length, inner, segment, ...divisorWords(ceilDiv(inner, PACK)), ...SCRATCH],
    grid,
    block,
    partials: parts > 1 ? parts * grid[0] * block[0] * PACK : 0,
  }
}

export function fusedCommands(kernel: Kernel, target: Target): Commands {
  const choose = kernel.reductions === 0 ? mapSkeleton : kernel.space.inner === 1 ? rowSkeleton : columnSkeleton
  const { header, attributes, call, shapeType, shape, grid, block, partials, sharedBytes } = choose(kernel, target)
  const program = programOf(kernel, header)
  const parameters = `const __grid_constant__ ${shapeType} shape, const __grid_constant__ Program program`
  const source = `${program.source}\nextern "C" __global__ void ${attributes} fused(${parameters}) { ${call}(program, shape); }\n`
  const posts = kernel.space.outer * kernel.space.inner === 1 ? postedStore(kernel)?.slot : undefined
  const reducers = kernel.values.filter(({ kind }) => kind === 'reduce').length
  return {
    commands: [{ source, entry: 'fused', grid, block, sharedBytes, words: [...shape, ...program.words], posts }],
    scratchBytes: partials * reducers * STATE_BYTES,
  }
}
