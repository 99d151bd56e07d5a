import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { namesWithoutComment, REFERENCE_PATH, readPublicApi, renderReference } from '../../scripts/write-reference.js'

const api = readPublicApi()

test('docs/reference.md is current; if not, run node scripts/write-reference.js', () => {
  expect(readFileSync(REFERENCE_PATH, 'utf8')).toBe(renderReference(api))
})

test('every public name has a doc comment', () => {
  expect(namesWithoutComment([...api.wb, ...api.displays])).toEqual([])
})

test('the reference has every name that the package exports', () => {
  expect(api.wb.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(wb).map((name) => `wb.${name}`)))
})
