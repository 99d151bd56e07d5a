// A notebook is a file that anyone can have edited, so a payload is checked before anything is drawn from it.
import * as v from 'valibot'
import type { Bundle } from '../../kernel/display/host.js'
import { asSlices, countBlocks, product } from '../../kernel/display/view/geometry.js'
import {
  COLUMN_TYPES,
  type HeatmapPayload,
  MIME_TYPE,
  PAYLOAD_VERSION,
  type Payload,
  type RunDetails,
} from '../../kernel/display/view/payload.js'

const text = v.string()
const texts = v.array(text)
const finite = v.pipe(v.number(), v.finite())
const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0))
const positive = v.pipe(count, v.minValue(1))
const figure = v.union([finite, v.picklist(['NaN', 'Infinity', '-Infinity'])])
const facts = v.array(v.tuple([text, text]))
const nonFinite = v.object({ nan: count, positiveInfinity: count, negativeInfinity: count })
const titles = { title: v.optional(text), xLabel: v.optional(text), yLabel: v.optional(text) }

function hasEveryValue({ shape, values }: { shape: number[]; values?: unknown[] }): boolean {
  return values === undefined || (values.length > 0 && values.length === product(shape))
}

const summary = v.object({
  kind: v.literal('summary'),
  shape: v.array(count),
  dtype: text,
  requiresGrad: v.boolean(),
  facts,
  nonFinite,
  histogram: text,
  values: v.optional(texts),
})

const heatmap = v.object({
  kind: v.literal('heatmap'),
  ...titles,
  shape: v.array(positive),
  dtype: text,
  rowLabels: v.optional(texts),
  columnLabels: v.optional(texts),
  scale: v.object({ type: v.picklist(['linear', 'log', 'symlog']), low: finite, high: finite, constant: finite }),
  extent: v.optional(v.tuple([finite, finite])),
  nonFinite,
  block: v.tuple([positive, positive, positive]),
  mosaic: v.object({ across: positive, gap: count, magnify: v.tuple([positive, positive]) }),
  values: v.optional(v.array(figure)),
})

const table = v.object({
  kind: v.literal('table'),
  title: text,
  subtitle: text,
  columns: v.array(v.object({ name: text, type: v.picklist(COLUMN_TYPES), help: v.optional(text) })),
  rows: v.array(v.array(v.union([text, finite, v.null()]))),
  notes: texts,
})

const chart = v.object({
  kind: v.literal('chart'),
  ...titles,
  style: v.picklist(['line', 'bars']),
  yScale: v.picklist(['linear', 'log']),
  series: v.array(v.object({ name: text, x: v.array(finite), y: v.array(figure) })),
  notes: texts,
})

const images = v.object({
  kind: v.literal('images'),
  title: v.optional(text),
  subtitle: text,
  size: v.tuple([positive, positive]),
  across: positive,
  images: v.array(v.object({ png: text, label: v.optional(text) })),
})

const progress = v.object({
  kind: v.literal('progress'),
  label: text,
  done: count,
  total: v.optional(count),
  state: v.picklist(['running', 'finished', 'stopped']),
  facts,
})

const payloadSchema = v.variant('kind', [summary, heatmap, table, chart, images, progress])
const versionSchema = v.object({ version: positive })
const detailsSchema = v.object({ device: v.optional(text), seconds: v.optional(finite), source: v.optional(text) })

/** Far above what any release writes, and low enough that a false size cannot stall the page. */
const MAX_OVERVIEW_CELLS = 2 ** 22

function isSoundHeatmap(payload: HeatmapPayload): boolean {
  const sizes = asSlices(payload.shape)
  return (
    hasEveryValue(payload) &&
    product(countBlocks(sizes, payload.block)) <= MAX_OVERVIEW_CELLS &&
    (payload.values === undefined || product(payload.block) === 1) &&
    (payload.rowLabels?.length ?? sizes[1]) === sizes[1] &&
    (payload.columnLabels?.length ?? sizes[2]) === sizes[2]
  )
}

function sizesAgree(payload: Payload): boolean {
  switch (payload.kind) {
    case 'summary':
      return hasEveryValue(payload)
    case 'heatmap':
      return isSoundHeatmap(payload)
    case 'table':
      return payload.rows.every((row) => row.length === payload.columns.length)
    case 'chart':
      return payload.series.every(({ x, y }) => x.length === y.length + (payload.style === 'bars' ? 1 : 0))
    default:
      return true
  }
}

function parse<Schema extends v.GenericSchema>(schema: Schema, input: unknown): v.InferOutput<Schema> {
  const { success, output, issues } = v.safeParse(schema, input, { abortEarly: true })
  if (success) return output
  throw new Error(`its ${v.getDotPath(issues[0]) ?? 'data'} is missing or malformed.`)
}

export function parseBundle({ data, metadata }: Bundle): { payload: Payload; details: RunDetails } {
  const { version } = parse(versionSchema, data[MIME_TYPE])
  if (version > PAYLOAD_VERSION) {
    throw new Error(`it has format ${version}, and this extension reads up to ${PAYLOAD_VERSION}. Update Warpbook.`)
  }
  const payload: Payload = parse(payloadSchema, data[MIME_TYPE])
  if (!sizesAgree(payload)) throw new Error('its sizes do not agree.')
  // Tools strip metadata, and an output draws without it.
  return { payload, details: v.parse(v.fallback(detailsSchema, {}), metadata[MIME_TYPE]) }
}
