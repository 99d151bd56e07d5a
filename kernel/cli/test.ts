import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { type CellResult, checkNotebook, type TestOptions } from '../runner/check.js'
import { type NotebookResult, writeJunit } from '../runner/junit.js'
import { readNotebook } from '../runner/notebook-file.js'
import { EXIT, indented } from './report.js'

/** A folder stands for the notebooks in and below it, but not for Jupyter's checkpoints or a package's own. */
function notebooksIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .flatMap((entry) => {
      const path = join(folder, entry.name)
      return entry.isDirectory() ? notebooksIn(path) : path.endsWith('.ipynb') ? [path] : []
    })
    .sort()
}

function tally(cells: CellResult[]): string {
  const count = (wanted: CellResult['status']): number => cells.filter(({ status }) => status === wanted).length
  const shown = (['passed', 'failed', 'skipped', 'updated'] as const).filter(
    (status, index) => index < 2 || count(status),
  )
  return shown.map((status) => `${count(status)} ${status}`).join(', ')
}

function untested(path: string, error: string): NotebookResult {
  console.error(`warpbook: ${error}`)
  return { path, cells: [], error }
}

async function testOne(path: string, options: TestOptions): Promise<NotebookResult> {
  try {
    const cells = await checkNotebook(readNotebook(path), options)
    const failures = cells.filter(({ status }) => status === 'failed')
    console.log(`${failures.length > 0 ? 'FAIL' : 'ok  '}  ${path} (${tally(cells)})`)
    for (const { name, message } of failures) console.log(indented(`${name}\n${indented(message)}`))
    return { path, cells }
  } catch (error) {
    return untested(path, (error as Error).message)
  }
}

export async function test(paths: string[], { junit, ...options }: TestOptions & { junit?: string }): Promise<void> {
  const results: NotebookResult[] = []
  for (const path of paths) {
    const notebooks = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? notebooksIn(path) : [path]
    if (notebooks.length === 0) results.push(untested(path, `${path}: there are no notebooks in this folder`))
    for (const notebook of notebooks) results.push(await testOne(notebook, options))
  }
  if (junit !== undefined) writeJunit(junit, results)

  const cells = results.flatMap((result) => result.cells)
  console.log(tally(cells))
  if (results.some(({ error }) => error)) process.exitCode = EXIT.couldNotRun
  else if (cells.some(({ status }) => status === 'failed')) process.exitCode = EXIT.failed
}
