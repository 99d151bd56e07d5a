import { shortest } from '../tensor/decimals.js'
import { type GradcheckReport, Tensor } from '../tensor/index.js'
import { heatmapBundle } from './heatmap.js'
import type { Bundle } from './host.js'
import { checkOptions, describe, TEXT } from './input.js'
import { show } from './output.js'
import { gradcheckBundle, tagOf } from './reports.js'
import { holdWeakly, offer, type Source } from './sources.js'
import { finiteParts, measurable, readGroups, sampleOf, sparklineOf } from './statistics.js'
import { numberCell, tableBundle } from './table.js'
import { ADVICE, verdictOn } from './verdict.js'
import { counted, formatList, formatNumber, formatType } from './view/format.js'
import { unravel } from './view/geometry.js'
import { type Cell, type Column, toFigure } from './view/payload.js'
import type { Verdict } from './view/table.js'

const MAX_LISTED_ELEMENTS = 100
const SAMPLE_SIZE = 1024
const BINS = 15

const COLUMNS: Column[] = [
  { name: 'parameter', type: 'text' },
  { name: 'verdict', type: 'verdict' },
  { name: 'shape', type: 'text' },
  { name: 'weight norm', type: 'number', help: 'L2 norm of the weights' },
  { name: 'grad norm', type: 'number', help: 'L2 norm of the gradient' },
  { name: 'ratio', type: 'number', help: 'Gradient norm over weight norm' },
  { name: 'grad min', type: 'number', help: 'Least finite element of the gradient' },
  { name: 'histogram', type: 'histogram', help: 'The gradient, from its least element to its greatest' },
  { name: 'grad max', type: 'number', help: 'Greatest finite element of the gradient' },
  { name: 'zeros', type: 'percent', help: 'Share of the gradient that is exactly zero' },
]

/** A model, its parameters by name or in a list, one tensor, or the result of `wb.gradcheck`. */
export type GradTableInput =
  | { parameters(): Record<string, Tensor> }
  | Readonly<Record<string, Tensor>>
  | readonly Tensor[]
  | Tensor
  | GradcheckReport

export interface GradTableOptions {
  title?: string
}

type Named = [name: string, parameter: Tensor]

/**
 * Shows a row for each parameter: its norms, the spread of its gradient, and a verdict (missing, non-finite,
 * exploding, vanishing, mostly dead or fine). Call it after `backward()`. One small tensor gets a row for each element,
 * and the result of `wb.gradcheck` sets analytic against numeric gradients.
 *
 * @example loss.backward(); gradTable(model)
 */
export function gradTable(input: GradTableInput, options: GradTableOptions = {}): void {
  checkOptions('gradTable', options, { title: TEXT })
  const { title = 'Gradients' } = options
  if (tagOf(input) === 'GradcheckReport') show(gradcheckBundle(input as GradcheckReport, options.title))
  else if (input instanceof Tensor && input.size <= MAX_LISTED_ELEMENTS) show(elementsBundle(input, title))
  else show(parametersBundle(namedParameters(input), title))
}

function namedParameters(input: unknown): Named[] {
  if (input instanceof Tensor) return [['tensor', input]]
  if (typeof input !== 'object' || input === null) {
    throw new TypeError(`gradTable: expected a model, a record of tensors or a tensor, got ${describe(input)}`)
  }
  const record = 'parameters' in input && typeof input.parameters === 'function' ? input.parameters() : input
  const entries: [string, unknown][] = record instanceof Map ? [...record] : Object.entries(record)
  return entries.map(([name, value]) => {
    if (value instanceof Tensor) return [String(name), value]
    throw new TypeError(`gradTable: '${name}' is not a tensor: ${describe(value)}`)
  })
}

function adviceOn(verdicts: Verdict[]): string[] {
  return Object.entries(ADVICE)
    .map(([verdict, advice]) => [verdicts.filter((given) => given === verdict).length, verdict, advice])
    .filter(([count]) => count !== 0)
    .map(([count, verdict, advice]) => `${verdicts.length > 1 ? `${count} ` : ''}${verdict}: ${advice}`)
}

function elementsBundle(x: Tensor, title: string): Bundle {
  const [{ values, gradient }] = readGroups<{ values: Tensor; gradient?: Tensor }>([
    { values: measurable(x), ...(x.grad && { gradient: measurable(x.grad) }) },
  ])
  const cell = (value: number | undefined): Cell => (value === undefined ? null : toFigure(shortest(value, x.dtype)))
  return tableBundle({
    title,
    subtitle: formatType(x.dtype, x.shape),
    columns: [
      { name: 'index', type: 'text' },
      { name: 'value', type: 'precise' },
      { name: 'gradient', type: 'precise' },
    ],
    rows: Array.from(values, (value, index) => [
      formatList(unravel(index, x.shape)),
      cell(value),
      cell(gradient?.[index]),
    ]),
    notes: adviceOn(diagnose([x]).map(({ verdict }) => verdict)),
  })
}

interface Probes {
  weightNorm: Tensor
  norm?: Tensor
  min?: Tensor
  max?: Tensor
  zeros?: Tensor
  sample?: Tensor
}

interface Diagnosis {
  verdict: Verdict
  weightNorm: number
  gradient?: { norm: number; extent?: [number, number]; histogram: string; zeroShare: number }
}

function probesOf(parameter: Tensor): Probes {
  const weightNorm = measurable(parameter).norm()
  if (!parameter.grad || parameter.size === 0) return { weightNorm }
  const grad = measurable(parameter.grad)
  const sample = sampleOf(grad, SAMPLE_SIZE)
  return { weightNorm, norm: grad.norm(), min: grad.min(), max: grad.max(), zeros: grad.eq(0).sum(), sample }
}

/** One read from the device for all the parameters, and a second only if a gradient is not finite. */
function diagnose(parameters: Tensor[]): Diagnosis[] {
  const readings = readGroups(parameters.map(probesOf))
  const isBroken = readings.map(({ min, max }) => min && max && !(Number.isFinite(min[0]) && Number.isFinite(max[0])))
  const brokenParts = finiteParts(
    parameters.flatMap(({ grad }, index) => (grad && isBroken[index] ? measurable(grad) : [])),
  )
  return readings.map(({ weightNorm: [weightNorm], norm, min, max, zeros, sample }, index): Diagnosis => {
    const { size, grad } = parameters[index]
    const weights = { weightsAreFinite: Number.isFinite(weightNorm), weightRms: weightNorm / Math.sqrt(size) }
    if (!norm || !min || !max || !zeros || !sample) return { verdict: grad ? 'fine' : verdictOn(weights), weightNorm }
    const extent: [number, number] | undefined = isBroken[index] ? brokenParts.shift()?.extent : [min[0], max[0]]
    const zeroShare = zeros[0] / size
    return {
      verdict: verdictOn({
        ...weights,
        gradient: { isFinite: !isBroken[index], rms: norm[0] / Math.sqrt(size), zeroShare },
      }),
      weightNorm,
      gradient: { norm: norm[0], extent, histogram: sparklineOf(sample, extent, BINS), zeroShare },
    }
  })
}

function rowOf([name, { shape }]: Named, { verdict, weightNorm, gradient }: Diagnosis): Cell[] {
  const ratio = gradient && weightNorm !== 0 ? gradient.norm / weightNorm : undefined
  return [
    name,
    verdict,
    formatList(shape),
    ...[weightNorm, gradient?.norm, ratio, gradient?.extent?.[0]].map(numberCell),
    gradient?.histogram || null,
    numberCell(gradient?.extent?.[1]),
    gradient?.zeroShare ?? null,
  ]
}

interface HeldRow {
  name: string
  weights: () => Tensor
  gradient: (() => Tensor) | null
}

function rowSource(rows: HeldRow[]): Source {
  return {
    row({ row, part }) {
      const recall = rows[row]?.[part]
      if (!recall) throw new Error('This parameter has no gradient.')
      return heatmapBundle(recall(), { title: `${rows[row].name} ${part}` })
    },
  }
}

function parametersBundle(named: Named[], title: string): Bundle {
  const diagnoses = diagnose(named.map(([, parameter]) => parameter))
  const norms = diagnoses.flatMap(({ gradient }) => gradient?.norm ?? [])
  // Math.hypot lets an infinity hide a NaN.
  const totalNorm = norms.includes(NaN) ? NaN : norms.reduce((total, norm) => Math.hypot(total, norm), 0)
  const values = named.reduce((total, [, { size }]) => total + size, 0)
  const hold = ([name, x]: Named): HeldRow => ({ name, weights: holdWeakly(x), gradient: x.grad && holdWeakly(x.grad) })
  const totals = [counted(named.length, 'parameter'), counted(values, 'value')]
  if (norms.length > 0) totals.push(`total grad norm ${formatNumber(totalNorm)}`)
  return tableBundle(
    {
      title,
      subtitle: totals.join(', '),
      columns: COLUMNS,
      rows: named.map((entry, index) => rowOf(entry, diagnoses[index])),
      notes: adviceOn(diagnoses.map(({ verdict }) => verdict)),
    },
    { device: named[0]?.[1].device, source: offer(() => rowSource(named.map(hold))) },
  )
}
