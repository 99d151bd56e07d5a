// Tables for the results of gradcheck, profile, memory and findNonFinite. Each result names its kind in its
// Symbol.toStringTag, so the code that makes it need not know about displays.
import type { GradcheckReport, MemoryUsage, NonFiniteReport, Profile } from '../tensor/index.js'
import type { Bundle } from './host.js'
import { measurable, readGroups } from './statistics.js'
import { numberCell, tableBundle } from './table.js'
import { counted, formatList, formatNumber } from './view/format.js'
import { unravel } from './view/geometry.js'
import type { Cell } from './view/payload.js'

const MAX_ELEMENTS_PER_INPUT = 50

export function tagOf(value: unknown): unknown {
  return (value as { [Symbol.toStringTag]?: unknown } | null | undefined)?.[Symbol.toStringTag]
}

/** Differences under this share of the gradient are the noise of finite differences, which varies between devices. */
const NOISE = 1e-6

function differenceOf(analytic: number, numeric: number): number {
  const difference = Math.abs(analytic - numeric)
  return difference <= NOISE * Math.max(Math.abs(analytic), 1e-2) ? 0 : difference
}

export function gradcheckBundle({ ok, inputs }: GradcheckReport, title = 'Gradient check'): Bundle {
  const readings = readGroups(
    inputs.map((input) => ({ analytic: measurable(input.analytic), numeric: measurable(input.numeric) })),
  )
  const notes: string[] = []
  const rows = readings.flatMap(({ analytic, numeric }, input) => {
    const differences = Float64Array.from(analytic, (value, index) => differenceOf(value, numeric[index]))
    const badness = (index: number): number => (Number.isNaN(differences[index]) ? Infinity : differences[index])
    const indices = [...differences.keys()]
    if (!ok || indices.length > MAX_ELEMENTS_PER_INPUT) indices.sort((a, b) => badness(b) - badness(a) || a - b)
    if (indices.length > MAX_ELEMENTS_PER_INPUT) {
      notes.push(
        `Input ${input}: the ${MAX_ELEMENTS_PER_INPUT} greatest differences of ${counted(indices.length, 'element')}.`,
      )
    }
    return indices
      .slice(0, MAX_ELEMENTS_PER_INPUT)
      .map((index): Cell[] => [
        input,
        formatList(unravel(index, inputs[input].analytic.shape)),
        ...[analytic[index], numeric[index], differences[index]].map(numberCell),
      ])
  })
  const worst = Math.max(...inputs.map(({ maxError }) => maxError))
  return tableBundle({
    title: `${title} ${ok ? 'passed' : 'FAILED'}`,
    subtitle: ok ? '' : `the greatest error is ${formatNumber(worst)}`,
    columns: [
      { name: 'input', type: 'precise' },
      { name: 'index', type: 'text' },
      { name: 'analytic', type: 'precise', help: 'From backpropagation' },
      { name: 'numeric', type: 'precise', help: 'From finite differences' },
      { name: 'difference', type: 'number', help: 'Zero when under a millionth of the gradient' },
    ],
    rows,
    notes,
  })
}

function profileBundle({ kernels }: Profile): Bundle {
  const total = kernels.reduce((sum, { microseconds }) => sum + microseconds, 0)
  return tableBundle({
    title: 'Profile',
    subtitle: `${counted(kernels.length, 'kernel')}, ${formatNumber(total)} µs`,
    columns: [
      { name: 'kernel', type: 'text' },
      { name: 'calls', type: 'precise' },
      { name: 'time (µs)', type: 'number' },
      { name: 'of total', type: 'percent' },
      { name: 'bytes', type: 'bytes', help: 'Read and written' },
      { name: 'of bandwidth', type: 'percent', help: "Share of the device's memory bandwidth" },
    ],
    rows: kernels.map(({ name, calls, microseconds, bytes, bandwidthShare }) => [
      name,
      calls,
      numberCell(microseconds),
      total > 0 ? numberCell(microseconds / total) : null,
      bytes,
      Number.isFinite(bandwidthShare) ? numberCell(bandwidthShare) : null,
    ]),
    notes: [],
  })
}

function memoryBundle({ live, cached, peak }: MemoryUsage): Bundle {
  return tableBundle({
    title: 'Memory',
    subtitle: '',
    columns: [
      { name: 'live', type: 'bytes', help: 'Held by tensors' },
      { name: 'cached', type: 'bytes', help: 'Freed, and kept for reuse' },
      { name: 'peak', type: 'bytes', help: 'The most that has been live' },
    ],
    rows: [[live, cached, peak]],
    notes: [],
  })
}

function nonFiniteBundle({ op, phase, shape, where }: NonFiniteReport): Bundle {
  return tableBundle({
    title: 'Source of the non-finite value',
    subtitle: '',
    columns: ['op', 'pass', 'shape', 'called at'].map((name) => ({ name, type: 'text' })),
    rows: [[op, phase, formatList(shape), where]],
    notes: [],
  })
}

export function reportBundle(value: unknown): Bundle | undefined {
  switch (tagOf(value)) {
    case 'GradcheckReport':
      return gradcheckBundle(value as GradcheckReport)
    case 'Profile':
      return profileBundle(value as Profile)
    case 'MemoryUsage':
      return memoryBundle(value as MemoryUsage)
    case 'NonFiniteReport':
      return nonFiniteBundle(value as NonFiniteReport)
    default:
      return undefined
  }
}
