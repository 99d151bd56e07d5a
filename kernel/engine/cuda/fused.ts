// Chooses the skeleton and the launch for a fused kernel.
import { ceilDiv, clamp } from '../arithmetic.js'
import { storedBytes } from '../dtype.js'
import type { Kernel } from '../work.js'
import { addressOf, type Commands, divisorWords, type Word } from './commands.js'
import type { Target } from './driver.js'
import { BLOCK_THREADS, geometryOf, MAX_THREADS, PACK } from './geometry.js'
import { programOf } from './source.js'

/** What a thread should have in flight to hide the memory's latency. */
const BYTES_IN_FLIGHT = 64
/** How much of a row a block, and one thread of it, can hold and still have registers to work with. */
const HELD_BYTES_PER_BLOCK = 128 * 1024
const HELD_BYTES_PER_THREAD = 384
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
}

const SCRATCH = [addressOf('tickets'), addressOf('scratch')]

function inputBytesPerPack({ values }: Kernel): number {
  const inputs = values.filter(({ kind, level }) => level === 'element' && (kind === 'load' || kind === 'random'))
  return inputs.reduce((sum, { stored }) => sum + PACK * storedBytes[stored], 0)
}

const packsInFlight = (kernel: Kernel, bytes: number, most: number): number =>
  clamp(2 ** Math.floor(Math.log2(bytes / inputBytesPerPack(kernel))), 1, most)

function mapSkeleton(kernel: Kernel): Skeleton {
  const size = kernel.space.outer
  const packs = packsInFlight(kernel, BYTES_IN_FLIGHT / 2, 2)
  return {
    header: 'map.h',
    attributes: `__launch_bounds__(${BLOCK_THREADS})`,
    call: `map<${packs}>`,
    shapeType: 'i64',
    shape: [size],
    grid: [ceilDiv(size, BLOCK_THREADS * packs * PACK)],
    block: [BLOCK_THREADS],
    partials: 0,
  }
}

function rowSkeleton(kernel: Kernel, target: Target): Skeleton {
  const { outer, length } = kernel.space
  const { grid, block, parts, segment, cluster } = geometryOf(kernel.space, target)
  const threads = Math.max(BLOCK_THREADS, block[0])
  const wholeRow = ceilDiv(segment, block[0] * PACK)
  const heldBytes = wholeRow * inputBytesPerPack(kernel)
  const held =
    kernel.phases > 1 && wholeRow <= 8 && heldBytes <= Math.min(HELD_BYTES_PER_THREAD, HELD_BYTES_PER_BLOCK / threads)
  const packs = held ? wholeRow : packsInFlight(kernel, BYTES_IN_FLIGHT, 4)
  // A whole tensor's length changes with the batch size, which must not cost a compile.
  const ragged = length % PACK !== 0 || (outer === 1 && !held)
  const clusterShape = cluster > 1 ? ` __cluster_dims__(${cluster}, 1, 1)` : ''
  return {
    header: 'rows.h',
    attributes: `__launch_bounds__(${held ? threads : MAX_THREADS})${clusterShape}`,
    call: `reduceRows<${packs}, ${held}, ${ragged}, ${cluster}>`,
    shapeType: 'RowShape',
    shape: [outer, length, segment, ...divisorWords(parts), ...SCRATCH],
    grid,
    block,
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
  const { header, attributes, call, shapeType, shape, grid, block, partials } = choose(kernel, target)
  const program = programOf(kernel, header)
  const parameters = `const __grid_constant__ ${shapeType} shape, const __grid_constant__ Program program`
  const source = `${program.source}\nextern "C" __global__ void ${attributes} fused(${parameters}) { ${call}(program, shape); }\n`
  const reducers = kernel.values.filter(({ kind }) => kind === 'reduce').length
  return {
    commands: [{ source, entry: 'fused', grid, block, words: [...shape, ...program.words] }],
    scratchBytes: partials * reducers * STATE_BYTES,
  }
}
