// One slice of a heatmap, which can be zoomed and panned down to single elements.
import { colorBar } from '../../../kernel/display/view/colorBar.js'
import { axesMarkup, frameMarkup, outline } from '../../../kernel/display/view/frame.js'
import { asSlices, perAxis, unravel } from '../../../kernel/display/view/geometry.js'
import { describeBlock, needsRings, rings } from '../../../kernel/display/view/heatmap.js'
import { sliceAxes, sliceFrame } from '../../../kernel/display/view/heatmapAxes.js'
import { px } from '../../../kernel/display/view/markup.js'
import type { HeatmapPayload, Pair } from '../../../kernel/display/view/payload.js'
import { cellCounts } from '../../../kernel/display/view/protocol.js'
import { areaOf, button, create, messageOf, onKeys, pointerIn, toDom } from '../dom.js'
import { Readout } from '../readout.js'
import { paint } from './paint.js'
import {
  type AskForTile,
  cellAround,
  contains,
  describeCell,
  fetchTile,
  satisfies,
  savedTile,
  type Tile,
} from './tiles.js'
import { clamp, Viewport } from './viewport.js'

const PATIENCE_MS = 400
const WHEEL_PIXELS_PER_DOUBLING = 150
const KEYS_HELP = 'Arrows move the cursor, plus and minus zoom, and 0 shows everything.'
const ZOOM_HELP = 'Double-click to zoom, or click and scroll. Drag to pan.'

export class SliceView {
  readonly node: HTMLElement
  private readonly view: Viewport
  private readonly canvas: HTMLCanvasElement
  private readonly overlay = create('div', { class: 'warpbook-overlay' })
  private readonly cursorBox = create('div', { class: 'warpbook-cursor', hidden: '' })
  private readonly readout = new Readout()
  private readonly hint = create('span', { class: 'warpbook-hint' })
  private slice = 0
  private saved: Tile
  private fetched?: Tile
  private cursor?: Pair
  private isFetching = false
  /** Why there is no more detail, when there is none. */
  private problem?: string

  constructor(
    private readonly heatmap: HeatmapPayload,
    private readonly levels: Uint8Array,
    private readonly ask: AskForTile,
  ) {
    const frame = sliceFrame(heatmap)
    const [, ...extent] = asSlices(heatmap.shape)
    this.view = new Viewport(extent, frame.size)
    this.saved = savedTile(heatmap, levels, 0)
    const label = `${heatmap.title ?? 'Heatmap'}. ${KEYS_HELP}`
    this.canvas = create('canvas', {
      class: 'warpbook-surface',
      tabindex: 0,
      role: 'application',
      'aria-label': label,
    })
    const picture = toDom(frameMarkup(frame, { x: [], y: [] }, [outline()], colorBar(heatmap, frame.size[0])))
    areaOf(picture).append(this.canvas, this.overlay)
    const help = create('span', { class: 'warpbook-hint warpbook-help' }, ZOOM_HELP)
    const controls = this.needsZoom() ? [...this.zoomButtons(), this.hint, help] : [this.hint]
    const footer = create('div', { class: 'warpbook-toolbar' }, ...controls)
    this.node = create('div', {}, picture, this.readout.node, footer)
    this.listenToPointer()
    this.listenToKeys()
    this.draw()
  }

  showSlice(slice: number): void {
    this.slice = slice
    this.saved = savedTile(this.heatmap, this.levels, slice)
    this.fetched = undefined
    this.update()
  }

  focus(): void {
    this.canvas.focus()
  }

  private needsZoom(): boolean {
    return Math.min(...perAxis((axis) => this.view.size[axis] / this.view.extent[axis])) < 22
  }

  private zoomButtons(): HTMLElement[] {
    const labelled = (label: string) => ({ title: label, 'aria-label': label })
    return [
      button('+', () => this.zoom(2), labelled('Zoom in')),
      button('−', () => this.zoom(1 / 2), labelled('Zoom out')),
      button('Reset', () => this.zoom(0), labelled('Reset zoom')),
    ]
  }

  /** By default about the cursor, or else the middle. */
  private zoom(factor: number, anchor?: Pair): void {
    if (!this.needsZoom()) return
    const { cursor, view } = this
    const about = cursor ? view.pointOf(perAxis((axis) => cursor[axis] + 0.5)) : perAxis((axis) => view.size[axis] / 2)
    view.zoomBy(factor, anchor ?? about)
    if (cursor && !anchor) view.reveal(cursor)
    this.update()
  }

  private listenToPointer(): void {
    const { canvas, view } = this
    let grabbed: Pair | undefined
    canvas.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return
      grabbed = view.placeAt(pointerIn(canvas, event))
      canvas.setPointerCapture(event.pointerId)
    })
    canvas.addEventListener('lostpointercapture', () => {
      grabbed = undefined
    })
    canvas.addEventListener('pointermove', (event) => {
      const point = pointerIn(canvas, event)
      if (grabbed) view.pin(grabbed, point)
      this.cursor = view.elementAt(point)
      if (grabbed) this.draw()
      else this.drawCursor()
      void this.refine()
    })
    for (const type of ['pointerleave', 'blur']) {
      canvas.addEventListener(type, () => {
        this.cursor = undefined
        this.drawCursor()
      })
    }
    canvas.addEventListener('dblclick', (event) => this.zoom(event.shiftKey ? 1 / 4 : 4, pointerIn(canvas, event)))
    const onWheel = (event: WheelEvent): void => {
      // The wheel scrolls the notebook unless the user has picked the picture, or pinches (which sets ctrlKey).
      if (!this.needsZoom() || (document.activeElement !== canvas && !event.ctrlKey && !event.metaKey)) return
      event.preventDefault()
      this.zoom(2 ** clamp(-event.deltaY / WHEEL_PIXELS_PER_DOUBLING, -1, 1), pointerIn(canvas, event))
    }
    canvas.addEventListener('wheel', onWheel, { passive: false })
  }

  private listenToKeys(): void {
    const step = (direction: Pair) => (event: KeyboardEvent) => {
      const { view, cursor } = this
      const { block } = cursor ? this.tileAt(cursor) : this.saved
      const moved = (axis: number): number => direction[axis] * block[axis] * (event.shiftKey ? 10 : 1)
      this.cursor = cursor
        ? perAxis((axis) => clamp(cursor[axis] + moved(axis), 0, view.extent[axis] - 1))
        : view.elementAt([0, 0])
      view.reveal(this.cursor)
      this.update()
    }
    onKeys(this.canvas, {
      ArrowUp: step([-1, 0]),
      ArrowDown: step([1, 0]),
      ArrowLeft: step([0, -1]),
      ArrowRight: step([0, 1]),
      '+': () => this.zoom(2),
      '=': () => this.zoom(2),
      '-': () => this.zoom(1 / 2),
      '0': () => this.zoom(0),
    })
  }

  private update(): void {
    this.draw()
    void this.refine()
  }

  /** Fetches the tile for the view. One request is out at a time, and the next is for wherever the view is by then. */
  private async refine(): Promise<void> {
    const window = this.view.window(this.slice)
    if (this.isFetching || this.tiles().some((tile) => satisfies(tile, window))) return
    this.isFetching = true
    const impatience = setTimeout(() => this.drawHint('Waiting for the kernel…'), PATIENCE_MS)
    try {
      const tile = await fetchTile(this.heatmap, window, this.ask)
      if (tile.slice === this.slice) this.fetched = tile
      this.problem = undefined
    } catch (error) {
      this.problem = messageOf(error)
    }
    clearTimeout(impatience)
    this.isFetching = false
    if (this.problem) this.drawHint()
    else this.update()
  }

  /** The finest last. */
  private tiles(): Tile[] {
    return this.fetched ? [this.saved, this.fetched] : [this.saved]
  }

  private tileAt(element: Pair): Tile {
    return this.fetched && contains(this.fetched, element) ? this.fetched : this.saved
  }

  private draw(): void {
    const { heatmap, view } = this
    if (satisfies(this.saved, view.window(this.slice))) this.fetched = undefined
    paint(this.canvas, this.tiles(), view, heatmap)
    this.canvas.classList.toggle('warpbook-pannable', view.isZoomed)
    const axes = toDom(axesMarkup(sliceAxes(heatmap, view.size, view.start, view.span)))
    this.node.querySelector('.warpbook-axes')?.replaceWith(axes)

    const tile = this.fetched ?? this.saved
    const centerOf = (cell: number): Pair =>
      view.pointOf(
        perAxis((axis) => tile.start[axis] + (unravel(cell, cellCounts(tile))[axis] + 0.5) * tile.block[axis]),
      )
    const isFine = needsRings(perAxis((axis) => view.cellSize[axis] * tile.block[axis]))
    this.overlay.replaceChildren(...(isFine ? rings(heatmap, tile.levels, centerOf).map(toDom) : []), this.cursorBox)
    this.drawCursor()
    this.drawHint()
  }

  private drawHint(message = this.problem): void {
    const { depth, block } = this.fetched ?? this.saved
    this.hint.textContent = message ?? describeBlock([depth, ...block]) ?? ''
  }

  private drawCursor(): void {
    const { cursor, view } = this
    this.cursorBox.hidden = !cursor
    if (!cursor) {
      this.readout.hide()
      return
    }
    const { from, to } = cellAround(this.tileAt(cursor), cursor)
    const [[top, left], [bottom, right]] = [view.pointOf(from), view.pointOf(to)]
    this.readout.show(describeCell(this.heatmap, this.tileAt(cursor), cursor), this.canvas, [top, right])
    Object.assign(this.cursorBox.style, {
      top: px(top),
      left: px(left),
      height: px(bottom - top),
      width: px(right - left),
    })
  }
}
