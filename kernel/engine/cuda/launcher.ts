// Loads a routine's kernels and packs each launch once, leaving only its addresses and numbers to fill in.
import { LRUCache } from 'lru-cache'
import { product } from '../arithmetic.js'
import type { ComputeType } from '../dtype.js'
import { type Addon, addon } from '../native.js'
import type { Routine } from '../work.js'
import type { Address, Command, FixedBuffer, Launch } from './commands.js'
import { compileCached } from './compiler.js'
import type { Mailbox } from './mailbox.js'

const MAX_IDLE_MODULES = 512
/** The size of Launch in native/driver.cc. */
const HEADER_BYTES = 40
const TWO_TO_32 = 2 ** 32

type Module = ReturnType<Addon['cudaLoadKernel']>

interface Patch {
  readonly at: number
  /** Counted from the end if negative. */
  readonly slot: number
  readonly offset: number
  readonly type: ComputeType
}

export function writeInteger(halves: Int32Array, at: number, value: number): void {
  halves[at] = value
  halves[at + 1] = Math.floor(value / TWO_TO_32)
}

function clearRunner({ clear: { from, offset }, bytes }: Exclude<Command, Launch>): Routine['run'] {
  const slot = from === 'scratch' ? -1 : (from as number)
  return (args) => addon().cudaClear((args.at(slot) as number) + offset, bytes)
}

export class Launcher {
  /** A module lives while this cache or some plan refers to it. */
  private readonly modules = new LRUCache<string, Module>({ max: MAX_IDLE_MODULES })

  constructor(
    private readonly capability: number,
    private readonly fixed: Readonly<Record<FixedBuffer, number>>,
    private readonly mailbox: Mailbox,
  ) {}

  /** One function for each list of commands. Whatever they need compiled is compiled at once. */
  runnersOf(routines: ReadonlyArray<readonly Command[]>): Array<Routine['run']> {
    const modules = this.modulesOf(routines.flat().filter((command) => 'source' in command))
    return routines.map((commands) => {
      const runners = commands.map((command) =>
        'source' in command ? this.launchRunner(command, modules.get(command.source) as Module) : clearRunner(command),
      )
      if (runners.length === 1) return runners[0]
      return (args) => {
        for (const run of runners) run(args)
      }
    })
  }

  private modulesOf(launches: readonly Launch[]): Map<string, Module | undefined> {
    const entries = new Map(launches.map(({ source, entry }) => [source, entry]))
    const modules = new Map([...entries.keys()].map((source) => [source, this.modules.get(source)]))
    const missing = [...entries.keys()].filter((source) => !modules.get(source))
    for (const [i, cubin] of compileCached(missing, this.capability).entries()) {
      const module = addon().cudaLoadKernel(cubin, entries.get(missing[i]) as string)
      for (const cache of [this.modules, modules]) cache.set(missing[i], module)
    }
    return modules
  }

  private patchOf({ from, offset }: Address, at: number, halves: Int32Array): Patch[] {
    if (from === 'scratch' || typeof from === 'number')
      return [{ at, slot: from === 'scratch' ? -1 : from, offset, type: 'i64' }]
    writeInteger(halves, at, this.fixed[from] + offset)
    return []
  }

  private launchRunner(launch: Launch, module: Module): Routine['run'] {
    const { cudaLaunch, cudaPrepareLaunch } = addon()
    const { grid, block, words, posts, sharedBytes = 0 } = launch
    cudaPrepareLaunch(module.kernel, product(block), sharedBytes)
    const buffer = new ArrayBuffer(HEADER_BYTES + 8 * words.length)
    const [halves, singles, doubles] = [new Int32Array(buffer), new Float32Array(buffer), new Float64Array(buffer)]
    const packed = Object.assign(new Uint8Array(buffer), { module })
    writeInteger(halves, 0, module.kernel)
    halves.set([...[...grid, 1, 1].slice(0, 3), ...[...block, 1, 1].slice(0, 3), sharedBytes], 2)
    const patches = words.flatMap((word, i): Patch[] => {
      const at = HEADER_BYTES / 4 + 2 * i
      if (word === 'signal') return []
      if (typeof word !== 'number')
        return 'from' in word ? this.patchOf(word, at, halves) : [{ at, slot: word.slot, offset: 0, type: word.type }]
      writeInteger(halves, at, word)
      return []
    })
    const signalAt = words.includes('signal') ? HEADER_BYTES / 4 + 2 * words.indexOf('signal') : 0
    return (args) => {
      const signal = this.mailbox.expect(posts === undefined ? 0 : args[posts])
      if (signalAt) halves[signalAt] = signal
      for (const { at, slot, offset, type } of patches) {
        const value = args[slot < 0 ? args.length + slot : slot]
        if (type === 'f32') singles[at] = value
        else if (type === 'f64') doubles[at / 2] = value
        else writeInteger(halves, at, value + offset)
      }
      cudaLaunch(packed)
    }
  }
}
