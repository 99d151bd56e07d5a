// Times several libraries on one job. They take turns, since a shared machine's speed drifts within a second.
import { median } from './median.js'
import type { Measured } from './table.js'

const BATCH_MILLISECONDS = 20
/** Long enough for V8 to optimise a loop, and for an allocator to have touched its pages. */
const WARM_UP_MILLISECONDS = 240
/** A batch that had to compile must not pass for the whole warm-up. */
const MOST_COUNTED_MILLISECONDS = WARM_UP_MILLISECONDS / 3

/** A library that is ready to run a job. */
export interface Contender {
  readonly samples: Measured['samples']
  /** By the wall clock, with a wait for the device at the end. */
  millisecondsFor(calls: number): number | Promise<number>
}

/** Warms the contender up, and gives the number of calls that fill a batch. */
async function warmUp({ millisecondsFor }: Contender): Promise<number> {
  let calls = 1
  for (let settled = 0; settled < WARM_UP_MILLISECONDS; ) {
    const milliseconds = await millisecondsFor(calls)
    if (milliseconds >= BATCH_MILLISECONDS) settled += Math.min(milliseconds, MOST_COUNTED_MILLISECONDS)
    else [calls, settled] = [2 * calls, 0]
  }
  return calls
}

export async function timeInTurn(contenders: readonly Contender[], batches: number): Promise<Measured[]> {
  const calls: number[] = []
  for (const contender of contenders) calls.push(await warmUp(contender))
  const times = contenders.map((): number[] => [])
  for (let batch = 0; batch < batches; batch++)
    for (const [i, { millisecondsFor }] of contenders.entries()) {
      // The last one's threads are still spinning, and its data is in the cache.
      await millisecondsFor(Math.ceil(calls[i] / 2))
      times[i].push((1000 * (await millisecondsFor(calls[i]))) / calls[i])
    }
  return contenders.map(({ samples }, i) => ({ microseconds: median(times[i]), samples }))
}
