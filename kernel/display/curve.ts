import { type Series, toFigure } from './view/payload.js'

const MAX_BUCKETS = 560
const SAVED_DIGITS = 7
/** A series that varies little is saved to this many digits of its own range, or it would be drawn flat. */
const RANGE_DIGITS = 4

interface Sample {
  order: number
  x: number
  y: number
}

/** What is kept of a run of consecutive points. */
interface Bucket {
  low?: Sample
  high?: Sample
  nonFinite?: Sample
}

function absorb(bucket: Bucket, sample: Sample): void {
  if (!Number.isFinite(sample.y)) {
    bucket.nonFinite ??= sample
    return
  }
  if (!bucket.low || sample.y < bucket.low.y) bucket.low = sample
  if (!bucket.high || sample.y >= bucket.high.y) bucket.high = sample
}

function samplesOf({ low, high, nonFinite }: Bucket): Sample[] {
  return [low, high, nonFinite].filter((sample) => sample !== undefined)
}

function digitsFor(samples: Sample[]): number {
  const values = samples.map(({ y }) => y).filter(Number.isFinite)
  const [low, high] = [Math.min(...values), Math.max(...values)]
  if (!(low < high)) return SAVED_DIGITS
  const shared = Math.ceil(Math.log10(Math.max(-low, high) / (high - low)))
  return Math.min(17, Math.max(SAVED_DIGITS, shared + RANGE_DIGITS))
}

/** A series of any length in bounded memory. It keeps its ends and the extremes of each stretch, so spikes survive. */
export class Curve {
  nonFiniteCount = 0
  firstNonFiniteX: number | undefined
  hasNonPositive = false
  private buckets: Bucket[] = []
  private bucketSize = 1
  private first: Sample | undefined
  private last: Sample | undefined

  add(x: number, y: number): void {
    const order = this.last ? this.last.order + 1 : 0
    this.last = { order, x, y }
    this.first ??= this.last
    if (!Number.isFinite(y)) {
      this.nonFiniteCount++
      this.firstNonFiniteX ??= x
    } else if (y <= 0) {
      this.hasNonPositive = true
    }
    if (order === this.bucketSize * MAX_BUCKETS) this.mergePairs()
    if (order % this.bucketSize === 0) this.buckets.push({})
    absorb(this.buckets[this.buckets.length - 1], this.last)
  }

  toSeries(name: string): Series {
    const ends = this.first && this.last ? [this.first, this.last] : []
    const samples = [...new Set([...ends, ...this.buckets.flatMap(samplesOf)])].sort((a, b) => a.order - b.order)
    const digits = digitsFor(samples)
    return {
      name,
      x: samples.map(({ x }) => x),
      y: samples.map(({ y }) => toFigure(Number(y.toPrecision(digits)))),
    }
  }

  private mergePairs(): void {
    this.bucketSize *= 2
    this.buckets = this.buckets.filter((bucket, index, all) => {
      if (index % 2 === 1) for (const sample of samplesOf(bucket)) absorb(all[index - 1], sample)
      return index % 2 === 0
    })
  }
}
