import { px } from '../../kernel/display/view/markup.js'
import type { Pair } from '../../kernel/display/view/payload.js'
import { create } from './dom.js'

const OFFSET = 10

/** A label that floats beside the cursor and says what is there. Screen readers announce it. */
export class Readout {
  /** Goes anywhere inside the output, outside the picture's scrolling frame, which would clip it. */
  readonly node = create('div', { class: 'warpbook-readout', role: 'status' })

  /** `point` is in pixels down and across from the corner of `surface`. */
  show(text: string, surface: HTMLElement, point: Pair): void {
    const { node } = this
    node.textContent = text
    const outer = (node.offsetParent ?? surface).getBoundingClientRect()
    const inner = surface.getBoundingClientRect()
    const top = inner.top - outer.top + point[0] - node.offsetHeight - OFFSET
    const left = Math.min(inner.left - outer.left + point[1] + OFFSET, outer.width - node.offsetWidth)
    node.style.translate = `${px(Math.max(0, left))} ${px(Math.max(0, top))}`
  }

  hide(): void {
    this.node.textContent = ''
  }
}
