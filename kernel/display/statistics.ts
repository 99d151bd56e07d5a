// Figures about a tensor, computed on its own device. Only the figures and a bounded sample reach the host.
import { readAll, type Tensor, where } from '../tensor/index.js'
import type { NonFiniteCounts } from './view/payload.js'
import { toSparkline } from './view/sparkline.js'

export type Floats = Float32Array | Float64Array

export const ALL_FINITE: NonFiniteCounts = { nan: 0, positiveInfinity: 0, negativeInfinity: 0 }

/** The tensor's present value, outside autograd, in a float type in which sums of it neither round nor overflow. */
export function measurable(x: Tensor): Tensor {
  const isWide = x.dtype === 'float64' || x.dtype === 'int32' || x.dtype === 'int64'
  return x.detach().cast(isWide ? 'float64' : 'float32')
}

export type Readings<Group> = { [Name in keyof Group]: Floats }

/** Reads every tensor of every group with one wait for the device. Each is of floats, or is one count. */
export function readGroups<Group extends Partial<Record<keyof Group, Tensor>>>(groups: Group[]): Readings<Group>[] {
  const tensors: Tensor[] = []
  for (const group of groups) for (const name in group) tensors.push(group[name] as Tensor)
  const arrays = readAll(tensors)
  let next = 0
  return groups.map((group) => {
    const readings = {} as Record<keyof Group, unknown>
    for (const name in group) {
      const array = arrays[next++]
      readings[name] = array instanceof BigInt64Array ? Float64Array.of(Number(array[0])) : array
    }
    return readings as Readings<Group>
  })
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b)
}

/** A step that takes at most `limit` of `size` elements. It shares no factor with `size`, so no column is favoured. */
export function sampleStride(size: number, limit: number): number {
  let stride = Math.max(1, Math.ceil(size / limit))
  while (greatestCommonDivisor(size, stride) !== 1) stride++
  return stride
}

export function sampleOf(x: Tensor, limit: number): Tensor {
  return x.reshape([x.size]).slice([0, x.size, sampleStride(x.size, limit)])
}

export interface FinitePart {
  nonFinite: NonFiniteCounts
  count: number
  /** Undefined when nothing is finite. */
  extent: [number, number] | undefined
}

/** Counts the non-finite elements of each tensor and finds the extent of the rest, with one read for all. */
export function finiteParts(tensors: Tensor[]): FinitePart[] {
  if (tensors.length === 0) return []
  const groups = tensors.map((x) => ({
    nan: x.isNaN().sum(),
    above: x.eq(Infinity).sum(),
    below: x.eq(-Infinity).sum(),
    min: where(x.isFinite(), x, Infinity).min(),
    max: where(x.isFinite(), x, -Infinity).max(),
  }))
  return readGroups(groups).map(({ nan, above, below, min, max }, index) => {
    const count = tensors[index].size - nan[0] - above[0] - below[0]
    const nonFinite = { nan: nan[0], positiveInfinity: above[0], negativeInfinity: below[0] }
    return { nonFinite, count, extent: count > 0 ? [min[0], max[0]] : undefined }
  })
}

/** The usual case needs no second pass: NaN reaches the least and greatest values, so if they are finite, all are. */
export function finitePartGiven(x: Tensor, min: number, max: number): FinitePart {
  if (Number.isFinite(min) && Number.isFinite(max)) return { nonFinite: ALL_FINITE, count: x.size, extent: [min, max] }
  return finiteParts([x])[0]
}

/** A histogram of a sample between the whole tensor's extremes. The end bins hold those, whatever the sample missed. */
export function sparklineOf(sample: ArrayLike<number>, extent: [number, number] | undefined, bins: number): string {
  if (!extent || extent[0] === extent[1]) return ''
  // Halves, because the width of a float64 tensor's extent can overflow.
  const low = extent[0] / 2
  const width = extent[1] / 2 - low || Number.MIN_VALUE
  const counts = Array<number>(bins).fill(0)
  for (let index = 0; index < sample.length; index++) {
    if (Number.isFinite(sample[index]))
      counts[Math.min(bins - 1, Math.floor(((sample[index] / 2 - low) / width) * bins))]++
  }
  counts[0] ||= 1
  counts[bins - 1] ||= 1
  return toSparkline(counts)
}
