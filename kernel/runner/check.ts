// Tests a notebook: reruns it, and judges each cell against the outputs that it saved.
import { dirname, resolve } from 'node:path'
import { compareOutputs, type Rules } from './compare.js'
import { type CellRun, executeNotebook, keepOutputs } from './execute.js'
import { marksOf } from './marks.js'
import { type CodeCell, codeCells, joinLines, type NotebookFile, saveNotebook } from './notebook-file.js'
import { MOST_DIFFERENCES } from './numbers.js'
import { readSanitizer } from './sanitizer.js'

/** A notebook's metadata, and then a cell's, override the first four. */
export interface TestOptions {
  /** Numbers match within `atol + rtol * |saved|`. */
  rtol?: number
  atol?: number
  /** Seconds for each cell. 0 is no limit. */
  timeout?: number
  /** A file of patterns to replace in text before comparing it, in nbval's format. */
  sanitizeWith?: string
  /** Compares only the cells marked `nbval-check-output`. */
  lax?: boolean
  /** Saves the new outputs of the cells that differ, if no cell fails. */
  update?: boolean
}

export interface CellResult {
  name: string
  seconds: number
  status: 'passed' | 'failed' | 'skipped' | 'updated'
  /** Why it failed or was skipped. */
  message: string
}

const DEFAULTS = { rtol: 1e-4, atol: 1e-6, timeout: 600 }
const LONGEST_TITLE = 60

export function cellName({ source }: CodeCell, number: number): string {
  const firstLine = [...joinLines(source).trim().split(/\r?\n/, 1)[0]]
  return `cell ${number}: ${firstLine.slice(0, LONGEST_TITLE).join('')}${firstLine.length > LONGEST_TITLE ? '…' : ''}`
}

function rulesOf({ path, notebook }: NotebookFile, cell: CodeCell, options: TestOptions): Rules {
  const own = { ...notebook.metadata.warpbook, ...cell.metadata.warpbook }
  const sanitizer = own.sanitizeWith === undefined ? options.sanitizeWith : resolve(dirname(path), own.sanitizeWith)
  return {
    rtol: own.rtol ?? options.rtol ?? DEFAULTS.rtol,
    atol: own.atol ?? options.atol ?? DEFAULTS.atol,
    sanitize: sanitizer === undefined ? (text) => text : readSanitizer(sanitizer),
  }
}

function mismatchOf({ cell, outputs }: CellRun, rules: Rules, { lax, update }: TestOptions): string | undefined {
  // As in nbval, a cell that was saved without being run has only to run.
  if (cell.execution_count === null && cell.outputs.length === 0)
    return update && outputs.length > 0 ? 'new' : undefined
  // A cell that is too inexact for nbval can still be compared here, by giving it a tolerance.
  const hasTolerance = (cell.metadata.warpbook?.rtol ?? cell.metadata.warpbook?.atol) !== undefined
  if (!hasTolerance && !(marksOf(cell).isCompared ?? !lax)) return undefined
  const differences = compareOutputs(cell.outputs, outputs, rules)
  if (differences.length === 0) return undefined
  const lines = differences
    .slice(0, MOST_DIFFERENCES)
    .map(({ where, saved, got }) => `${where}: saved ${saved}, got ${got}`)
  if (differences.length > MOST_DIFFERENCES) lines.push('and more')
  return [...lines, `(rtol ${rules.rtol}, atol ${rules.atol})`].join('\n')
}

export async function checkNotebook(file: NotebookFile, options: TestOptions): Promise<CellResult[]> {
  // First, so that a bad sanitiser does not cost a run.
  const rules = codeCells(file.notebook).map((cell) => rulesOf(file, cell, options))
  const run = await executeNotebook(file, { timeout: options.timeout ?? DEFAULTS.timeout, isTest: true })
  const mayUpdate = options.update && !run.cells.some(({ error }) => error)
  const results = run.cells.map((cellRun): CellResult => {
    const { cell, number, seconds, skipped, error } = cellRun
    const base = { name: cellName(cell, number), seconds }
    if (skipped) return { ...base, status: 'skipped', message: skipped }
    const message = error ?? mismatchOf(cellRun, rules[number - 1], { ...options, update: mayUpdate }) ?? ''
    return { ...base, status: message === '' ? 'passed' : mayUpdate ? 'updated' : 'failed', message }
  })
  const updated = run.cells.filter((_, index) => results[index].status === 'updated')
  if (updated.length > 0) {
    keepOutputs(file, { ...run, cells: updated })
    saveNotebook(file)
  }
  return results
}
