// The launches for the work that cannot be fused: cuda/scan.h, sort.h and scatter.h, and users' raw kernels.
import { ceilDiv, clamp, powerOfTwoAtLeast, roundUp } from '../arithmetic.js'
import { type ComputeType, storedBytes } from '../dtype.js'
import { type Bulk, type Raw, type Space, sizeOf } from '../work.js'
import { type Address, addressOf, type Command, type Commands, type Launch, Scratch, type Word } from './commands.js'
import type { Target } from './driver.js'
import { BLOCK_THREADS, MAX_THREADS } from './geometry.js'

/** As in the headers. */
const BITONIC_ENTRIES = 2048
const DIGITS = 256
const KEY_BYTES_PER_TILE = 64 * DIGITS
const WARP_SCAN_STEP = 256
const TOTAL_BYTES = 16

const SCAN_WARPS = 4096
const SCAN_THREADS = 2 ** 17
const MAX_COLUMN_SEGMENTS = 1024
/** A row up to this long is one thread's work. */
const THREAD_ROW = 32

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

interface Keys {
  readonly address: Address
  readonly bytes: number
  /** The low bytes that can differ. */
  readonly digits: number
}

function sort({ outer, length }: Space, keys: Keys, order: Address, scratch: Scratch): Command[] {
  const key = `u${8 * keys.bytes}`
  if (length <= BITONIC_ENTRIES) {
    const padded = powerOfTwoAtLeast(length)
    const entries = Math.max(padded, BLOCK_THREADS)
    const words = [keys.address, order, outer, length, padded]
    return [
      launch(
        'sort.h',
        `ShortSortJob<${key}>`,
        'sortShortRows',
        ceilDiv(outer * padded, entries),
        [entries / 2, 1],
        words,
      ),
    ]
  }
  const tiles = ceilDiv(length * keys.bytes, KEY_BYTES_PER_TILE)
  const pair = (bytes: number): Address[] => [scratch.take(bytes), scratch.take(bytes)]
  const spareKeys = pair(outer * length * keys.bytes)
  const positions = pair(outer * length * 4)
  const [counts, ends] = pair(outer * tiles * DIGITS * 4)
  const findEnds = scan({ outer, length: tiles * DIGITS, inner: 1 }, 'i32', counts, ends, scratch)
  return Array.from({ length: keys.digits }, (_, pass) => {
    const [from, to] = [(pass + 1) % 2, pass % 2]
    const buffers = [pass === 0 ? keys.address : spareKeys[from], positions[from], spareKeys[to], positions[to]]
    const words = [...buffers, order, counts, ends, length, tiles, 8 * pass, +(pass === 0), +(pass === keys.digits - 1)]
    const step = (call: string): Launch => launch('sort.h', `RadixJob<${key}>`, call, outer * tiles, [DIGITS], words)
    return [step('countDigits'), ...findEnds, step('moveByDigit')]
  }).flat()
}

function scatter({ kind, space, type, bins }: Bulk, target: Target, scratch: Scratch): Command[] {
  const { outer, length, inner } = space
  const cells = outer * bins * inner
  const [targets, source, result] = (kind === 'lastWriter' ? [0, 0, 1] : [0, 1, 2]).map((slot) => addressOf(slot))
  const isFloat = type !== 'i64'
  const order = scratch.take(isFloat ? length * 8 : 0)
  const runs = scratch.take(isFloat ? bins * 8 : 0)
  const words = [targets, source, result, order, runs, outer, length, inner, bins]
  const step = (call: string, blocks: number, block = [BLOCK_THREADS]): Launch =>
    launch('scatter.h', `ScatterJob<${type}>`, call, blocks, block, words)
  const blocks = ceilDiv(length, BLOCK_THREADS)
  if (kind === 'lastWriter') return [{ clear: result, bytes: cells * 8 }, step('markLastWriters', blocks)]
  if (!isFloat) {
    const resident = Math.min(ceilDiv(sizeOf(space), BLOCK_THREADS), 6 * target.multiprocessors)
    return [{ clear: result, bytes: cells * 8 }, step('addIntegers', resident)]
  }
  const digits = Math.max(1, ceilDiv(Math.log2(bins), 8))
  const lanes = clamp(powerOfTwoAtLeast(Math.min(length / bins / 4, SCAN_THREADS / cells)), 1, MAX_THREADS)
  const perBlock = ceilDiv(BLOCK_THREADS, lanes)
  return [
    ...sort({ outer: 1, length, inner: 1 }, { address: targets, bytes: 8, digits }, order, scratch),
    { clear: runs, bytes: bins * 8 },
    step('findRuns', blocks),
    step('addRuns', ceilDiv(cells, perBlock), [lanes, perBlock]),
  ]
}

export function bulkCommands(work: Bulk, target: Target): Commands {
  const { kind, space, type } = work
  const scratch = new Scratch()
  const keys = { address: addressOf(0), bytes: storedBytes[type], digits: storedBytes[type] }
  const commands =
    kind === 'scan'
      ? scan(space, type, addressOf(0), addressOf(1), scratch)
      : kind === 'sort'
        ? sort(space, keys, addressOf(1), scratch)
        : scatter(work, target, scratch)
  return { commands, scratchBytes: scratch.bytes }
}

/** The user's kernel becomes a device function behind ours, so that C++ checks and converts its arguments. */
export function rawCommands({
  name,
  source: definition,
  grid,
  block,
  sharedBytes,
  resultBytes,
  parameters,
}: Raw): Commands {
  const declared = parameters.map(
    (type, i) => `${type === 'number' ? 'double' : `${i ? 'const ' : ''}wb::${type}*`} p${i}`,
  )
  const source = [
    '#include "scalar.h"',
    '#pragma push_macro("__global__")',
    '#undef __global__',
    '#undef __launch_bounds__',
    '#define __global__ __device__',
    '#define __launch_bounds__(...)',
    definition,
    '#line 1 "the call"',
    '#pragma pop_macro("__global__")',
    `extern "C" __global__ void warpbookEntry(${declared.join(', ')}) { ${name}(${parameters.map((_, i) => `p${i}`).join(', ')}); }`,
  ].join('\n')
  const words = parameters.map((type, slot): Word => (type === 'number' ? { slot, type: 'f64' } : addressOf(slot)))
  const call = { source, entry: 'warpbookEntry', grid, block, sharedBytes, words }
  return { commands: [{ clear: addressOf(0), bytes: resultBytes }, call], scratchBytes: 0 }
}
