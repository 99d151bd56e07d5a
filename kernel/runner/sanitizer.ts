// Reads nbval's sanitiser files: pairs of a `regex:` line and a `replace:` line.
import { readFileSync } from 'node:fs'
import { about, FileError } from '../io/file-error.js'

function patternOf(source: string): RegExp {
  try {
    return new RegExp(source, 'g')
  } catch (error) {
    throw new FileError((error as Error).message)
  }
}

export function readSanitizer(path: string): (text: string) => string {
  const rules = about(path, () => {
    const pairs = [...readFileSync(path, 'utf8').matchAll(/^regex: (.*)\r?\nreplace: (.*)$/gm)]
    if (pairs.length === 0) throw new FileError('it has no "regex: ..." line followed by a "replace: ..." line')
    // Python writes a group as \1, and gives $ no meaning.
    return pairs.map(([, regex, replace]) => ({
      pattern: patternOf(regex),
      replacement: replace.replaceAll('$', '$$$$').replace(/\\(\d)/g, '$$$1'),
    }))
  })
  return (text) => rules.reduce((result, { pattern, replacement }) => result.replace(pattern, replacement), text)
}
