// Chooses a heatmap's colour range, and which extreme of each block its cell shows.
import type { Extremes } from './pooling.js'
import { type Floats, sampleStride } from './statistics.js'
import { isDiverging, placer, positionScale } from './view/colors.js'
import type { ColorScale } from './view/payload.js'

const SAMPLE_SIZE = 4096
const TAIL_SHARE = 0.01
/** A value is an outlier when it lies this many times the width of the bulk beyond the bulk. */
const FENCE = 2
/** With fewer values than this there is no bulk for one to stand out from. */
const MIN_FOR_OUTLIERS = 8

export interface Shading {
  scale: ColorScale
  /** The place on the colour bar of an unremarkable value. */
  usual: number
}

function sortedSample(values: Float64Array): Float64Array {
  const stride = sampleStride(values.length, SAMPLE_SIZE)
  const sample = new Float64Array(Math.ceil(values.length / stride))
  for (let index = 0; index < sample.length; index++) sample[index] = values[index * stride]
  return sample.sort()
}

/** The finite extremes that `convert` keeps finite, after it. */
function finiteValues({ lows, highs }: Extremes, convert?: (value: number) => number): Float64Array {
  const values = new Float64Array(lows.length * 2)
  let count = 0
  for (const side of lows === highs ? [lows] : [lows, highs]) {
    for (let index = 0; index < side.length; index++) {
      values[count] = convert ? convert(side[index]) : side[index]
      if (Number.isFinite(values[count])) count++
    }
  }
  return values.subarray(0, count)
}

export function extentWithin(values: ArrayLike<number>, from = -Infinity, to = Infinity): [number, number] {
  let low = Infinity
  let high = -Infinity
  for (let index = 0; index < values.length; index++) {
    const value = values[index]
    if (value < low && value >= from) low = value
    if (value > high && value <= to) high = value
  }
  return [low, high]
}

function bulkOf(sample: Float64Array): [number, number] {
  const tail = sample.length < MIN_FOR_OUTLIERS ? 0 : Math.ceil(sample.length * TAIL_SHARE)
  return [sample[tail], sample[sample.length - 1 - tail]]
}

/** The bounds beyond which a value is an outlier. */
function fencesOf(values: Float64Array): [number, number] {
  const sample = sortedSample(values)
  const background = sample[sample.length >> 1]
  // When most values are one, as in a sparse matrix, it is the others that have a bulk and outliers.
  const isSparse = sample.lastIndexOf(background) - sample.indexOf(background) >= sample.length / 2
  const rest = isSparse ? sortedSample(values.filter((value) => value !== background)) : sample
  const [low, high] = rest.length > 0 ? extentWithin([background, ...bulkOf(rest)]) : [background, background]
  return [low - FENCE * (high - low), high + FENCE * (high - low)]
}

function linearScale(values: Float64Array): ColorScale {
  const [low, high] = values.length > 0 ? extentWithin(values, ...fencesOf(values)) : [0, 1]
  const reach = Math.max(-low, high)
  return low < 0 && high > 0
    ? { type: 'linear', low: -reach, high: reach, constant: 1 }
    : { type: 'linear', low, high, constant: 1 }
}

/** Logarithmic for positive data, whose zeros fall below the scale; symmetric about zero if anything is negative. */
function logScale(extremes: Extremes, values: Float64Array, range: [number, number] | undefined): ColorScale {
  const logs = finiteValues(extremes, (value) => Math.log(Math.abs(value)))
  if (logs.length === 0) return linearScale(values)
  const fences = fencesOf(logs).map(Math.exp)
  const magnitudes = values.map(Math.abs)
  // The slack undoes the rounding of exp(log(x)), which could shut out the very values that set the fences.
  const [least, most] = extentWithin(
    magnitudes,
    Math.max(fences[0] * (1 - 1e-9), Number.MIN_VALUE),
    fences[1] * (1 + 1e-9),
  )
  const isSigned = range ? range[0] <= 0 : extentWithin(values)[0] < 0
  if (!isSigned) return { type: 'log', low: least, high: most, constant: 1 }
  return {
    type: 'symlog',
    low: -most,
    high: most,
    constant: Math.max(Math.exp(bulkOf(sortedSample(logs))[0]), most * 1e-300),
  }
}

/** The median place of the blocks' middles. */
function usualPosition({ lows, highs }: Extremes, scale: ColorScale): number {
  if (lows === highs || isDiverging(scale)) return 0.5
  const position = positionScale(scale).clamp(true)
  const places: number[] = []
  for (let cell = 0, stride = sampleStride(lows.length, SAMPLE_SIZE); cell < lows.length; cell += stride) {
    if (!Number.isNaN(lows[cell])) places.push((position(lows[cell]) + position(highs[cell])) / 2)
  }
  return Float64Array.from(places).sort()[places.length >> 1] ?? 0.5
}

export function chooseShading(
  extremes: Extremes,
  type: 'linear' | 'log' = 'linear',
  range?: [number, number],
): Shading {
  const values = finiteValues(extremes)
  const automatic = type === 'log' ? logScale(extremes, values, range) : linearScale(values)
  const scale = range ? { ...automatic, low: range[0], high: range[1] } : automatic
  return { scale, usual: usualPosition(extremes, scale) }
}

/** For each block: NaN if it has one, else an infinity, else a value off the scale, else the less usual extreme. */
export function mostExtreme({ lows, highs }: Extremes, { scale, usual }: Shading): Floats {
  if (lows === highs) return lows
  const position = placer(scale)
  const oddness = (value: number): number => {
    if (value >= scale.low && value <= scale.high) return Math.abs(position(value) - usual)
    // Zero is always off a log scale, and in sparse data it is the usual value.
    if (value === 0 && scale.type === 'log') return usual
    return 2 + Math.max(scale.low - value, value - scale.high)
  }
  const shown = highs.slice()
  for (let cell = 0; cell < shown.length; cell++)
    if (oddness(lows[cell]) > oddness(highs[cell])) shown[cell] = lows[cell]
  return shown
}
