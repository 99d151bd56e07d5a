// The launches that make cuda/interpreter.h do a kernel's work, and how long they take.
import { ceilDiv } from '../../arithmetic.js'
import { type Kernel, sizeOf } from '../../work.js'
import { addressOf, type Commands, indexTypeFor, type Launch } from '../commands.js'
import type { Target } from '../driver.js'
import { STATE_BYTES } from '../fused.js'
import { BLOCK_THREADS, geometryOf, PACK } from '../geometry.js'
import { reducersOf } from '../skeleton.js'
import { postedStore } from '../source.js'
import { Assembler, REGISTERS } from './assembler.js'
import { instructionSet } from './codes.js'

const WORDS = 496
const WARP = 32
/** What one instruction takes a thread, while a multiprocessor has no more than so many threads to run. */
const INSTRUCTION_SECONDS = 3e-7
const THREADS_AT_ONCE = 1024
/** Finding an element and adding it cost about as much as so many instructions. */
const ELEMENT_COST = 3

export interface Interpreted extends Commands {
  readonly seconds: number
}

export const interpreterCode = (): Pick<Launch, 'source' | 'entry'> => ({
  source: instructionSet().source,
  entry: 'interpreter',
})

/** The fields of a Job that fix the order of a reduction. */
function orderOf({ space, reductions }: Kernel, target: Target) {
  if (reductions === 0) return { lanes: 1, run: 1, group: 1, parts: 1, segment: 1, cluster: 1 }
  const { block, parts, segment, cluster } = geometryOf(space, target)
  const [across, down] = block
  if (space.inner > 1) return { lanes: down, run: 1, group: down, parts, segment, cluster }
  return { lanes: across, run: PACK, group: Math.min(across, WARP), parts, segment, cluster }
}

/** Null for a kernel with a user's own CUDA in it, and for one that is too large. */
export function interpretedCommands(kernel: Kernel, target: Target): Interpreted | null {
  const { space, values, total } = kernel
  if (total || indexTypeFor(sizeOf(space)) !== 'i32' || values.some(({ source }) => source)) return null
  const { lanes, run, group, parts, segment, cluster } = orderOf(kernel, target)
  const rows = space.outer * space.inner
  const { words, passes, registers } = new Assembler(kernel, rows * parts)
  const all = [...words, ...passes.flatMap((pass) => pass.words)]
  if (registers > REGISTERS || all.length > WORDS) return null

  const isCut = parts > cluster
  const threads = Math.max(BLOCK_THREADS, lanes)
  const launch = (blocksDown: number, isSecond: boolean, passCount: number, posts?: number): Launch => ({
    ...interpreterCode(),
    grid: [ceilDiv(rows * lanes, threads), blocksDown],
    block: [threads],
    words: [
      ...[rows, space.length, space.inner, lanes, run, group, parts, segment, cluster, Number(isSecond)],
      ...[words.length, passCount, isCut ? addressOf('scratch') : 0, addressOf('fault')],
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
  const scratchBytes = isCut ? reducersOf(kernel).length * rows * parts * STATE_BYTES : 0
  return { commands, scratchBytes, seconds: turns * instructionsEach * INSTRUCTION_SECONDS }
}
