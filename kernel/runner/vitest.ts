// `warpbook/vitest`: notebooks as vitest suites.
import { fileURLToPath } from 'node:url'
import { beforeAll, describe, test } from 'vitest'
import { type CellResult, cellName, checkNotebook, type TestOptions } from './check.js'
import { codeCells, readNotebook } from './notebook-file.js'

export type { TestOptions }

/** Declares a suite that runs the notebook once, as `warpbook test` does, with a test for each code cell. */
export function testNotebook(notebook: string | URL, options: TestOptions = {}): void {
  const file = readNotebook(notebook instanceof URL ? fileURLToPath(notebook) : notebook)
  describe(file.path, () => {
    let results: CellResult[]
    const noLimitButEachCells = 0
    beforeAll(async () => {
      results = await checkNotebook(file, options)
    }, noLimitButEachCells)

    for (const [index, cell] of codeCells(file.notebook).entries()) {
      test(cellName(cell, index + 1), ({ skip }) => {
        const { status, message } = results[index]
        if (status === 'skipped') skip(message)
        if (status === 'failed') throw new Error(message)
      })
    }
  })
}
