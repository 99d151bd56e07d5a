import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { marksOf } from '../../kernel/runner/marks.js'
import { readNotebook, saveNotebook } from '../../kernel/runner/notebook-file.js'
import { readSanitizer } from '../../kernel/runner/sanitizer.js'
import { workspace } from '../cli/command.js'
import { FIRST_TUTORIAL, notebookWith } from './tutorial.js'

const { folder } = workspace()

function written(contents) {
  const path = join(folder, 'file')
  writeFileSync(path, typeof contents === 'string' || Buffer.isBuffer(contents) ? contents : JSON.stringify(contents))
  return path
}

test.each([
  ['', 'the file is empty'],
  ['<<<<<<< HEAD\n{}', 'it is not JSON'],
  ['null', 'it has no nbformat number'],
  [Buffer.from('{"nbformat": 4, "title": "é"}', 'latin1'), 'must be saved as UTF-8'],
  [{ nbformat: 3, worksheets: [] }, 'nbformat 3, and Warpbook reads nbformat 4. Convert it with'],
  [notebookWith([{ source: 7 }]), 'cells.0.source: Invalid type'],
  [notebookWith([{ source: '', metadata: { warpbook: { rtoll: 1 } } }]), 'cells.0.metadata.warpbook.rtoll'],
  [notebookWith([], { warpbook: { atol: -1 } }), 'metadata.warpbook.atol'],
  [notebookWith([], { kernelspec: { language: 'python' } }), 'this is a python notebook'],
])('refuses bad file %#, naming it and the cause', (contents, message) => {
  const path = written(contents)
  expect(() => readNotebook(path)).toThrow(`${path}: `)
  expect(() => readNotebook(path)).toThrow(message)
})

test('a notebook saved on Windows reads the same, and saving changes no byte of a tutorial', () => {
  const text = readFileSync(FIRST_TUTORIAL, 'utf8')
  const file = readNotebook(written(`\ufeff${text.replaceAll('\n', '\r\n')}`))
  saveNotebook(file)
  expect(readFileSync(file.path, 'utf8')).toBe(text)
})

test('an edit made while a notebook ran is not overwritten', () => {
  const file = readNotebook(written(notebookWith(['1'])))
  written('edited meanwhile')
  expect(() => saveNotebook(file)).toThrow('changed while the notebook ran')
  expect(readFileSync(file.path, 'utf8')).toBe('edited meanwhile')
})

test.each([
  ['// NBVAL_SKIP\r\nf()', [], { isSkippedInTests: true }],
  ['/*\n# NBVAL_RAISES_EXCEPTION\n*/', [], { mayThrow: true }],
  ['  // NBVAL_CHECK_OUTPUT', ['nbval-ignore-output', 'constructor'], { isCompared: true }],
  ["f('// NBVAL_SKIP')", [], {}],
])('marks of %j with the tags %j', (source, tags, marks) => {
  expect(marksOf({ source, metadata: { tags } })).toEqual(marks)
})

test("a sanitiser is read in nbval's format, with Python's groups", () => {
  const sanitize = readSanitizer(written('[price]\r\nregex: (\\w+) costs \\d+\r\nreplace: \\1 costs $&\r\n'))
  expect(sanitize('tea costs 3, jam costs 40')).toBe('tea costs $&, jam costs $&')
  expect(() => readSanitizer(written('regex: (\nreplace: x'))).toThrow(/file: Invalid regular expression/)
  expect(() => readSanitizer(written('nothing'))).toThrow('has no "regex: ..." line')
})
