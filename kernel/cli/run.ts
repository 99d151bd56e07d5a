import { accessSync, constants } from 'node:fs'
import { dirname } from 'node:path'
import { counted } from '../display/view/format.js'
import { about } from '../io/file-error.js'
import { executeNotebook, keepOutputs } from '../runner/execute.js'
import { readNotebook, saveNotebook } from '../runner/notebook-file.js'
import { EXIT } from './report.js'

export interface RunOptions {
  output?: string
  timeout?: number
}

/** A run that fails is saved only to a separate file, so the notebook keeps its last good outputs. */
export async function run(path: string, { output, timeout }: RunOptions): Promise<void> {
  const file = readNotebook(path)
  const destination = output ?? path
  // Now, rather than after a long run.
  about(`cannot save ${destination}`, () => accessSync(dirname(destination), constants.W_OK))
  const result = await executeNotebook(file, { timeout })
  const failed = result.cells.find(({ error }) => error)
  if (failed) {
    console.error(`${path}: cell ${failed.number} failed\n${failed.error}`)
    process.exitCode = EXIT.failed
    if (output === undefined) return
    // Older outputs below the failure would pass for this run's.
    for (const later of result.cells.slice(failed.number)) later.skipped = undefined
  }
  keepOutputs(file, result)
  saveNotebook(file, destination)
  for (const { number, skipped } of result.cells) if (skipped) console.log(`Skipped cell ${number}: ${skipped}`)
  const count = result.cells.filter(({ executionCount }) => executionCount !== null).length
  console.log(`Ran ${counted(count, 'cell')} and saved ${destination}`)
}
