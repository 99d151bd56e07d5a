// The launches for the work that cannot be fused: cuda/scan.h, sort.h, select.h and scatter.h.
import { ceilDiv, clamp, powerOfTwoAtLeast, roundUp } from '../arithmetic.js'
import { type ComputeType, storedBytes } from '../dtype.js'
import { type Bulk, type Space, sizeOf } from '../work.js'
import {
  type Address,
  addressOf,
  type Command,
  type Commands,
  divisorWords,
  indexTypeFor,
  type Launch,
  Scratch,
  type Word,
} from './commands.js'
import type { Target } from './driver.js'
import { BLOCK_THREADS, MAX_THREADS } from './geometry.js'

/** As in the headers. */
const DIGITS = 256
const KEY_BYTES_PER_TILE = 64 * DIGITS
const WARP_SCAN_STEP = 256
const TOTAL_BYTES = 16
const MOST_SELECTED = 256
const MASK_RUN = 1024

const SCAN_WARPS = 4096
const SCAN_THREADS = 2 ** 17
const MAX_COLUMN_SEGMENTS = 1024
/** A row up to this long is one thread's work. */
const THREAD_ROW = 32
const NETWORK_ROW = 256
const BITONIC_ENTRIES = 4096
const FEW_ROWS = 128
/** Random keys are sorted by their top digits until this many share them, on average. */
const FEW_NEIGHBOURS = 8
const SELECTED_PER_ROW = 32768
/** A lone row up to this long is scattered sooner by one warp than by sorting. */
const WARP_ROW = 4096
const MOST_ROW_BYTES = 32768

function launch(header: string, job: string, call: string, blocks: number, block: number[], words: Word[]): Launch {
  const entry = `extern "C" __global__ void __launch_bounds__(${block.length > 1 || block[0] !== BLOCK_THREADS ? MAX_THREADS : BLOCK_THREADS}) bulk(const ${job} job)`
  const source = `#include "${header}"\nusing namespace wb;\n${entry} { ${call}(job); }\n`
  return { source, entry: 'bulk', grid: [blocks], block, words }
}

function scan(
  { outer, length, inner }: Space,
  type: ComputeType,
  values: Address,
  sums: Address,
  scratch: Scratch,
): Command[] {
  const byWarps = inner === 1 && length > THREAD_ROW
  const wanted = byWarps
    ? ceilDiv(SCAN_WARPS, outer)
    : Math.min(MAX_COLUMN_SEGMENTS, ceilDiv(SCAN_THREADS, outer * inner))
  const segment = roundUp(ceilDiv(length, wanted), byWarps ? 4 * WARP_SCAN_STEP : 2 * THREAD_ROW)
  const segments = ceilDiv(length, segment)
  const workers = outer * segments * inner
  const totals = scratch.take(segments > 1 ? workers * TOTAL_BYTES : 0)
  const blocks = ceilDiv(workers * (byWarps ? 32 : 1), BLOCK_THREADS)
  return (segments > 1 ? [1, 0] : [0]).map((onlyTotals) => {
    const words = [values, sums, totals, outer, length, inner, segment, segments, onlyTotals]
    return launch('scan.h', `ScanJob<${type}>`, byWarps ? 'scanRows' : 'scanColumns', blocks, [BLOCK_THREADS], words)
  })
}

interface Sorting {
  readonly keys: Address
  readonly keyBytes: number
  /** The low bytes that can differ. */
  readonly digits: number
  readonly order: Address
  readonly firstRank: number
  readonly count: number
  /** As in Bulk. Only for all ranks of one row. */
  readonly randomBits?: number
}

function sort({ outer, length }: Space, sorting: Sorting, scratch: Scratch): Command[] {
  const { keys, keyBytes, digits, order, firstRank, count, randomBits = 0 } = sorting
  const key = `u${8 * keyBytes}`
  // One block takes a whole row, which pays unless a few long rows would leave most of the GPU idle.
  if (count <= Math.min(MOST_SELECTED, length / 8) && length > BLOCK_THREADS && length <= outer * SELECTED_PER_ROW)
    return [
      launch(
        'select.h',
        `SelectJob<${key}>`,
        'selectRanks',
        outer,
        [BLOCK_THREADS],
        [keys, order, length, firstRank, count],
      ),
    ]
  if (length > NETWORK_ROW && length * keyBytes <= KEY_BYTES_PER_TILE) {
    const call = `sortRow<${powerOfTwoAtLeast(length / DIGITS)}>`
    return [
      launch('sort.h', `RowSortJob<${key}>`, call, outer, [DIGITS], [keys, order, length, digits, firstRank, count]),
    ]
  }
  // The network does more work than the radix sort's dozen launches, once long rows fill the GPU.
  if (length <= BITONIC_ENTRIES / (outer > FEW_ROWS ? 2 : 1)) {
    const padded = powerOfTwoAtLeast(length)
    const entries = Math.max(padded, BLOCK_THREADS)
    const words = [keys, order, outer, length, padded, entries, firstRank, count]
    const threads = [Math.min(MAX_THREADS, entries / 2), 1]
    const network = launch(
      'sort.h',
      `ShortSortJob<${key}>`,
      'sortShortRows',
      ceilDiv(outer * padded, entries),
      threads,
      words,
    )
    return [{ ...network, sharedBytes: entries * (keyBytes + 2) }]
  }
  const tiles = ceilDiv(length * keyBytes, KEY_BYTES_PER_TILE)
  const pair = (bytes: number): Address[] => [scratch.take(bytes), scratch.take(bytes)]
  const spareKeys = pair(outer * length * keyBytes)
  const positions = pair(outer * length * 4)
  const [counts, ends] = pair(outer * tiles * DIGITS * 4)
  const findEnds = scan({ outer, length: tiles * DIGITS, inner: 1 }, 'i32', counts, ends, scratch)
  const step = (call: string, pass: number, shift: number, blocks = outer * tiles): Launch => {
    const [from, to] = [(pass + 1) % 2, pass % 2]
    const buffers = [
      pass === 0 ? keys : spareKeys[from],
      positions[from],
      spareKeys[to],
      positions[to],
      order,
      counts,
      ends,
    ]
    const isLast = !randomBits && pass === digits - 1
    const words = [...buffers, length, tiles, shift, +(pass === 0), +isLast, firstRank, count]
    return launch('sort.h', `RadixJob<${key}>`, call, blocks, [DIGITS], words)
  }
  const passes = randomBits ? ceilDiv(Math.log2(length / FEW_NEIGHBOURS), 8) : digits
  const lowest = randomBits && randomBits - 8 * passes
  const sorted = Array.from({ length: passes }, (_, pass) => [
    step('countDigits', pass, lowest + 8 * pass),
    ...findEnds,
    step('moveByDigit', pass, lowest + 8 * pass),
  ]).flat()
  return randomBits ? [...sorted, step('finishByCounting', passes, lowest, ceilDiv(length, DIGITS))] : sorted
}

function positions({ length }: Space, scratch: Scratch): Command[] {
  const warps = ceilDiv(length, MASK_RUN)
  const [counts, ends] = [scratch.take(8 * warps), scratch.take(8 * warps)]
  const step = (onlyCounts: number): Launch => {
    const words = [addressOf(0), addressOf(1), counts, ends, length, onlyCounts]
    return launch(
      'scatter.h',
      'PositionsJob',
      'listPositions',
      ceilDiv(32 * warps, BLOCK_THREADS),
      [BLOCK_THREADS],
      words,
    )
  }
  return warps === 1
    ? [step(0)]
    : [step(1), ...scan({ outer: 1, length: warps, inner: 1 }, 'i64', counts, ends, scratch), step(0)]
}

function scatter(work: Bulk, target: Target, scratch: Scratch): Command[] {
  const { kind, space, targetType, sharesTargets, bins } = work
  const { outer, length, inner } = space
  const [size, cells] = [sizeOf(space), outer * bins * inner]
  const type = kind === 'scatterAdd' ? work.type : 'i64'
  const index = indexTypeFor(Math.max(size, cells))
  const rowBytes = 2 * bins * storedBytes[type]
  const fitsWarp = inner === 1 && rowBytes <= MOST_ROW_BYTES && length <= Math.max(WARP_ROW, (outer * WARP_ROW) / 16)
  const sorts = type !== 'i64' && !fitsWarp
  const [targetCount, keyCount] = sharesTargets ? [length, bins] : [size, cells]
  const [keys, order, runs] = [targetCount * storedBytes[index], targetCount * 8, keyCount * 8].map((bytes) =>
    scratch.take(sorts ? bytes : 0),
  )
  const result = addressOf(kind === 'scatterAdd' ? 2 : 1)
  const words = [addressOf(0), addressOf(1), result, keys, order, runs, size, cells, targetCount, +sharesTargets]
  words.push(...[length, inner, bins].flatMap(divisorWords))
  const step = (call: string, blocks: number, block = [BLOCK_THREADS]): Launch =>
    launch('scatter.h', `ScatterJob<${type}, ${targetType}, ${index}>`, call, blocks, block, words)

  if (kind === 'lastWriter' && fitsWarp && (length >= BLOCK_THREADS || outer <= FEW_ROWS))
    return [{ ...step('markInRow', outer), sharedBytes: 4 * bins }]
  if (type === 'i64') {
    const blocks = ceilDiv(size, BLOCK_THREADS)
    const adding = (): Launch =>
      step(kind === 'count' ? 'addOnes' : 'addAmounts', Math.min(blocks, 6 * target.multiprocessors))
    return [{ clear: result, bytes: cells * 8 }, kind === 'lastWriter' ? step('markLastWriters', blocks) : adding()]
  }
  if (fitsWarp) return [{ ...step('addInRow', outer, [32]), sharedBytes: rowBytes }]
  const digits = Math.max(1, ceilDiv(Math.log2(keyCount), 8))
  const sorting = { keys, keyBytes: storedBytes[index], digits, order, firstRank: 0, count: targetCount }
  const lanes = clamp(powerOfTwoAtLeast(Math.min(length / bins / 4, SCAN_THREADS / cells)), 1, MAX_THREADS)
  const perBlock = ceilDiv(BLOCK_THREADS, lanes)
  return [
    step('writeKeys', ceilDiv(targetCount, BLOCK_THREADS)),
    ...sort({ outer: 1, length: targetCount, inner: 1 }, sorting, scratch),
    { clear: runs, bytes: keyCount * 8 },
    step('findRuns', ceilDiv(targetCount, BLOCK_THREADS)),
    step('addRuns', ceilDiv(cells, perBlock), [lanes, perBlock]),
  ]
}

function commandsFor(work: Bulk, target: Target, scratch: Scratch): Command[] {
  const { kind, space, type, firstRank, bins, randomBits } = work
  const [input, result] = [addressOf(0), addressOf(1)]
  if (kind === 'scan') return scan(space, type, input, result, scratch)
  if (kind === 'positions') return positions(space, scratch)
  if (kind !== 'sort') return scatter(work, target, scratch)
  const keyBytes = storedBytes[type]
  return sort(
    space,
    { keys: input, keyBytes, digits: keyBytes, order: result, firstRank, count: bins, randomBits },
    scratch,
  )
}

export function bulkCommands(work: Bulk, target: Target): Commands {
  const scratch = new Scratch()
  const commands = commandsFor(work, target, scratch)
  return { commands, scratchBytes: scratch.bytes }
}
