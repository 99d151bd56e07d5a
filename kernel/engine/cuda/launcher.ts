// Loads the kernels of lists of commands, and makes each list a routine.
import { LRUCache } from 'lru-cache'
import { product } from '../arithmetic.js'
import { blockBytes } from '../memory.js'
import { addon } from '../native.js'
import type { Routine } from '../work.js'
import type { Command, Commands, Launch } from './commands.js'
import { Compilation } from './compilation.js'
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
  private readonly modules = new LRUCache<string, Module | Compilation>({ max: MAX_IDLE_MODULES })

  constructor(
    private readonly capability: number,
    private readonly fixed: FixedAddresses,
    private readonly stream: Stream,
  ) {}

  /** Whether all their kernels are compiled. Those that are not are then on their way. */
  request({ commands }: Commands): boolean {
    const codes = commands.filter(isLaunch).map(({ source }) => this.codeOf(source))
    return codes.filter((code) => code instanceof Compilation && !code.request()).length === 0
  }

  /** Waits for whatever they need compiled. */
  routineOf({ commands, scratchBytes }: Commands): LaunchingRoutine {
    const loaded = commands.map((command) =>
      isLaunch(command) ? { ...command, module: this.moduleOf(command) } : command,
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
  }

  /** The same for a source that the program can do without. */
  requestDispensable(source: string): boolean {
    const code = this.codeOf(source)
    return !(code instanceof Compilation) || code.request({ isDispensable: true })
  }

  private codeOf(source: string): Module | Compilation {
    const code = this.modules.get(source) ?? new Compilation(source, this.capability)
    this.modules.set(source, code)
    return code
  }

  private moduleOf({ source, entry }: Launch): Module {
    const code = this.codeOf(source)
    if (!(code instanceof Compilation)) return code
    const module = addon().cudaLoadKernel(code.machineCode(), entry)
    this.modules.set(source, module)
    return module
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
