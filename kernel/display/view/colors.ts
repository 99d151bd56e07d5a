// Values become colour levels, and levels index a 255-colour palette. The levels are the pixels of a heatmap's PNG,
// which the extension reads back, so their meaning is part of the saved format.
import type { ScaleContinuousNumeric } from 'd3-scale'
import { library } from './libraries.js'
import type { ColorScale } from './payload.js'

export const Level = { gap: 0, nan: 1, negativeInfinity: 2, positiveInfinity: 3, under: 4, over: 5, first: 6 } as const
/** Even, so that zero has a level of its own in the middle. */
const RAMP_STEPS = 248

export const NON_FINITE_COLORS = { nan: '#ff00c8', negativeInfinity: '#8c8c8c', positiveInfinity: '#ff8c00' } as const

export type Rgba = [red: number, green: number, blue: number, alpha: number]

export function isDiverging({ low, high }: ColorScale): boolean {
  return low < 0 && high > 0
}

/** Maps a value to its place on the colour bar: 0 at `low`, 1 at `high`, and one half at zero if it lies between. */
export function positionScale(scale: ColorScale): ScaleContinuousNumeric<number, number> {
  const { scaleLinear, scaleLog, scaleSymlog } = library('d3-scale')
  const mapping: ScaleContinuousNumeric<number, number> =
    scale.type === 'linear' ? scaleLinear() : scale.type === 'log' ? scaleLog() : scaleSymlog().constant(scale.constant)
  return isDiverging(scale)
    ? mapping.domain([scale.low, 0, scale.high]).range([0, 0.5, 1])
    : mapping.domain([scale.low, scale.high]).range([0, 1])
}

/** `positionScale` for values between the ends, several times as fast on a linear scale: it runs for every cell. */
export function placer(scale: ColorScale): (value: number) => number {
  const { type, low, high } = scale
  if (type !== 'linear' || low === high) return positionScale(scale)
  if (isDiverging(scale)) return (value) => 0.5 + value / 2 / (value < 0 ? -low : high)
  return (value) => (value - low) / (high - low)
}

export function levelsOf(values: ArrayLike<number>, scale: ColorScale): Uint8Array {
  const position = placer(scale)
  const levels = new Uint8Array(values.length)
  for (let index = 0; index < values.length; index++) {
    const value = values[index]
    if (value >= scale.low && value <= scale.high)
      levels[index] = Level.first + Math.round(position(value) * RAMP_STEPS)
    else if (value > scale.high) levels[index] = value === Infinity ? Level.positiveInfinity : Level.over
    else if (value < scale.low) levels[index] = value === -Infinity ? Level.negativeInfinity : Level.under
    else levels[index] = Level.nan
  }
  return levels
}

/** Where a finite level lies on the colour bar, from 0 to 1. */
export function positionOfLevel(level: number): number {
  if (level >= Level.first) return (level - Level.first) / RAMP_STEPS
  return level === Level.over ? 1 : 0
}

export function levelAt(position: number): number {
  return Level.first + Math.round(position * RAMP_STEPS)
}

export function toRgba(color: string): Rgba {
  const { r, g, b, opacity } = library('d3-color').rgb(color)
  return [Math.round(r), Math.round(g), Math.round(b), Math.round(opacity * 255)]
}

/** Blue to red, respaced so that lightness falls evenly with magnitude, and alike on both sides of zero. */
function divergingRamp(): (position: number) => string {
  const { interpolateRdBu } = library('d3-scale-chromatic')
  const lightness = (place: number): number => library('d3-color').lab(interpolateRdBu(place)).l
  const darkest = 36
  const [blue, red] = [1, -1].map((direction) => {
    const places = Array.from({ length: 17 }, (_, step) => 0.5 + (direction * step) / 32)
    return library('d3-scale').scaleLinear(places.map(lightness), places)
  })
  const lightest = lightness(0.5)
  return (position) => {
    const wanted = lightest + (darkest - lightest) * Math.abs(2 * position - 1)
    return interpolateRdBu((position < 0.5 ? blue : red)(wanted))
  }
}

const palettes = new Map<boolean, Rgba[]>()

/** The colour of each level. */
export function paletteOf(scale: ColorScale): Rgba[] {
  const diverging = isDiverging(scale)
  let palette = palettes.get(diverging)
  if (!palette) {
    const ramp = diverging ? divergingRamp() : library('d3-scale-chromatic').interpolateViridis
    const { nan, negativeInfinity, positiveInfinity } = NON_FINITE_COLORS
    const beyond = diverging ? ['#03153a', '#3d0010'] : ['#272b36', '#ffffe0']
    const steps = Array.from({ length: RAMP_STEPS + 1 }, (_, step) => ramp(step / RAMP_STEPS))
    palette = ['rgba(0,0,0,0.001)', nan, negativeInfinity, positiveInfinity, ...beyond, ...steps].map(toRgba)
    palettes.set(diverging, palette)
  }
  return palette
}

export function toHex([red, green, blue]: Rgba): string {
  return library('d3-color').rgb(red, green, blue).formatHex()
}

/** Black or white, whichever reads better on the colour. */
export function inkOn([red, green, blue]: Rgba): string {
  const { lab, rgb } = library('d3-color')
  return lab(rgb(red, green, blue)).l > 56 ? '#000' : '#fff'
}

/** The scheme's yellow is faint on a white page, so it comes later. */
const SERIES_ORDER = [0, 2, 3, 1, 6, 4, 5, 7, 8, 9]
export const SERIES_COLORS = SERIES_ORDER.length

/** Mid-tone colours for a chart's series, which show on light and dark pages alike. */
export function seriesColor(index: number): string {
  return library('d3-scale-chromatic').schemeObservable10[SERIES_ORDER[index % SERIES_COLORS]]
}
