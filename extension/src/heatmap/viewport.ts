import { perAxis } from '../../../kernel/display/view/geometry.js'
import type { Pair } from '../../../kernel/display/view/payload.js'
import { TILE_SIDE, type TileWindow } from '../../../kernel/display/view/protocol.js'

/** Zooming stops when cells are this many pixels across, enough to print a value in each. */
const LARGEST_CELL = 56

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high)
}

/** The part of a slice that is in view. Places are in elements and points in pixels, both down and then across. */
export class Viewport {
  start: Pair = [0, 0]
  private zoom = 1
  private readonly smallestCell: number

  constructor(
    readonly extent: Pair,
    readonly size: Pair,
  ) {
    this.smallestCell = Math.min(size[0] / extent[0], size[1] / extent[1])
  }

  /** Elements in view. The more crowded axis zooms first, so a tall, thin matrix keeps all its columns. */
  get span(): Pair {
    return perAxis((axis) => clamp(this.size[axis] / (this.smallestCell * this.zoom), 1, this.extent[axis]))
  }

  get cellSize(): Pair {
    const { span } = this
    return perAxis((axis) => this.size[axis] / span[axis])
  }

  get isZoomed(): boolean {
    return this.zoom > 1
  }

  pointOf(place: Pair): Pair {
    const { cellSize } = this
    return perAxis((axis) => (place[axis] - this.start[axis]) * cellSize[axis])
  }

  placeAt(point: Pair): Pair {
    const { cellSize } = this
    return perAxis((axis) => this.start[axis] + point[axis] / cellSize[axis])
  }

  elementAt(point: Pair): Pair {
    return perAxis((axis) => clamp(Math.floor(this.placeAt(point)[axis]), 0, this.extent[axis] - 1))
  }

  /** What is under `anchor` stays there. */
  zoomBy(factor: number, anchor: Pair): void {
    const place = this.placeAt(anchor)
    this.zoom = Math.max(1, Math.min(this.zoom * factor, LARGEST_CELL / this.smallestCell))
    this.pin(place, anchor)
  }

  /** Pans so that `place` is at `point`, as nearly as the edges allow. */
  pin(place: Pair, point: Pair): void {
    const { span, cellSize } = this
    this.start = perAxis((axis) => clamp(place[axis] - point[axis] / cellSize[axis], 0, this.extent[axis] - span[axis]))
  }

  /** Pans no further than it takes to bring an element wholly into view. */
  reveal(element: Pair): void {
    const { span } = this
    this.pin(
      perAxis((axis) => clamp(this.start[axis], element[axis] + 1 - span[axis], element[axis])),
      [0, 0],
    )
  }

  /** The tile that covers the view. Blocks are aligned powers of two, so cells keep their values while panning. */
  window(slice: number): TileWindow {
    const { span } = this
    const block = perAxis((axis) => 2 ** Math.max(0, Math.ceil(Math.log2(span[axis] / TILE_SIDE))))
    const edge = (axis: number, place: number, round: (cells: number) => number): number =>
      Math.min(round(place / block[axis]) * block[axis], this.extent[axis])
    return {
      slice,
      block,
      start: perAxis((axis) => edge(axis, this.start[axis], Math.floor)),
      stop: perAxis((axis) => edge(axis, this.start[axis] + span[axis], Math.ceil)),
    }
  }
}
