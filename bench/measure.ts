// Picks the workloads, makes their data and times Warpbook on them. A script and a cell both run this.
import type { Tensor } from 'warpbook'
import * as wb from 'warpbook'
import { families } from './families.js'
import type { Measured } from './table.js'
import { type Contender, timeInTurn } from './timing.js'
import { type Data, large, shaped, small, type Workload } from './workloads.js'

const SUITES: Record<string, readonly Workload[]> = { large, small, families }
const SAMPLES = 257
const BATCHES = 7
const CPU_SHRINK = 8

export interface Choice {
  /** Names, with commas between. */
  readonly suites: string
  /** A pattern for the workloads' names. */
  readonly only: string
}

export interface Job extends Workload {
  readonly family: string
  readonly batches: number
}

const shrink = (): number => (wb.deviceInfo().device === 'cpu' ? CPU_SHRINK : 1)

function jobOf(suite: string, workload: Workload): Job {
  const [rows, ...rest] = workload.shape
  const isLarge = workload.shape.reduce((size, dim) => size * dim, 1) >= 2 ** 22
  const shape = [isLarge ? Math.ceil(rows / shrink()) : rows, ...rest]
  // The host limits the small suite. Its times are noisier, and settle only once V8 has optimised the loop.
  return { family: suite, ...workload, shape, batches: suite === 'small' ? 3 * BATCHES : BATCHES }
}

export function jobsOf({ suites, only }: Choice): Job[] {
  const jobs = suites
    .split(',')
    .flatMap((suite) => (SUITES[suite] ?? []).map((workload) => jobOf(suite, workload)))
    .filter(({ name }) => new RegExp(only).test(name))
  if (jobs.length === 0) throw new Error(`No workload matches; the suites are ${Object.keys(SUITES).join(', ')}`)
  return jobs
}

export function makeData(): Data {
  wb.seed(1)
  const size = 2 ** 27 / shrink()
  const data = { normal: wb.randn([size]), unit: wb.rand([size]), whole: wb.randint(0, 2 ** 20, [size / 8]) }
  wb.eval(...Object.values(data))
  return data
}

/** Evenly spaced elements, as bench/peers.py takes them. */
function sampleOf(result: Tensor): number[] {
  const step = Math.ceil(result.size / SAMPLES)
  return result.flatten().slice([0, null, step]).cast('float64').toArray()
}

function contenderOf(run: () => Tensor[]): Contender {
  return {
    samples: run().map(sampleOf),
    millisecondsFor(calls) {
      const start = performance.now()
      for (let call = 0; call < calls; call++) {
        wb.eval(...run())
        wb.eval()
      }
      wb.synchronize()
      return performance.now() - start
    },
  }
}

/** Warpbook's figures, and then each peer's. */
export function measure(job: Job, data: Data, peers: readonly Contender[] = []): Promise<Measured[]> {
  const run = job.prepare(shaped(data.normal, job.shape, job.dtype), data)
  return timeInTurn([contenderOf(run), ...peers], job.batches)
}

/** Bytes read and written each second by the fastest plain copy. */
export async function copyBandwidth({ normal }: Data, peers: readonly Contender[]): Promise<number> {
  const copies = await timeInTurn([contenderOf(() => [normal.neg()]), ...peers], BATCHES)
  return (2e6 * 4 * normal.size) / Math.min(...copies.map(({ microseconds }) => microseconds))
}
