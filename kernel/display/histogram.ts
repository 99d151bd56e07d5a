import { bincount, eval as evaluate, type Tensor, where } from '../tensor/index.js'
import { chartBundle } from './chart.js'
import { checkOptions, RANGE, SCALE, type TensorLike, TITLES, toTensor, wholeNumber } from './input.js'
import { show } from './output.js'
import { finitePartGiven, measurable, readGroups } from './statistics.js'
import { summaryBundle } from './summary.js'
import { counted, describeNonFinite, formatCount, isFloatType } from './view/format.js'

const DEFAULT_BINS = 50
const MAX_BINS = 500
const MAX_INTEGER_BINS = 256
/** Counting takes several times an element's size in scratch memory, so it goes this many elements at a time. */
const CHUNK = 2 ** 22

export interface HistogramOptions {
  title?: string
  xLabel?: string
  yLabel?: string
  /** How many bins of equal width. By default 50, or one for each integer if the values are integers close together. */
  bins?: number
  /** The outer edges of the bins. By default, the least and greatest finite values. */
  range?: [low: number, high: number]
  /** `'log'` makes rare values visible beside common ones. */
  yScale?: 'linear' | 'log'
}

interface Binning {
  low: number
  high: number
  bins: number
}

/**
 * Shows how a tensor's values are distributed. Every element is counted, on the tensor's device. A bin includes its
 * lower edge, and the last includes both; NaN and infinities are counted apart.
 *
 * @example histogram(activations, { yScale: 'log' })
 */
export function histogram(values: TensorLike, options: HistogramOptions = {}): void {
  checkOptions('histogram', options, { ...TITLES, bins: wholeNumber(1, MAX_BINS), range: RANGE, yScale: SCALE })
  const original = toTensor('histogram', values)
  if (original.size === 0) {
    show(summaryBundle(original))
    return
  }
  evaluate(original)
  const x = measurable(original)
  const [{ min, max }] = readGroups([{ min: x.min(), max: x.max() }])
  const { nonFinite, count, extent = [0, 1] } = finitePartGiven(x, min[0], max[0])
  const binning = chooseBins(extent, !isFloatType(original.dtype), options)
  const counts = countInBins(x, binning)
  const { low, high, bins } = binning
  // Halves, because the width of the range can overflow.
  const halfBin = (high / 2 - low / 2) / bins
  const edges = Array.from({ length: bins + 1 }, (_, edge) => (edge < bins ? 2 * (low / 2 + edge * halfBin) : high))

  const outside = count - counts.reduce((total, inBin) => total + inBin, 0)
  const leftOut = describeNonFinite(nonFinite).map(({ text }) => text)
  if (outside > 0) leftOut.push(`${formatCount(outside)} outside the range`)
  const { title, xLabel, yLabel, yScale = 'linear' } = options
  const series = [{ name: counted(x.size, 'value'), x: edges, y: counts }]
  const notes = leftOut.length > 0 ? [`Not in any bin: ${leftOut.join(', ')}.`] : []
  show(chartBundle({ kind: 'chart', style: 'bars', title, xLabel, yLabel, yScale, series, notes }))
}

function chooseBins([min, max]: [number, number], isInteger: boolean, { bins, range }: HistogramOptions): Binning {
  if (range) return { low: range[0], high: range[1], bins: bins ?? DEFAULT_BINS }
  const margin = Math.max(0.5, Math.abs(min) * 1e-12)
  if (isInteger && !bins && max - min < MAX_INTEGER_BINS)
    return { low: min - margin, high: max + margin, bins: max - min + 1 }
  if (min === max) return { low: min - margin, high: max + margin, bins: bins ?? 1 }
  return { low: min, high: max, bins: bins ?? DEFAULT_BINS }
}

/** The bin of each element, or one past the last bin for those in none. */
function binsOf(x: Tensor, { low, high, bins }: Binning): Tensor {
  // Multiplying before dividing keeps a whole number on an edge in its own bin; the power of two prevents overflow.
  const shrink = Math.max(-low, high) > 1e300 ? 2 ** -12 : 1
  const offset = (shrink === 1 ? x : x.mul(shrink)).sub(low * shrink)
  const place = offset.mul(bins).div(high * shrink - low * shrink)
  return where(x.ge(low).and(x.le(high)), place.minimum(bins - 1), bins).cast('int32')
}

function countInBins(x: Tensor, binning: Binning): number[] {
  const flat = x.reshape([x.size])
  const totals = Array<number>(binning.bins).fill(0)
  for (let start = 0; start < x.size; start += CHUNK) {
    const bins = binsOf(flat.slice([start, Math.min(start + CHUNK, x.size)]).cast('float64'), binning)
    evaluate(bins)
    const counts = bincount(bins, { minLength: binning.bins + 1 }).data()
    for (const bin of totals.keys()) totals[bin] += Number(counts[bin])
  }
  return totals
}
