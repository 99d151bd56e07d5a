// Loads the kernels of lists of commands, and makes each list a routine.
import { LRUCache } from 'lru-cache'
import { product } from '../arithmetic.js'
import { blockBytes } from '../memory.js'
import { addon } from '../native.js'
import type { Routine } from '../work.js'
import type { Command, Commands, Launch } from './commands.js'
import { compileCached } from './compiler.js'
import { type FixedAddresses, type Loaded, type Module, PackedLaunch } from './packed.js'
import type { Stream } from './stream.js'

const MAX_IDLE_MODULES = 512

export interface LaunchingRoutine extends Routine {
  /** Present if they are all that it does. */
  readonly launches?: readonly Loaded[]
}

type Clear = Exclude<Command, Launch>

const isLaunch = <T extends Launch>(command: T | Clear): command is T => 'source' in command

export class Launcher {
  /** A module lives while this cache or some plan refers to it. */
  private readonly modules = new LRUCache<string, Module>({ max: MAX_IDLE_MODULES })

  constructor(
    private readonly capability: number,
    private readonly fixed: FixedAddresses,
    private readonly stream: Stream,
  ) {}

  /** Whatever they need compiled is compiled at once. */
  routinesOf(lists: readonly Commands[]): LaunchingRoutine[] {
    const modules = this.modulesOf(lists.flatMap(({ commands }) => commands.filter(isLaunch)))
    return lists.map(({ commands, scratchBytes }) => {
      const loaded = commands.map((command) =>
        isLaunch(command) ? { ...command, module: modules.get(command.source) as Module } : command,
      )
      const runners = loaded.map((command) =>
        isLaunch(command) ? this.launchRunner(command) : this.clearRunner(command),
      )
      const runAll: Routine['run'] = (args) => {
        for (const run of runners) run(args)
      }
      return {
        scratchBytes: scratchBytes && blockBytes(scratchBytes),
        run: runners.length === 1 ? runners[0] : runAll,
        launches: loaded.every(isLaunch) ? loaded : undefined,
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

  private clearRunner({ clear: { from, offset }, bytes }: Clear): Routine['run'] {
    const slot = from === 'scratch' ? -1 : (from as number)
    return (args) => this.stream.forWriting().cudaClear((args.at(slot) as number) + offset, bytes)
  }

  private launchRunner(launch: Loaded): Routine['run'] {
    addon().cudaPrepareLaunch(launch.module.kernel, product(launch.block), launch.sharedBytes ?? 0)
    const packed = new PackedLaunch(launch, this.fixed)
    return (args) => this.stream.launch(packed, args)
  }
}
