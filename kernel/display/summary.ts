// A tensor as a cell's result.
import { eval as evaluate, type Tensor, where } from '../tensor/index.js'
import type { Bundle } from './host.js'
import { toBundle } from './output.js'
import { ALL_FINITE, finitePartGiven, measurable, readGroups, sampleOf, sparklineOf } from './statistics.js'
import {
  digitsToTell,
  formatAligned,
  formatElement,
  formatNumber,
  formatPercent,
  isFloatType,
  VALUE_DIGITS,
} from './view/format.js'
import type { SummaryPayload } from './view/payload.js'
import { summaryMarkup, summaryText } from './view/summary.js'

const MAX_VALUES = 100
/** Up to this many values are taken in at a glance, and statistics would only be clutter. */
const MAX_WITHOUT_STATISTICS = 6
const SAMPLE_SIZE = 16384
const BINS = 24

type Statistics = Pick<SummaryPayload, 'facts' | 'nonFinite' | 'histogram'>

function valueTexts(x: Tensor): string[] {
  const values: (number | bigint)[] = [...x.data()]
  if (isFloatType(x.dtype)) return formatAligned(values.map(Number))
  return values.map((value) => String(x.dtype === 'bool' ? Boolean(value) : value))
}

/** The mean and standard deviation of the `count` finite elements. */
function finiteMoments(x: Tensor, count: number): { mean: number; std: number } {
  const finite = x.isFinite()
  const mean = where(finite, x.div(count), 0).sum()
  const [read] = readGroups([{ mean, spread: where(finite, x.sub(mean), 0).norm() }])
  return { mean: read.mean[0], std: read.spread[0] / Math.sqrt(count - 1) }
}

function statisticsOf(original: Tensor): Statistics {
  const x = measurable(original)
  const [read] = readGroups([
    {
      min: x.min(),
      max: x.max(),
      mean: x.mean(),
      std: x.std(),
      zeros: x.eq(0).sum(),
      sample: sampleOf(x, SAMPLE_SIZE),
    },
  ])
  const { nonFinite, count, extent } = finitePartGiven(x, read.min[0], read.max[0])
  const zeroShare = read.zeros[0] / x.size
  if (!extent) return { facts: [], nonFinite, histogram: '' }
  if (original.dtype === 'bool') return { facts: [['true', formatPercent(1 - zeroShare)]], nonFinite, histogram: '' }
  const [min, max] = extent
  if (min === max) {
    const value = formatElement(min, original.dtype, VALUE_DIGITS)
    return { facts: [[count === x.size ? 'all' : 'finite values', value]], nonFinite, histogram: '' }
  }

  const isTrusted = Number.isFinite(read.mean[0]) && Number.isFinite(read.std[0]) && read.std[0] > 0
  const { mean, std } = isTrusted ? { mean: read.mean[0], std: read.std[0] } : finiteMoments(x, count)
  const digits = digitsToTell(min, max)
  const facts: Statistics['facts'] = [
    ['min', formatElement(min, original.dtype, digits)],
    ['max', formatElement(max, original.dtype, digits)],
    // The mean of centred data is rounding noise, which differs between devices and tells the reader nothing.
    ['mean', mean !== 0 && Math.abs(mean) < 1e-6 * std ? '0' : formatNumber(mean, digits)],
    ['std', formatNumber(std)],
  ]
  if (zeroShare >= 0.01) facts.push(['zeros', formatPercent(zeroShare)])
  const bins = isFloatType(original.dtype) ? BINS : Math.min(BINS, max - min + 1)
  return { facts, nonFinite, histogram: x.size > BINS ? sparklineOf(read.sample, extent, bins) : '' }
}

export function summaryBundle(x: Tensor): Bundle {
  evaluate(x)
  const payload: SummaryPayload = {
    kind: 'summary',
    shape: [...x.shape],
    dtype: x.dtype,
    requiresGrad: x.requiresGrad,
    ...(x.size > MAX_WITHOUT_STATISTICS ? statisticsOf(x) : { facts: [], nonFinite: ALL_FINITE, histogram: '' }),
    ...(x.size > 0 && x.size <= MAX_VALUES && { values: valueTexts(x) }),
  }
  return toBundle(payload, { markup: summaryMarkup(payload), text: summaryText(payload) }, { device: x.device })
}
