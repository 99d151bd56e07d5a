// Each cell gets a new program and a new checker. Both cost more for each file, and the checker has to merge the parts
// of an interface that lie in different files. The parts in one file are merged once, when it is parsed.
import { readFileSync } from 'node:fs'
import { dirname } from 'node:path'

const REFERENCE = /^\/\/\/ <reference .*/gm
const MODULE_STATEMENT = /^(?:import|export)\b/m

/**
 * New contents for those of `programFiles` that lie in the folder of `root`. Their global declarations all move into
 * `root`, in the program's order. A module cannot be joined, so `root` refers to it.
 */
export function joinLibrary(programFiles: readonly string[], root: string): Map<string, string> {
  const contents = new Map<string, string>()
  const references: string[] = []
  const parts: string[] = []
  for (const path of programFiles.filter((path) => path.startsWith(`${dirname(root)}/`))) {
    const text = readFileSync(path, 'utf8')
    if (MODULE_STATEMENT.test(text)) references.push(`/// <reference path=${JSON.stringify(path)} />`)
    else {
      parts.push(text.replace(REFERENCE, ''))
      contents.set(path, '')
    }
  }
  return contents.set(root, [...references, ...parts].join('\n'))
}
