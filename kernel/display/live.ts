import { atCellEnd, type Bundle, displayHost, finishCell } from './host.js'
import { show } from './output.js'

const MIN_INTERVAL_MS = 100
/** Waiting this many times as long as a redraw takes keeps redrawing under 2% of the loop's time. */
const WAIT_PER_REDRAW = 80

export interface LiveView {
  /** Reads any tensors that were set aside. This waits for the device, so it is not counted as drawing time. */
  collect(): void
  /** `isSettled` says that no more changes are expected, so this state may be the one that the notebook saves. */
  draw(isSettled: boolean): Bundle
}

/** One output that is redrawn in place, as often as the loop that changes it can afford. */
export class LiveOutput {
  private readonly id = crypto.randomUUID()
  private readonly host = displayHost()
  private due = performance.now() + MIN_INTERVAL_MS
  private lastCost = 0
  /** Set from a change until the view is next settled. */
  private cancelSettling: (() => void) | undefined
  /** Set while a change has not been drawn. It fires only if the loop yields, which covers asynchronous loops. */
  private catchUp: NodeJS.Timeout | undefined

  constructor(private readonly view: LiveView) {
    this.host?.show(view.draw(false), this.id)
    this.cancelSettling = atCellEnd(this.settle)
    // A plain script is one cell, which ends with the process.
    if (!this.host && !process.listeners('exit').includes(finishCell)) process.once('exit', finishCell)
  }

  /** Cheap enough to call at every step. */
  changed(): void {
    this.cancelSettling ??= atCellEnd(this.settle)
    const now = performance.now()
    if (now >= this.due) this.redraw()
    else this.catchUp ??= setTimeout(() => this.redraw(), this.due - now).unref()
  }

  /** Sends the present state now. Without a host, this is the only state that is printed. */
  readonly settle = (): void => {
    if (!this.cancelSettling) return
    this.cancelSettling()
    this.cancelSettling = undefined
    this.redraw()
    if (!this.host) show(this.view.draw(true))
  }

  private redraw(): void {
    clearTimeout(this.catchUp)
    this.catchUp = undefined
    this.view.collect()
    const start = performance.now()
    this.host?.update(this.view.draw(!this.cancelSettling), this.id)
    const end = performance.now()
    // The lesser of two costs, so that one slow redraw (cold code, a collection) does not freeze the view for long.
    this.due = end + Math.max(MIN_INTERVAL_MS, WAIT_PER_REDRAW * Math.min(end - start, this.lastCost))
    this.lastCost = end - start
  }
}
