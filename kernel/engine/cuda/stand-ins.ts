// While a new kernel compiles, the interpreter stands in for it, as long as that gives results sooner than waiting.
import type { Routine, Work } from '../work.js'
import type { Commands } from './commands.js'
import type { Target } from './driver.js'
import { instructionSet } from './interpreter/codes.js'
import { type Interpreted, interpretedCommands } from './interpreter/job.js'
import type { Launcher } from './launcher.js'

/** The most interpreted work that may be queued. A compile takes about three times as long. */
const MAX_QUEUED_SECONDS = 0.05

type Mode = 'compiled' | 'interpreted' | ''

function configuredMode(): Mode {
  const mode = process.env.WARPBOOK_GPU_KERNELS ?? ''
  if (mode === 'compiled' || mode === 'interpreted' || mode === '') return mode
  throw new RangeError(`WARPBOOK_GPU_KERNELS is 'compiled' or 'interpreted', not '${mode}'`)
}

export class StandIns {
  private readonly mode = configuredMode()
  /** When the interpreted work so far should be done, in seconds. */
  private busyUntil = 0

  constructor(
    private readonly launcher: Launcher,
    private readonly target: Target,
  ) {}

  /** Starts the compiles that the work needs. What it gives makes the routine, and may wait for them. */
  choose(work: Work, commands: Commands): () => Routine {
    const { launcher, mode } = this
    const interpret = (): Interpreted | null => (work.kind === 'kernel' ? interpretedCommands(work, this.target) : null)
    const forced = mode === 'interpreted' && interpret()
    if (forced) return () => launcher.routineOf(forced)
    const isCompiled = launcher.request(commands)
    return () => {
      const interpreted =
        !isCompiled && mode === '' && launcher.requestDispensable(instructionSet().source) && interpret()
      return interpreted ? this.standIn(interpreted, commands) : launcher.routineOf(commands)
    }
  }

  private standIn(interpreted: Interpreted, commands: Commands): Routine {
    const { launcher } = this
    const scratchBytes = Math.max(interpreted.scratchBytes, commands.scratchBytes)
    const slow = launcher.routineOf({ ...interpreted, scratchBytes })
    let fast: Routine | null = null
    const compiled = (): Routine => (fast ??= launcher.routineOf(commands))
    return {
      scratchBytes: slow.scratchBytes,
      run: (args) => (!fast && this.admits(interpreted.seconds) ? slow : compiled()).run(args),
      successor: (waits) => (waits || launcher.request(commands) ? compiled() : null),
    }
  }

  private admits(seconds: number): boolean {
    const now = performance.now() / 1000
    const done = Math.max(now, this.busyUntil) + seconds
    if (done > now + MAX_QUEUED_SECONDS) return false
    this.busyUntil = done
    return true
  }
}
