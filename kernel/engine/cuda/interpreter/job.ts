// The launches that make cuda/interpreter.h do a kernel's work, and how long they take.
import { ceilDiv, roundUp } from '../../arithmetic.js'
import { storedBytes } from '../../dtype.js'
import { dense } from '../../layout.js'
import { HANDED_OVER, type Kernel, type Store, sizeOf } from '../../work.js'
import { addressOf, type Commands, indexTypeFor, type Launch } from '../commands.js'
import type { Target } from '../driver.js'
import { STATE_BYTES } from '../fused.js'
import { BLOCK_THREADS, geometryOf, PACK } from '../geometry.js'
import { reducersOf, WARP } from '../skeleton.js'
import { postedStore } from '../source.js'
import { Assembler, REGISTERS } from './assembler.js'
import { instructionSet } from './codes.js'

const WORDS = 496
/** About what an instruction takes a thread on an H100, while a multiprocessor has no more than so many threads. */
const INSTRUCTION_SECONDS = 5e-7
const THREADS_AT_ONCE = 1024
/** Finding an element and adding it cost about as much as so many instructions. */
const ELEMENT_COST = 3

export interface Interpreted extends Commands {
  readonly seconds: number
}

/** The fields of a Job that fix the order of a reduction. */
type Order = Record<'lanes' | 'run' | 'group' | 'parts' | 'segment' | 'cluster', number>

function orderOf({ space, reductions }: Kernel, target: Target): Order {
  if (reductions === 0) return { lanes: 1, run: 1, group: 1, parts: 1, segment: 1, cluster: 1 }
  const { block, parts, segment, cluster } = geometryOf(space, target)
  const [across, down] = block
  if (space.inner > 1) return { lanes: down, run: 1, group: down, parts, segment, cluster }
  return { lanes: across, run: PACK, group: Math.min(across, WARP), parts, segment, cluster }
}

/** Its states go in the scratch from byte `statesAt` on. */
function jobsOf(kernel: Kernel, target: Target, statesAt: number): Interpreted | null {
  const { space, values } = kernel
  if (indexTypeFor(sizeOf(space)) !== 'i32' || values.some(({ source }) => source)) return null
  const { lanes, run, group, parts, segment, cluster } = orderOf(kernel, target)
  const rows = space.outer * space.inner
  const { words, passes, registers } = new Assembler(kernel, rows * parts)
  const all = [...words, ...passes.flatMap((pass) => pass.words)]
  if (registers > REGISTERS || all.length > WORDS) return null

  const isCut = parts > cluster
  const threads = Math.max(BLOCK_THREADS, lanes)
  const launch = (blocksDown: number, isSecond: boolean, passCount: number, posts?: number): Launch => ({
    source: instructionSet().source,
    entry: 'interpreter',
    grid: [ceilDiv(rows * lanes, threads), blocksDown],
    block: [threads],
    words: [
      ...[rows, space.length, space.inner, lanes, run, group, parts, segment, cluster, Number(isSecond)],
      ...[words.length, passCount, isCut ? addressOf('scratch', statesAt) : 0, addressOf('fault')],
      ...(posts === undefined ? [0, 0] : [addressOf('mailbox'), 'signal' as const]),
      ...all,
      ...new Array<number>(WORDS - all.length).fill(0),
    ],
    posts,
  })
  const last = launch(1, isCut, passes.length, rows === 1 ? postedStore(kernel)?.slot : undefined)
  const commands = isCut
    ? [launch(parts, false, passes.findLastIndex(({ kind }) => kind === 'reduce') + 1), last]
    : [last]

  const elementsEach = cluster * ceilDiv(segment, lanes)
  const instructionsEach = passes.reduce(
    (sum, { kind, instructions }) =>
      sum + (kind === 'sweep' || kind === 'reduce' ? elementsEach * (instructions + ELEMENT_COST) : instructions),
    0,
  )
  const turns = Math.max(1, (rows * lanes * parts) / cluster / (target.multiprocessors * THREADS_AT_ONCE))
  const scratchBytes = statesAt + (isCut ? reducersOf(kernel).length * rows * parts * STATE_BYTES : 0)
  return { commands, scratchBytes, seconds: turns * instructionsEach * INSTRUCTION_SECONDS }
}

/** Null for a kernel with a user's own CUDA in it, and for one that is too large. */
export function interpretedCommands(kernel: Kernel, target: Target): Interpreted | null {
  const { space, stores, total } = kernel
  if (!total) return jobsOf(kernel, target, 0)
  // The rows' results reach their total through the start of the scratch.
  const { result: value } = total
  const layout = dense(space.outer)
  const handOver: Store = { value, level: 'row', slot: HANDED_OVER, stored: value.type, layout, isKept: false }
  const rows = jobsOf({ ...kernel, stores: [...stores, handOver] }, target, 0)
  const whole = jobsOf(total.kernel, target, roundUp(space.outer * storedBytes[value.type], STATE_BYTES))
  if (!rows || !whole) return null
  return { ...whole, commands: [...rows.commands, ...whole.commands], seconds: rows.seconds + whole.seconds }
}
