import junit, { type Builder } from 'junit-report-builder'
import type { CellResult } from './check.js'

export interface NotebookResult {
  path: string
  cells: CellResult[]
  /** Why it could not be tested at all. */
  error?: string
}

/** XML has no way to write most control characters, or half of a surrogate pair. */
const forXml = (text: string): string =>
  text.replace(/[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, '\ufffd')

/** A suite for each notebook, and a case for each code cell. */
export function writeJunit(destination: string, notebooks: NotebookResult[]): void {
  // Its types describe an ES module, and it ships CommonJS.
  const report = (junit as unknown as Builder).newBuilder()
  for (const { path, cells, error } of notebooks) {
    const suite = report.testSuite().name(forXml(path))
    const newCase = (name: string) => suite.testCase().className(forXml(path)).file(forXml(path)).name(forXml(name))
    if (error) newCase('notebook').error(forXml(error))
    for (const { name, seconds, status, message } of cells) {
      const testCase = newCase(name).time(Number(seconds.toFixed(3)))
      if (status === 'skipped') testCase.skipped()
      if (status === 'failed') testCase.failure(forXml(message.split('\n', 1)[0])).stacktrace(forXml(message))
    }
  }
  report.writeTo(destination)
}
