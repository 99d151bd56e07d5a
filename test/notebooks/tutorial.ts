import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { root } from '../kernel/client.js'

export const FIRST_TUTORIAL = join(root, 'notebooks/01-first-steps.ipynb')

export const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'))

export const codeCellsOf = (notebook) => notebook.cells.filter((cell) => cell.cell_type === 'code')

/** The place among the code cells of the first one that holds this text. */
export const cellWith = (notebook, text) =>
  codeCellsOf(notebook).findIndex((cell) => cell.source.join('').includes(text))

/** Each cell is its source, or the fields in which it differs from a code cell that has not run. */
export function notebookWith(cells, metadata = {}) {
  const blank = { cell_type: 'code', metadata: {}, execution_count: null, outputs: [] }
  const filled = cells.map((cell) => ({ ...blank, ...(typeof cell === 'string' ? { source: cell } : cell) }))
  return { nbformat: 4, nbformat_minor: 4, metadata, cells: filled }
}
