// How a reduction is laid over threads and blocks. It depends on the space and the GPU alone, never on what else
// is fused in, because it fixes the order in which the reduction adds.
import { ceilDiv, clamp, powerOfTwoAtLeast, roundUp } from '../arithmetic.js'
import type { Space } from '../work.js'
import { hasClusters, type Target } from './driver.js'

/** As in cuda/access.h. */
export const PACK = 4
export const BLOCK_THREADS = 256
export const MAX_THREADS = 1024
export const TICKETS = 2 ** 16

const SHORT_ROW_PACKS = 4
const LONG_ROW_PACKS = 8
/** The longest row that one block can hold in its registers. */
const BLOCK_ROW = MAX_THREADS * LONG_ROW_PACKS * PACK
const MAX_CLUSTER = 8
const LEAST_SEGMENT = 16384
const MAX_PARTS = 4096
const BLOCKS_PER_MULTIPROCESSOR = 16
const LEAST_COLUMN_RUN = 16

export interface Geometry {
  readonly block: readonly [number, number]
  readonly grid: readonly [number, number]
  /** The length is cut into `parts` segments. */
  readonly parts: number
  readonly segment: number
  /** The parts, if they form a cluster and so can all see the result; else 1. */
  readonly cluster: number
}

function rowGeometry({ outer, length }: Space, target: Target): Geometry {
  const mayStayWhole = length <= BLOCK_ROW * MAX_CLUSTER
  const cluster = mayStayWhole && hasClusters(target) ? powerOfTwoAtLeast(length / BLOCK_ROW) : 1
  const fillsGpu = mayStayWhole && outer >= target.multiprocessors
  if (length > BLOCK_ROW * cluster && !fillsGpu && outer <= TICKETS) {
    const segment = roundUp(ceilDiv(length, MAX_PARTS), LEAST_SEGMENT)
    const parts = ceilDiv(length, segment)
    return { block: [BLOCK_THREADS, 1], grid: [outer * parts, 1], parts, segment, cluster }
  }
  const segment = roundUp(ceilDiv(length, cluster), cluster > 1 ? 32 * PACK : PACK)
  const packs = segment / PACK
  const lanes = clamp(
    powerOfTwoAtLeast(packs / LONG_ROW_PACKS),
    Math.min(BLOCK_THREADS, powerOfTwoAtLeast(packs / SHORT_ROW_PACKS)),
    MAX_THREADS,
  )
  const rows = clamp(BLOCK_THREADS / lanes, 1, Math.max(32 / lanes, powerOfTwoAtLeast(outer)))
  return { block: [lanes, rows], grid: [ceilDiv(outer, rows) * cluster, 1], parts: cluster, segment, cluster }
}

function columnGeometry({ outer, length, inner }: Space, target: Target): Geometry {
  const packsAcross = ceilDiv(inner, PACK)
  const coalesced = Math.min(32, powerOfTwoAtLeast(packsAcross))
  const down = Math.min(BLOCK_THREADS / coalesced, powerOfTwoAtLeast(length / 8))
  const across = BLOCK_THREADS / down
  const blocks = ceilDiv(outer * packsAcross, across)
  const wanted = Math.floor((target.multiprocessors * BLOCKS_PER_MULTIPROCESSOR) / blocks)
  const segment = roundUp(ceilDiv(length, clamp(Math.floor(length / (down * LEAST_COLUMN_RUN)), 1, wanted)), down)
  const parts = ceilDiv(length, segment)
  return { block: [across, down], grid: [blocks, parts], parts, segment, cluster: 1 }
}

export const geometryOf = (space: Space, target: Target): Geometry =>
  space.inner === 1 ? rowGeometry(space, target) : columnGeometry(space, target)

export function revisits(space: Space, target: Target): boolean {
  const { parts, cluster } = geometryOf(space, target)
  return parts === cluster
}
