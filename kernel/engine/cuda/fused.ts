// Chooses the skeleton and the launch for a fused kernel.
import { ceilDiv, powerOfTwoAtLeast } from '../arithmetic.js'
import { compose, isConstant, type Layout, layoutOf } from '../layout.js'
import type { Kernel, Value } from '../work.js'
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
  storesElements,
  takesSingles,
} from './skeleton.js'
import { postedStore, programOf } from './source.js'
import { transposedSkeletons } from './transposed-skeletons.js'

/** The side of InTiles in cuda/map.h. */
const TILE = 32
/** A thread with at most this many packs of a column spends more time starting than loading. */
const BRIEF_RUN = 8
/** The most that a reducer's state takes, users' own included. */
export const STATE_BYTES = 32

/** The length of the rows of a transposed input, if there is one that is worth tiling. */
function transposedWidth({ values }: Kernel): number | undefined {
  const isTransposed = ({ dims, strides }: Layout): boolean =>
    strides.at(-2) === 1 && Math.abs(strides[dims.length - 1]) >= TILE && dims[dims.length - 1] >= TILE
  return values.find(({ kind, layout }) => kind === 'load' && isTransposed(layout))?.layout.dims.at(-1)
}

/** Whether packs, taken in order, are not each one aligned piece of memory. */
function isUnaligned({ dims, strides, offset }: Layout): boolean {
  const steps = [offset, ...strides.slice(0, -1), dims.length > 1 ? dims[dims.length - 1] : 0]
  return dims.length > 0 && (strides.at(-1) !== 1 || steps.some((step) => step % PACK !== 0))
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
  if (width) {
    const tilesAcross = ceilDiv(width, TILE * packs)
    const shape = [size / width, width, ...divisorWords(tilesAcross)]
    const grid = [ceilDiv(size / width, TILE) * tilesAcross]
    return { ...common, shapeType: `InTiles<${width % PACK !== 0}>`, shape, grid }
  }
  if (takesSingles(kernel) && kernel.stores.some(({ layout }) => isUnaligned(layout))) {
    const singles = 2 * packs
    const grid = [ceilDiv(size, BLOCK_THREADS * singles)]
    return { ...common, call: `map<${singles}>`, shapeType: 'OneByOne', shape: [size], grid }
  }
  return { ...common, shapeType: 'InOrder', shape: [size], grid: [ceilDiv(size, BLOCK_THREADS * packs * PACK)] }
}

/** The same kernel with its elements numbered along each column in turn, if it only loads them. */
function turnedKernel(kernel: Kernel): Kernel | undefined {
  if (storesElements(kernel) || !takesSingles(kernel)) return undefined
  const { outer, length, inner } = kernel.space
  const turn = layoutOf([outer, inner, length], [length * inner, 1, inner])
  const values: Value[] = []
  for (const value of kernel.values) {
    const layout = value.level === 'element' && !isConstant(value.layout) ? compose(turn, value.layout) : value.layout
    if (!layout) return undefined
    values.push({ ...value, layout, args: value.args.map(({ id }) => values[id]) })
  }
  return { ...kernel, values, stores: kernel.stores.map((store) => ({ ...store, value: values[store.value.id] })) }
}

function columnSkeleton(kernel: Kernel, target: Target): Skeleton {
  const { outer, length, inner } = kernel.space
  const { grid, block, parts, segment } = geometryOf(kernel.space, target)
  const transposed = hasTransposedInput(kernel, outer * length, inner)
  // Left alone, the compiler saves registers by starting fewer loads at once. That suits only many short columns,
  // which have few loads to start and need more threads instead.
  const isBrief = segment <= BRIEF_RUN * block[1] && grid[0] > RESIDENT_BLOCKS * target.multiprocessors
  const turned = transposed ? turnedKernel(kernel) : undefined
  const usualPacks = packsInFlight(kernel, BYTES_IN_FLIGHT, 4)
  const packs = turned ? Math.min(PACK * usualPacks, powerOfTwoAtLeast(segment / block[1])) : usualPacks
  const width = turned ? 1 : PACK
  const blocks = ceilDiv(outer * ceilDiv(inner, width), block[0])
  return {
    kernel: turned,
    header: 'columns.h',
    attributes: boundedTo(BLOCK_THREADS, reducersOf(kernel).length === 1 && !isBrief ? RESIDENT_BLOCKS : undefined),
    call: `reduceColumns<${packs}, ${inner % PACK !== 0}, ${transposed}, ${!!turned}>`,
    shapeType: 'ColumnShape',
    shape: [outer, length, inner, segment, ...divisorWords(ceilDiv(inner, width)), ...SCRATCH],
    grid: [blocks, parts],
    block: transposed ? block.toReversed() : block,
    partials: parts > 1 ? parts * blocks * block[0] * width : 0,
  }
}

function launchOf(kernel: Kernel, skeleton: Skeleton): Launch {
  const { header, declaration = '', attributes, call, shapeType, shape, grid, block, staged, sharedBytes } = skeleton
  const { source, names, words } = programOf(skeleton.kernel ?? kernel, header, staged)
  const parameters = [`${shapeType} shape`, ...names.map((name) => `${name} the${name}`)]
  const signature = `fused(${parameters.map((parameter) => `const __grid_constant__ ${parameter}`).join(', ')})`
  const body = `${call}(${names.map((name) => `the${name}`).join(', ')}, shape);`
  return {
    source: `${source}\n${declaration}\nextern "C" __global__ void ${attributes} ${signature} { ${body} }\n`,
    entry: 'fused',
    grid,
    block,
    sharedBytes,
    words: [...shape, ...words],
    posts:
      kernel.space.outer * kernel.space.inner === 1 && !skeleton.isUnfinished ? postedStore(kernel)?.slot : undefined,
  }
}

const scratchBytesOf = (kernel: Kernel, { partials }: Skeleton): number =>
  partials * reducersOf(kernel).length * STATE_BYTES

function skeletonsOf(kernel: Kernel, target: Target): Skeleton[] {
  if (kernel.reductions === 0) return [mapSkeleton(kernel)]
  if (kernel.space.inner > 1) return [columnSkeleton(kernel, target)]
  return transposedSkeletons(kernel, target) ?? [rowSkeleton(kernel, target)]
}

export function fusedCommands(kernel: Kernel, target: Target): Commands {
  const total = kernel.total?.kernel
  if (total) {
    const [begin, finish] = totalSkeletons(kernel, total, target)
    return { commands: [launchOf(kernel, begin), launchOf(total, finish)], scratchBytes: scratchBytesOf(total, begin) }
  }
  const skeletons = skeletonsOf(kernel, target)
  const commands = skeletons.map((skeleton) => launchOf(kernel, skeleton))
  return { commands, scratchBytes: scratchBytesOf(kernel, skeletons[0]) }
}
