import type { Rewritten } from './edits.js'

/** The name under which a rewritten cell reaches its `CellLink`. */
export const LINK = '__cell'
/** The name under which a rewritten cell reaches the operator functions. */
export const OPERATORS = '__op'
/** Starts the name of the function that one operator of a cell became. */
export const SITE_PREFIX = '__site'
/** Goes before a variable's name where the plain name would replace one of Node's own globals. */
export const RENAMED_PREFIX = '__user_'
/** What a cell's function receives, in order. */
export const CELL_PARAMETERS = [
  LINK,
  OPERATORS,
  'require',
  '__dirname',
  'setTimeout',
  'setInterval',
  'setImmediate',
] as const

/** The displays that every cell can call without an import. */
export const DISPLAY_NAMES = ['display', 'heatmap', 'gradTable', 'histogram', 'plot', 'images', 'progress'] as const

/** A fault that stops a cell before it runs, with offsets into the cell. */
export interface Problem {
  message: string
  start: number
  end: number
}

/** The three rewritings between a cell and the code that runs, in the order they were made. */
export interface CellStages {
  typescript: Rewritten
  /** Without a source map, the text is that of the stage before. */
  javascript: { text: string; sourceMap?: string }
  script: Rewritten
}

export interface RunnableCell {
  kind: 'code'
  stages: CellStages
  /** The globals that the cell's `let`, `const`, functions, classes, enums and imports assign. */
  declared: string[]
  /** The globals of its `var`s, which exist from the start of the cell. */
  hoisted: string[]
}

export interface RejectedCell {
  kind: 'rejected'
  name: 'SyntaxError' | 'TypeCheckError'
  problems: Problem[]
}

/** A cell that tslab's `@module` comment turns into a file that other cells can import. */
export interface ModuleCell {
  kind: 'module'
  path: string
}

export type CompiledCell = RunnableCell | RejectedCell | ModuleCell

export interface Completions {
  start: number
  end: number
  matches: { text: string; kind: string; signature?: string }[]
}

export interface Description {
  text: string
  /** The global and the properties that lead to the live value, if the cursor is on a notebook variable. */
  path?: string[]
}

export type Completeness = { status: 'complete' | 'invalid' } | { status: 'incomplete'; indent: string }

export interface CompilerSettings {
  directory: string
  /** Globals that a notebook variable must hide from cells only, because libraries rely on them. */
  reservedNames: string[]
}
