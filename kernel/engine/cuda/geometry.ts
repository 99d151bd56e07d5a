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

/** Packs for each thread. The longer the row, the more a thread takes, since merging costs the same each time. */
const SHORT_ROW_PACKS = 4
export const LONG_ROW_PACKS = 8
export const WIDE_ROW_PACKS = 16
/** The longest row that one block can hold in its registers. */
const BLOCK_ROW = MAX_THREADS * LONG_ROW_PACKS * PACK
const MAX_CLUSTER = 8
const SHORT_SEGMENT = 4096
const LONG_SEGMENT = 16384
const MAX_PARTS = 4096
const BLOCKS_PER_MULTIPROCESSOR = 8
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

/** For rows too long for any kernel to go back to, or too few to fill the GPU. */
function cutRowGeometry({ outer, length }: Space, target: Target): Geometry {
  const share = (outer * length) / (target.multiprocessors * BLOCKS_PER_MULTIPROCESSOR)
  const segment = roundUp(ceilDiv(length, MAX_PARTS), clamp(powerOfTwoAtLeast(share), SHORT_SEGMENT, LONG_SEGMENT))
  const parts = ceilDiv(length, segment)
  return { block: [BLOCK_THREADS, 1], grid: [outer * parts, 1], parts, segment, cluster: 1 }
}

function rowGeometry(space: Space, target: Target): Geometry {
  const { outer, length } = space
  const mayStayWhole = length <= BLOCK_ROW * MAX_CLUSTER
  const isShared = mayStayWhole && hasClusters(target)
  const fillsGpu = mayStayWhole && outer >= target.multiprocessors
  if (length > BLOCK_ROW && !isShared && !fillsGpu && outer <= TICKETS) return cutRowGeometry(space, target)

  // Small blocks take turns at loading and computing, so a cluster shares a row as soon as it outgrows one of them.
  const packsEach = isShared && length > BLOCK_ROW ? WIDE_ROW_PACKS : LONG_ROW_PACKS
  const cluster = isShared ? Math.min(MAX_CLUSTER, powerOfTwoAtLeast(length / (BLOCK_THREADS * packsEach * PACK))) : 1
  const segment = roundUp(ceilDiv(length, cluster), cluster > 1 ? 32 * PACK : PACK)
  const packs = segment / PACK
  // A whole tensor's length changes with the batch size, which must not cost a compile.
  const leastLanes = outer === 1 ? BLOCK_THREADS : Math.min(BLOCK_THREADS, powerOfTwoAtLeast(packs / SHORT_ROW_PACKS))
  const lanes = clamp(powerOfTwoAtLeast(packs / packsEach), leastLanes, MAX_THREADS)
  const rows = clamp(BLOCK_THREADS / lanes, 1, Math.max(32 / lanes, powerOfTwoAtLeast(outer)))
  return { block: [lanes, rows], grid: [ceilDiv(outer, rows) * cluster, 1], parts: cluster, segment, cluster }
}

function columnGeometry({ outer, length, inner }: Space, target: Target): Geometry {
  const packsAcross = ceilDiv(inner, PACK)
  const coalesced = Math.min(32, powerOfTwoAtLeast(packsAcross))
  const streaming = Math.min(BLOCK_THREADS / coalesced, powerOfTwoAtLeast(length / 8))
  // A small input waits on each round of loads, not on bandwidth, so its columns go to as many threads as there are.
  const threadsEach = powerOfTwoAtLeast((target.multiprocessors * BLOCK_THREADS) / (2 * outer * packsAcross))
  const spread = Math.min(BLOCK_THREADS, powerOfTwoAtLeast(length), threadsEach)
  const down = length <= spread * LEAST_COLUMN_RUN ? Math.max(spread, streaming) : streaming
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

/** Each row is one thread's work, and there are so many that a reduction over them is cut: see cuda/totals.h. */
export function totals(space: Space, target: Target): boolean {
  const hasShortRows = space.inner === 1 && rowGeometry(space, target).block[0] === 1
  return hasShortRows && space.outer > BLOCK_ROW * MAX_CLUSTER
}
