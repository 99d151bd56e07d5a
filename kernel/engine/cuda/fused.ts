// Chooses the skeleton and the launch for a fused kernel.
import { ceilDiv } from '../arithmetic.js'
import type { Layout } from '../layout.js'
import type { Kernel } from '../work.js'
import { type Commands, divisorWords, type Launch } from './commands.js'
import type { Target } from './driver.js'
import { BLOCK_THREADS, geometryOf, PACK } from './geometry.js'
import { rowSkeleton, totalSkeletons } from './row-skeletons.js'
import {
  BYTES_IN_FLIGHT,
  boundedTo,
  hasTransposedInput,
  packsInFlight,
  RESIDENT_BLOCKS,
  reducersOf,
  SCRATCH,
  type Skeleton,
} from './skeleton.js'
import { postedStore, programOf } from './source.js'

/** The side of InTiles in cuda/map.h. */
const TILE = 32
/** A thread with at most this many packs of a column spends more time starting than loading. */
const BRIEF_RUN = 8
/** The most that a reducer's state takes, users' own included. */
export const STATE_BYTES = 32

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
    attributes: boundedTo(BLOCK_THREADS),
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

function columnSkeleton(kernel: Kernel, target: Target): Skeleton {
  const { outer, length, inner } = kernel.space
  const { grid, block, parts, segment } = geometryOf(kernel.space, target)
  const transposed = hasTransposedInput(kernel, outer * length, inner)
  // Left alone, the compiler saves registers by starting fewer loads at once. That suits only many short columns,
  // which have few loads to start and need more threads instead.
  const isBrief = segment <= BRIEF_RUN * block[1] && grid[0] > RESIDENT_BLOCKS * target.multiprocessors
  return {
    header: 'columns.h',
    attributes: boundedTo(BLOCK_THREADS, reducersOf(kernel).length === 1 && !isBrief ? RESIDENT_BLOCKS : undefined),
    call: `reduceColumns<${packsInFlight(kernel, BYTES_IN_FLIGHT, 4)}, ${inner % PACK !== 0}, ${transposed}>`,
    shapeType: 'ColumnShape',
    shape: [outer, length, inner, segment, ...divisorWords(ceilDiv(inner, PACK)), ...SCRATCH],
    grid,
    block: transposed ? block.toReversed() : block,
    partials: parts > 1 ? parts * grid[0] * block[0] * PACK : 0,
  }
}

function launchOf(kernel: Kernel, skeleton: Skeleton): Launch {
  const { header, declaration = '', attributes, call, shapeType, shape, grid, block } = skeleton
  const { source, names, words } = programOf(kernel, header)
  const parameters = [`${shapeType} shape`, ...names.map((name) => `${name} the${name}`)]
  const signature = `fused(${parameters.map((parameter) => `const __grid_constant__ ${parameter}`).join(', ')})`
  const body = `${call}(${names.map((name) => `the${name}`).join(', ')}, shape);`
  return {
    source: `${source}\n${declaration}\nextern "C" __global__ void ${attributes} ${signature} { ${body} }\n`,
    entry: 'fused',
    grid,
    block,
    words: [...shape, ...words],
    posts: kernel.space.outer * kernel.space.inner === 1 ? postedStore(kernel)?.slot : undefined,
  }
}

const scratchBytesOf = (kernel: Kernel, { partials }: Skeleton): number =>
  partials * reducersOf(kernel).length * STATE_BYTES

export function fusedCommands(kernel: Kernel, target: Target): Commands {
  const total = kernel.total?.kernel
  if (total) {
    const [begin, finish] = totalSkeletons(kernel, total, target)
    return { commands: [launchOf(kernel, begin), launchOf(total, finish)], scratchBytes: scratchBytesOf(total, begin) }
  }
  const choose = kernel.reductions === 0 ? mapSkeleton : kernel.space.inner === 1 ? rowSkeleton : columnSkeleton
  const skeleton = choose(kernel, target)
  return { commands: [launchOf(kernel, skeleton)], scratchBytes: scratchBytesOf(kernel, skeleton) }
}
