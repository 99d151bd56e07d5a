import { inspect } from 'node:util'
import { Tensor } from '../tensor/index.js'
import type { Bundle } from './host.js'
import { describe } from './input.js'
import { show, textBundle } from './output.js'
import { reportBundle } from './reports.js'
import { summaryBundle } from './summary.js'

const DISPLAY_METHOD = Symbol.for('Jupyter.display')

/**
 * The rich output for a tensor, a report or an object with a `Symbol.for('Jupyter.display')` method.
 * @internal
 */
export function bundleOf(value: unknown): Bundle | undefined {
  if (value instanceof Tensor) return summaryBundle(value)
  const method = (value as { [DISPLAY_METHOD]?: unknown } | null | undefined)?.[DISPLAY_METHOD]
  if (typeof method !== 'function') return reportBundle(value)
  const data: unknown = method.call(value)
  const types = typeof data === 'object' && data !== null ? Object.keys(data) : []
  if (types.length === 0 || !types.every((type) => type.includes('/'))) {
    throw new TypeError(`Symbol.for('Jupyter.display') must return an object keyed by MIME type, got ${describe(data)}`)
  }
  const encoded = Object.entries(data as object).map(([type, content]) => [
    type,
    content instanceof Uint8Array ? Buffer.from(content).toString('base64') : content,
  ])
  return { data: Object.fromEntries(encoded), metadata: {} }
}

/**
 * Shows each value now, as it would be shown as a cell's result: a tensor as its summary, an object with a
 * `Symbol.for('Jupyter.display')` method as whatever that returns, and anything else as text.
 *
 * @example display(weights, bias)
 */
export function display(...values: unknown[]): void {
  for (const value of values) show(bundleOf(value) ?? textBundle(typeof value === 'string' ? value : inspect(value)))
}
