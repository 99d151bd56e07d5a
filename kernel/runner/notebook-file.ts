// Reads and writes nbformat 4. Fields that are not named here pass through untouched.
import { resolve } from 'node:path'
import { stringify } from 'safe-stable-stringify'
import * as v from 'valibot'
import { readFile, replaceFile } from '../io/bytes.js'
import { about, FileError } from '../io/file-error.js'

const LANGUAGES = ['typescript', 'javascript']

const multiline = v.union([v.string(), v.array(v.string())])
const record = v.record(v.string(), v.unknown())
const amount = v.optional(v.pipe(v.number(), v.minValue(0)))
const settings = v.optional(
  v.strictObject({ rtol: amount, atol: amount, timeout: amount, sanitizeWith: v.optional(v.string()) }),
)

const output = v.variant('output_type', [
  v.looseObject({ output_type: v.literal('stream'), name: v.string(), text: multiline }),
  v.looseObject({ output_type: v.picklist(['display_data', 'execute_result']), data: record }),
  v.looseObject({
    output_type: v.literal('error'),
    ename: v.string(),
    evalue: v.string(),
    traceback: v.array(v.string()),
  }),
])

const codeCell = v.looseObject({
  cell_type: v.literal('code'),
  source: multiline,
  metadata: v.looseObject({ tags: v.optional(v.array(v.string())), warpbook: settings }),
  execution_count: v.nullable(v.number()),
  outputs: v.array(output),
})

const notebookSchema = v.looseObject({
  metadata: v.looseObject({
    kernelspec: v.optional(v.looseObject({ language: v.optional(v.string()) })),
    warpbook: settings,
  }),
  cells: v.array(v.variant('cell_type', [codeCell, v.looseObject({ cell_type: v.picklist(['markdown', 'raw']) })])),
})

export type Output = v.InferOutput<typeof output>
export type CodeCell = v.InferOutput<typeof codeCell>
export type Notebook = v.InferOutput<typeof notebookSchema>

export interface NotebookFile {
  path: string
  /** As it was read, to tell whether something else has saved it since. */
  text: string
  notebook: Notebook
}

/** A notebook may store any text as a list of lines. */
export const joinLines = (text: unknown): string => [text].flat().join('')

export const splitLines = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? []

export const codeCells = (notebook: Notebook): CodeCell[] => notebook.cells.filter((cell) => cell.cell_type === 'code')

function readText(path: string): string {
  const bytes = readFile(path, (source) => source.read(0, source.size))
  try {
    // Strictly, since saving would otherwise replace the characters that were misread.
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {
    throw new FileError('a notebook must be saved as UTF-8')
  }
}

function parseJson(text: string): { nbformat?: unknown } | null {
  try {
    return JSON.parse(text)
  } catch (error) {
    throw new FileError(`this is not a notebook, because it is not JSON: ${(error as Error).message}`)
  }
}

function parseNotebook(text: string): Notebook {
  const json = parseJson(text)
  const version = json?.nbformat
  if (typeof version !== 'number') throw new FileError('this is not a notebook: it has no nbformat number')
  if (version !== 4) {
    const remedy = version < 4 ? '. Convert it with: jupyter nbconvert --to notebook --inplace' : ''
    throw new FileError(`this is nbformat ${version}, and Warpbook reads nbformat 4${remedy}`)
  }
  const parsed = v.safeParse(notebookSchema, json)
  if (!parsed.success) throw new FileError(`${v.getDotPath(parsed.issues[0])}: ${parsed.issues[0].message}`)
  const language = parsed.output.metadata.kernelspec?.language
  if (language && !LANGUAGES.includes(language.toLowerCase()))
    throw new FileError(`this is a ${language} notebook, and Warpbook runs TypeScript`)
  return json as Notebook
}

export function readNotebook(path: string): NotebookFile {
  return about(path, () => {
    const text = readText(path)
    return { path, text, notebook: parseNotebook(text) }
  })
}

/** Saves atomically, laid out as Jupyter does it, so that a diff shows only what changed. */
export function saveNotebook({ path, text, notebook }: NotebookFile, destination: string = path): void {
  about(destination, () => {
    if (resolve(destination) === resolve(path) && readText(path) !== text)
      throw new FileError('the file changed while the notebook ran, so it was left as it is')
    replaceFile(destination, (sink) => sink(Buffer.from(`${stringify(notebook, null, 1)}\n`)))
  })
}
