// A kernel joins its libraries in a pause, which a client cannot see, so this drives the compiler itself.
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { root, temporaryFolder } from './client.js'

const { Compiler } = await import(join(root, 'dist/cells/compiler/compiler.js'))

const OVERLOADED = ['Array.from', 'Promise.all', 'Map', 'Uint8Array', '"".replace', '(1).toLocaleString', 'Buffer.from']
const OWNERS = ['', 'Symbol.', 'Error.', 'Intl.', 'process.', 'Buffer.alloc(1).', 'new Response().', 'fs.']
const CELLS = [
  'fs.readFileSync("a").nope',
  'const wrong: string = setTimeout(() => {})',
  'import { MessageChannel } from "node:worker_threads"; new MessageChannel().port1.onmessage = (event) => event.nope',
  'Object.groupBy',
  'import "./browser"; document.title * [1].at(0)',
]

test('joining the libraries changes no overload, member or error', () => {
  const directory = temporaryFolder()
  onTestFinished(() => rmSync(directory, { recursive: true }))
  writeFileSync(join(directory, 'browser.ts'), '/// <reference lib="dom" />\nexport {}')
  const compiler = new Compiler({ directory, reservedNames: [] })
  compiler.warmUp()
  compiler.compile('import * as fs from "node:fs"')
  compiler.commit([])
  const answers = () => ({
    signatures: OVERLOADED.map((code) => compiler.describe(code, code.length).text),
    members: OWNERS.map((code) => compiler.complete(code, code.length).matches),
    errors: CELLS.map((code) => compiler.compile(code).problems.map(({ message }) => message)),
  })
  const apart = answers()
  compiler.joinLibraries()
  expect(answers()).toEqual(apart)
  expect(apart.errors.at(-1)).toEqual([expect.stringContaining('The left-hand side of an arithmetic operation')])
})
