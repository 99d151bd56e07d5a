// What a notebook stores under Warpbook's MIME type. Saved notebooks must open in every later release, so a field may
// be added as optional; any other change takes a new version, and the extension keeps reading the old ones.

export const MIME_TYPE = 'application/vnd.warpbook+json'
export const PAYLOAD_VERSION = 1

/** A number that survives JSON: NaN and the infinities are spelled out, and `Number(figure)` reads any of them. */
export type Figure = number | 'NaN' | 'Infinity' | '-Infinity'

export function toFigure(value: number): Figure {
  return Number.isFinite(value) ? value : (String(value) as Figure)
}

export interface NonFiniteCounts {
  nan: number
  positiveInfinity: number
  negativeInfinity: number
}

export interface SummaryPayload {
  kind: 'summary'
  shape: number[]
  dtype: string
  requiresGrad: boolean
  /** Labelled statistics, already formatted. */
  facts: [label: string, text: string][]
  nonFinite: NonFiniteCounts
  /** One digit a bin: its height from 0 (empty) to 8. */
  histogram: string
  /** Every element, formatted, when there are few. */
  values?: string[]
}

export interface ColorScale {
  type: 'linear' | 'log' | 'symlog'
  low: number
  high: number
  /** The magnitude below which `symlog` is close to linear. */
  constant: number
}

/** Slices (all leading axes as one), rows and columns. */
export type Triple = [slices: number, rows: number, columns: number]
export type Pair = [vertical: number, horizontal: number]

/** Where the cells lie in a heatmap's PNG: facets from left to right, `across` in a row and `gap` pixels apart. */
export interface Mosaic {
  across: number
  gap: number
  /** Pixels a cell. */
  magnify: Pair
}

export interface Titles {
  title?: string
  xLabel?: string
  yLabel?: string
}

/** The overview is not repeated here: it is the output's `image/png`, whose palette indices are colour levels. */
export interface HeatmapPayload extends Titles {
  kind: 'heatmap'
  shape: number[]
  dtype: string
  rowLabels?: string[]
  columnLabels?: string[]
  scale: ColorScale
  /** The least and greatest finite elements, if there are any. */
  extent?: [number, number]
  nonFinite: NonFiniteCounts
  /** Elements a cell of the overview. */
  block: Triple
  mosaic: Mosaic
  /** Every element, when there are few. */
  values?: Figure[]
}

export const COLUMN_TYPES = ['text', 'number', 'precise', 'percent', 'bytes', 'histogram', 'verdict'] as const
export type Cell = string | number | null

export interface Column {
  name: string
  type: (typeof COLUMN_TYPES)[number]
  help?: string
}

export interface TablePayload {
  kind: 'table'
  title: string
  subtitle: string
  columns: Column[]
  rows: Cell[][]
  notes: string[]
}

export interface Series {
  name: string
  /** For bars, the edges: one more than there are heights. */
  x: number[]
  y: Figure[]
}

export interface ChartPayload extends Titles {
  kind: 'chart'
  style: 'line' | 'bars'
  yScale: 'linear' | 'log'
  series: Series[]
  notes: string[]
}

export interface ImagesPayload {
  kind: 'images'
  title?: string
  subtitle: string
  /** The size of each image on the page. */
  size: Pair
  across: number
  images: { png: string; label?: string }[]
}

export interface ProgressPayload {
  kind: 'progress'
  label: string
  done: number
  total?: number
  state: 'running' | 'finished' | 'stopped'
  facts: [label: string, text: string][]
}

export type Payload = SummaryPayload | HeatmapPayload | TablePayload | ChartPayload | ImagesPayload | ProgressPayload

/** What differs from run to run, kept in the output's metadata so that notebook tests do not compare it. */
export interface RunDetails {
  device?: string
  seconds?: number
  /** Names the tensors behind the output to the kernel that made it. */
  source?: string
}
