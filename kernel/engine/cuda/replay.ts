// Replays a repeated plan's launches as CUDA graphs. Each routine only fills its launches in, and the last of a stretch
// sends them all. A graph is a straight line with the addresses and numbers of this pass, so it does exactly what the
// launches would have done one by one; and they do go one by one if anything else needs the GPU in between.
import { addon } from '../native.js'
import type { Routine } from '../work.js'
import type { LaunchingRoutine } from './launcher.js'
import { type FixedAddresses, type Loaded, PackedLaunch, packedBytes } from './packed.js'
import type { Holder, Stream } from './stream.js'

/** Fewer are sent sooner one by one. More would keep the GPU waiting for the first. */
const MIN_LAUNCHES = 3
const MAX_LAUNCHES = 64

class Graph implements Holder {
  private readonly handle = addon().cudaCreateGraph()
  private readonly bytes: Uint8Array
  private readonly launches: PackedLaunch[]
  /** How many launches of this pass are filled in and not yet sent. */
  private held = 0

  constructor(
    launches: readonly Loaded[],
    fixed: FixedAddresses,
    private readonly stream: Stream,
  ) {
    this.bytes = new Uint8Array(launches.reduce((sum, launch) => sum + packedBytes(launch), 0))
    let end = 0
    this.launches = launches.map((launch, i) => {
      const start = end
      end += packedBytes(launch)
      const bytes = this.bytes.subarray(start, end)
      // Only the latest launch's post can be read, and each one costs a trip to host memory.
      return i === launches.length - 1
        ? new PackedLaunch(launch, fixed, bytes)
        : new PackedLaunch({ ...launch, posts: undefined }, { ...fixed, mailbox: 0 }, bytes)
    })
  }

  run(from: number, to: number, args: Float64Array): void {
    const { stream, launches } = this
    if (from === 0) {
      stream.inTurn()
      stream.holder = this
    }
    if (stream.holder !== this) {
      for (let i = from; i < to; i++) stream.launch(launches[i], args)
      return
    }
    for (let i = from; i < to; i++) launches[i].fill(args, stream.mailbox)
    this.held = to
    if (to < launches.length) return
    stream.holder = null
    addon().cudaReplay(this.handle, this.bytes)
  }

  release(): void {
    for (let i = 0; i < this.held; i++) addon().cudaLaunch(this.launches[i].bytes)
  }
}

/** Runs of routines that only launch kernels. Any other routine stands alone. */
function stretchesOf(routines: readonly LaunchingRoutine[]): LaunchingRoutine[][] {
  const stretches: LaunchingRoutine[][] = []
  let room = 0
  for (const routine of routines) {
    const count = routine.launches?.length || Number.POSITIVE_INFINITY
    if (count > room) {
      stretches.push([])
      room = MAX_LAUNCHES
    }
    stretches[stretches.length - 1].push(routine)
    room -= count
  }
  return stretches
}

export function replaying(routines: readonly LaunchingRoutine[], fixed: FixedAddresses, stream: Stream): Routine[] {
  return stretchesOf(routines).flatMap((stretch) => {
    const all = stretch.flatMap(({ launches = [] }) => launches)
    if (all.length < MIN_LAUNCHES) return stretch
    const graph = new Graph(all, fixed, stream)
    let end = 0
    return stretch.map(({ scratchBytes, launches = [] }): Routine => {
      const [from, to] = [end, end + launches.length]
      end = to
      return { scratchBytes, run: (args) => graph.run(from, to, args) }
    })
  })
}
