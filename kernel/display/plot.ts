import { Tensor } from '../tensor/index.js'
import { chartBundle } from './chart.js'
import { Curve } from './curve.js'
import type { Bundle } from './host.js'
import { checkOptions, describe, LIST, SCALE, TITLES } from './input.js'
import { LiveOutput } from './live.js'
import { show } from './output.js'
import { pool } from './pooling.js'
import { holdScalar, readScalars, type Scalar } from './scalars.js'
import { type Floats, measurable } from './statistics.js'
import { counted, formatNumber } from './view/format.js'

/** A longer tensor is reduced to this many blocks on its device before it is read. */
const MAX_READ_POINTS = 2 ** 15

/** A vector, or a list of numbers or one-element tensors, such as the losses pushed by a loop. */
export type SeriesValues = Tensor | ArrayLike<Scalar>

export interface LivePlotOptions {
  title?: string
  xLabel?: string
  yLabel?: string
  yScale?: 'linear' | 'log'
}

export interface PlotOptions extends LivePlotOptions {
  /** The x value of each point, shared by all series. By default 0, 1, 2 and so on. */
  x?: SeriesValues
}

export interface LivePlot {
  /**
   * Adds a point, or a point to each named series. Tensors are read in batches, so pass the loss and not `loss.item()`.
   * `x` is by default the number of earlier calls.
   */
  add(values: Scalar | Readonly<Record<string, Scalar>>, x?: number): void
}

const LIVE_RULES = { ...TITLES, yScale: SCALE }

/**
 * Shows a line for a series, or for each of several named series. Long series keep their spikes, and a value that is
 * not finite leaves a gap. For a curve that grows while a loop runs, see `plot.live`.
 *
 * @example plot({ train: trainLosses, test: testLosses }, { yScale: 'log', xLabel: 'epoch' })
 */
export function plot(series: SeriesValues | Readonly<Record<string, SeriesValues>>, options: PlotOptions = {}): void {
  checkOptions('plot', options, { ...LIVE_RULES, x: LIST })
  const isRecord = typeof series === 'object' && series !== null && !LIST.accepts(series)
  const named = isRecord ? Object.entries(series) : [['', series] as const]
  const xs = options.x && numbersOf(options.x)
  const badX = xs?.findIndex((value) => !Number.isFinite(value)) ?? -1
  if (badX >= 0) throw new RangeError(`plot: x must be finite, but x[${badX}] is ${xs?.[badX]}`)
  show(curvesBundle(new Map(named.map(([name, values]) => [name, curveOf(values as SeriesValues, xs)])), options))
}

export namespace plot {
  /**
   * Shows a plot that redraws itself as points are added, from a synchronous loop too.
   *
   * @example
   * const curve = plot.live({ title: 'Loss' })
   * for (const step of progress(2000)) curve.add(trainStep())
   */
  export const live = livePlot
}

function livePlot(options: LivePlotOptions = {}): LivePlot {
  checkOptions('plot.live', options, LIVE_RULES)
  const curves = new Map<string, Curve>()
  const unread: { curve: Curve; x: number; y: Scalar }[] = []
  let calls = 0
  const output = new LiveOutput({
    collect() {
      const points = unread.splice(0)
      const values = readScalars(points.map(({ y }) => y))
      for (const [index, { curve, x }] of points.entries()) curve.add(x, values[index])
    },
    draw: () => curvesBundle(curves, options),
  })
  const addPoint = (name: string, x: number, value: Scalar): void => {
    const y = holdScalar('plot.live', value)
    const curve = curves.get(name) ?? new Curve()
    curves.set(name, curve)
    unread.push({ curve, x, y })
  }
  return {
    add(values, x = calls) {
      if (!Number.isFinite(x)) throw new RangeError(`plot.live: x must be a finite number, got ${describe(x)}`)
      if (typeof values !== 'object' || values === null || LIST.accepts(values)) addPoint('', x, values as Scalar)
      else for (const [name, value] of Object.entries(values)) addPoint(name, x, value)
      calls++
      output.changed()
    },
  }
}

function vectorOf(x: Tensor): Tensor {
  if (x.shape.filter((size) => size !== 1).length > 1) {
    throw new RangeError(`plot: a series must be a vector, got ${describe(x)}; give several as { name: vector }`)
  }
  return measurable(x).reshape([x.size])
}

function numbersOf(values: SeriesValues): Floats {
  if (values instanceof Tensor) return vectorOf(values).data() as Floats
  if (!LIST.accepts(values)) throw new TypeError(`plot: a series must be a tensor or an array, got ${describe(values)}`)
  return Float64Array.from(readScalars(Array.from(values, (value) => holdScalar('plot', value))))
}

/** Undefined if something is not finite: saying exactly where takes every element. */
function pooledCurve(vector: Tensor): Curve | undefined {
  const block = Math.ceil(vector.size / MAX_READ_POINTS)
  const { lows, highs } = pool(vector.reshape([1, 1, vector.size]), [1, 1, block])
  if (!lows.every(Number.isFinite) || !highs.every(Number.isFinite)) return undefined
  const [first, last] = readScalars([vector.slice(0), vector.slice(vector.size - 1)])
  const curve = new Curve()
  curve.add(0, first)
  for (const [index, low] of lows.entries()) {
    curve.add(index * block, low)
    curve.add(index * block, highs[index])
  }
  curve.add(vector.size - 1, last)
  return curve
}

function curveOf(values: SeriesValues, xs: Floats | undefined): Curve {
  const pooled = !xs && values instanceof Tensor && values.size > MAX_READ_POINTS && pooledCurve(vectorOf(values))
  if (pooled) return pooled
  const ys = numbersOf(values)
  if (xs && xs.length !== ys.length)
    throw new RangeError(`plot: x has ${xs.length} values but a series has ${ys.length}`)
  const curve = new Curve()
  for (let index = 0; index < ys.length; index++) curve.add(xs ? xs[index] : index, ys[index])
  return curve
}

function curvesBundle(
  curves: Map<string, Curve>,
  { title, xLabel, yLabel, yScale = 'linear' }: LivePlotOptions,
): Bundle {
  const notes: string[] = []
  for (const [name, { nonFiniteCount, firstNonFiniteX, hasNonPositive }] of curves) {
    const prefix = name ? `${name}: ` : ''
    if (firstNonFiniteX !== undefined) {
      notes.push(
        `${prefix}${counted(nonFiniteCount, 'non-finite value')}, the first at x = ${formatNumber(firstNonFiniteX, 10)}.`,
      )
    }
    if (yScale === 'log' && hasNonPositive) notes.push(`${prefix}a log scale leaves out values of zero or less.`)
  }
  const series = [...curves].map(([name, curve]) => curve.toSeries(name))
  return chartBundle({ kind: 'chart', style: 'line', title, xLabel, yLabel, yScale, series, notes })
}
