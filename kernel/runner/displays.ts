// Compares Warpbook's own displays by the numbers behind them. Sparklines are drawn from samples, and are left out.
import { formatList, isFloatType, VALUE_DIGITS } from '../display/view/format.js'
import { unravel } from '../display/view/geometry.js'
import {
  type ChartPayload,
  MIME_TYPE,
  type Payload,
  type SummaryPayload,
  type TablePayload,
} from '../display/view/payload.js'
import { joinLines } from './notebook-file.js'
import { compareJson, type Difference, isClose, lastPlace, type Tolerance } from './numbers.js'
import { compareHeatmaps, compareImages } from './pictures.js'

/** Statistics are printed to three digits, so the last is worth this share of them at most. */
const STATISTIC_ROUNDING = 0.01

/** Two close numbers may round apart, by one in the last digit. `most` bounds that where zeros were left off. */
function compareRounded(where: string, saved: string, got: string, tolerance: Tolerance, most: number): Difference[] {
  const slack = 1.001 * Math.min(lastPlace(saved), lastPlace(got), most)
  const [a, b] = [saved, got].map(Number)
  return saved === got || (Number.isFinite(a) && isClose(a, b, tolerance, slack)) ? [] : [{ where, saved, got }]
}

function compareSummaries(saved: SummaryPayload, got: SummaryPayload, tolerance: Tolerance): Difference[] {
  const [before, after] = [saved, got].map(({ facts, values, histogram, nonFinite, ...frame }) => frame)
  const inFrame = compareJson('tensor', before, after, tolerance)
  if (inFrame.length > 0) return inFrame
  const largest = Math.max(1, ...(saved.values ?? []).map((text) => Math.abs(Number(text)) || 0))
  const valueRounding = isFloatType(saved.dtype) ? largest * 10 ** (1 - VALUE_DIGITS) : 0
  const inValues = (saved.values ?? []).flatMap((text, index) => {
    const where = `tensor element ${formatList(unravel(index, saved.shape))}`
    return compareRounded(where, text, got.values?.[index] ?? 'nothing', tolerance, valueRounding)
  })
  const facts = [saved, got].map((summary) => new Map(summary.facts))
  const inFacts = [...new Set(facts.flatMap((named) => [...named.keys()]))].flatMap((name) => {
    const [a, b] = facts.map((named) => named.get(name) ?? 'nothing')
    return compareRounded(`tensor ${name}`, a, b, tolerance, STATISTIC_ROUNDING * Math.abs(Number(a)))
  })
  return [...inValues, ...inFacts, ...compareJson('tensor', saved.nonFinite, got.nonFinite, tolerance)]
}

function compareTables(saved: TablePayload, got: TablePayload, tolerance: Tolerance): Difference[] {
  // The subtitle repeats the rows' totals, rounded.
  const [before, after] = [saved, got].map(({ title, columns, rows }) => ({
    title,
    columns: columns.map(({ name }) => name),
    rows: rows.length,
  }))
  const inFrame = compareJson('table', before, after, { rtol: 0, atol: 0 })
  if (inFrame.length > 0) return inFrame
  return saved.rows.flatMap((cells, row) =>
    saved.columns.flatMap(({ name, type }, column) => {
      const where = `table row ${row + 1} (${cells[0]}), ${name}`
      return type === 'histogram' ? [] : compareJson(where, cells[column], got.rows[row][column], tolerance)
    }),
  )
}

function compareCharts(saved: ChartPayload, got: ChartPayload, tolerance: Tolerance): Difference[] {
  const [before, after] = [saved, got].map(({ series, ...frame }) => ({ ...frame, series: series.map((s) => s.name) }))
  const inFrame = compareJson('chart', before, after, tolerance)
  if (inFrame.length > 0) return inFrame
  // An element on the edge between two bins may be counted in either.
  const forHeights = saved.style === 'bars' ? { ...tolerance, atol: tolerance.atol + 1 } : tolerance
  return saved.series.flatMap(({ name, x, y }, index) => [
    ...compareJson(`chart ${name || 'series'}, y`, y, got.series[index].y, forHeights),
    ...compareJson(`chart ${name || 'series'}, x`, x, got.series[index].x, tolerance),
  ])
}

/** Takes the MIME bundles of two outputs that both have Warpbook's JSON form. */
export function compareDisplays(
  savedForms: Record<string, unknown>,
  gotForms: Record<string, unknown>,
  given: Tolerance,
): Difference[] {
  const [saved, got] = [savedForms, gotForms].map((forms) => forms[MIME_TYPE] as Payload)
  if (saved?.kind !== got.kind) return compareJson('kind of display', saved?.kind, got.kind, given)
  // Integers do not drift between devices, however large they are.
  const tolerance = 'dtype' in saved && !isFloatType(saved.dtype) ? { ...given, rtol: 0 } : given
  switch (saved.kind) {
    case 'summary':
      return compareSummaries(saved, got as typeof saved, tolerance)
    case 'table':
      return compareTables(saved, got as typeof saved, tolerance)
    case 'chart':
      return compareCharts(saved, got as typeof saved, tolerance)
    case 'images':
      return compareImages(saved, got as typeof saved, tolerance)
    case 'heatmap': {
      const [before, after] = [savedForms, gotForms].map((forms) => joinLines(forms['image/png']))
      return compareHeatmaps({ payload: saved, png: before }, { payload: got as typeof saved, png: after }, tolerance)
    }
    default:
      return compareJson(saved.kind, saved, got, tolerance)
  }
}
