import { readFileSync } from 'node:fs'
import { basename, dirname } from 'node:path'

const LIBRARY_REFERENCE = /^\/\/\/ <reference .*/gm

/**
 * New contents for the standard library's files among `programFiles`: all the declarations go into `root`, in the
 * program's order, and the other files are left empty. Each cell gets a new checker, which has to merge the parts
 * of an interface that lie in different files. The parts in one file are merged once, when it is parsed.
 */
export function joinLibrary(programFiles: readonly string[], root: string): Map<string, string> {
  const folder = dirname(programFiles.find((path) => basename(path) === root) ?? '')
  const parts = programFiles.filter((path) => dirname(path) === folder)
  const whole = parts.map((path) => readFileSync(path, 'utf8').replace(LIBRARY_REFERENCE, '')).join('\n')
  return new Map(parts.map((path) => [path, basename(path) === root ? whole : '']))
}
