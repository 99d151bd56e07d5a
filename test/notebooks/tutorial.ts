import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { root } from '../kernel/client.js'

export const FIRST_TUTORIAL = join(root, 'notebooks/01-first-steps.ipynb')

export const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'))

export const codeCellsOf = (notebook) => notebook.cells.filter((cell) => cell.cell_type === 'code')

/** The place among the code cells of the first one that holds this text. */
export const cellWith = (notebook, text) =>
  codeCellsOf(notebook).findIndex((cell) => cell.source.join('').includes(text))
