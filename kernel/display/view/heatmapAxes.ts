// The size, ticks and printed values of one slice of a heatmap, at any zoom.
import { formatElement } from './format.js'
import { type Axes, CHARACTER_WIDTH, type Frame, labelWidth, type Tick } from './frame.js'
import { asSlices, sliceSize } from './geometry.js'
import { library } from './libraries.js'
import type { HeatmapPayload, Pair } from './payload.js'

const MAX_PRINTED: Pair = [20, 16]
const LABEL_PITCH = 13

/** A cell's value as it is printed inside the cell. */
export function printedValue(value: number, dtype: string): string {
  const isLong = Math.abs(value) < 1 || Math.abs(value) >= 1e6
  return formatElement(value, dtype, isLong ? 2 : 3)
}

export function widthToPrint(texts: readonly string[]): number {
  return Math.max(...texts.map((text) => text.length)) * CHARACTER_WIDTH + 4
}

/** The text of every cell, if the tensor is small enough to print whole. */
export function printedValues({ shape, dtype, values }: HeatmapPayload): string[] | undefined {
  const [, rows, columns] = asSlices(shape)
  if (rows > MAX_PRINTED[0] || columns > MAX_PRINTED[1]) return undefined
  return values?.map((value) => printedValue(Number(value), dtype))
}

function mustTurn({ shape, columnLabels }: HeatmapPayload, width: number): boolean {
  return columnLabels !== undefined && labelWidth(columnLabels) - 4 > width / asSlices(shape)[2]
}

export function sliceFrame(heatmap: HeatmapPayload): Frame {
  const { shape, rowLabels, columnLabels, xLabel, yLabel } = heatmap
  const [, rows, columns] = asSlices(shape)
  let size = sliceSize([rows, columns])
  const printed = printedValues(heatmap)
  if (printed)
    size = [Math.max(size[0], rows * 22), columns * Math.ceil(Math.max(size[1] / columns, widthToPrint(printed) + 4))]
  const left = shape.length < 2 && !rowLabels ? 4 : labelWidth(rowLabels ?? [String(rows - 1)])
  const below = columnLabels && mustTurn(heatmap, size[1]) ? labelWidth(columnLabels) : 20
  return { size, margins: [left, below], xLabel, yLabel }
}

/** Ticks at the middles of elements, at least `pitch` pixels apart, for the `span` elements from `start` on. */
function indexTicks(start: number, span: number, pixels: number, pitch: number, labels?: string[]): Tick[] {
  const room = Math.max(1, Math.floor(pixels / pitch))
  // d3 rounds a step to the nearest round number, which can be smaller than the labels need.
  const roundStep = library('d3-array').tickStep(0, span * 1.6, room)
  const step = span <= room ? 1 : labels ? Math.ceil(span / room) : Math.max(1, roundStep)
  const ticks: Tick[] = []
  for (let index = Math.max(0, Math.ceil((start - 0.5) / step) * step); index + 0.5 <= start + span; index += step) {
    ticks.push({ at: ((index + 0.5 - start) / span) * pixels, text: labels?.[index] ?? String(index) })
  }
  return ticks
}

export function sliceAxes(heatmap: HeatmapPayload, [height, width]: Pair, start: Pair, span: Pair): Axes {
  const { shape, rowLabels, columnLabels } = heatmap
  const turned = mustTurn(heatmap, width)
  const numberPitch = labelWidth([String(asSlices(shape)[2] - 1)]) + 6
  const columnPitch = !columnLabels ? numberPitch : turned ? LABEL_PITCH : 1
  return {
    y:
      shape.length < 2 && !rowLabels
        ? []
        : indexTicks(start[0], span[0], height, rowLabels ? LABEL_PITCH : 20, rowLabels),
    x: shape.length < 1 ? [] : indexTicks(start[1], span[1], width, columnPitch, columnLabels),
    turnedWidth: turned ? Math.max(LABEL_PITCH, Math.min(width / span[1] - 4, 40)) : undefined,
  }
}
