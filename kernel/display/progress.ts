import type { Bundle } from './host.js'
import { checkOptions, describe, TEXT, wholeNumber } from './input.js'
import { LiveOutput } from './live.js'
import { toBundle } from './output.js'
import { holdScalar, readScalars, type Scalar } from './scalars.js'
import { formatNumber } from './view/format.js'
import type { ProgressPayload } from './view/payload.js'
import { progressMarkup, progressText } from './view/progress.js'

export interface ProgressOptions {
  label?: string
  /** How many items there are, for an iterable that has no `length` or `size`. */
  total?: number
}

export interface Progress<Item> extends Iterable<Item> {
  /** Shows named figures beside the bar. A tensor is read only when the bar is redrawn. */
  set(figures: Readonly<Record<string, Scalar>>): void
}

/**
 * Counts from 0 up to `steps`, or goes through the items, and shows a bar with the rate and the time left.
 *
 * @example for (const step of progress(2000)) trainStep()
 */
export function progress(steps: number, options?: ProgressOptions): Progress<number>
export function progress<Item>(items: Iterable<Item>, options?: ProgressOptions): Progress<Item>
export function progress(source: number | Iterable<unknown>, options: ProgressOptions = {}): Progress<unknown> {
  const count = wholeNumber(0)
  checkOptions('progress', options, { label: TEXT, total: count })
  if (typeof source === 'number' ? !count.accepts(source) : typeof source?.[Symbol.iterator] !== 'function') {
    throw new TypeError(`progress: expected ${count.expected} or an iterable, got ${describe(source)}`)
  }
  const figures = new Map<string, Scalar>()
  return {
    set(values) {
      for (const [name, value] of Object.entries(values)) figures.set(name, holdScalar('progress', value))
    },
    [Symbol.iterator]() {
      const items = typeof source === 'number' ? countTo(source) : source[Symbol.iterator]()
      return new ProgressIterator(items, options.label ?? '', options.total ?? lengthOf(source), figures)
    },
  }
}

function countTo(steps: number): Iterator<number> {
  let step = 0
  return { next: () => (step < steps ? { done: false, value: step++ } : { done: true, value: undefined }) }
}

function lengthOf(source: number | Iterable<unknown>): number | undefined {
  if (typeof source === 'number') return source
  if (source instanceof Map || source instanceof Set) return source.size
  return Array.isArray(source) || ArrayBuffer.isView(source) ? (source as unknown[]).length : undefined
}

class ProgressIterator<Item> implements Iterator<Item> {
  private started = 0
  private isFinished = false
  private readonly startTime = performance.now()
  private facts: ProgressPayload['facts'] = []
  private readonly output: LiveOutput

  constructor(
    private readonly items: Iterator<Item>,
    private readonly label: string,
    private readonly total: number | undefined,
    private readonly figures: Map<string, Scalar>,
  ) {
    this.output = new LiveOutput({ collect: () => this.collect(), draw: (isSettled) => this.draw(isSettled) })
  }

  next(): IteratorResult<Item> {
    const result = this.items.next()
    if (this.isFinished) return result
    this.started++
    this.isFinished = result.done === true
    this.output.changed()
    if (this.isFinished) this.output.settle()
    return result
  }

  /** Called by `break`, `return` and `throw`. */
  return(): IteratorResult<Item> {
    this.output.settle()
    return this.items.return?.() ?? { done: true, value: undefined }
  }

  private collect(): void {
    const values = readScalars([...this.figures.values()])
    this.facts = [...this.figures.keys()].map((name, index) => [name, formatNumber(values[index])])
  }

  private draw(isSettled: boolean): Bundle {
    const { label, total, facts } = this
    const state = this.isFinished ? 'finished' : isSettled ? 'stopped' : 'running'
    const payload: ProgressPayload = {
      kind: 'progress',
      label,
      done: Math.max(0, this.started - 1),
      total,
      state,
      facts,
    }
    const details = { seconds: (performance.now() - this.startTime) / 1000 }
    // The saved state keeps its timing in the metadata alone, so that two runs of a notebook compare equal.
    const shown = state === 'running' ? details : {}
    return toBundle(payload, { markup: progressMarkup(payload, shown), text: progressText(payload, shown) }, details)
  }
}
