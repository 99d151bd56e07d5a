import { expect, test } from 'vitest'
import { sharedKernel } from './client.js'

const kernel = sharedKernel()

test("Node's modules persist with their types, in every form of import", async () => {
  await kernel.value(
    'import path, { join as joined, type ParsedPath } from "node:path"; import * as os from "os"; import crypto from "crypto"',
    'import url = require("node:url"); const parsed = path.parse("a.txt")',
  )
  const cell = 'const p: ParsedPath = parsed; [joined("a", p.ext), os.EOL, typeof crypto.createHash, typeof url.parse]'
  expect(await kernel.value(cell)).toBe("[ 'a/.txt', '\\n', 'function', 'function' ]")
  expect((await kernel.run('joined(1)')).ename).toBe('TypeCheckError')
  expect((await kernel.run('parsed.missing')).evalue).toBe("Property 'missing' does not exist on type 'ParsedPath'.")
  expect(await kernel.value('const joined = 1', 'import { basename as os } from "path"', '[joined, os("a/b")]')).toBe(
    "[ 1, 'b' ]",
  )
})

test('imports are hoisted, and import(), require and import.meta start from the notebook', async () => {
  kernel.write({ 'old.cjs': 'exports.answer = 42' })
  expect(await kernel.value('const first = sep; import { sep } from "node:path"; first')).toBe("'/'")
  expect(await kernel.value('[(await import("./old.cjs")).answer, require("./old.cjs").answer]')).toBe('[ 42, 42 ]')
  expect(await kernel.value('[import.meta.dirname === process.cwd(), __dirname === process.cwd()]')).toBe(
    '[ true, true ]',
  )
})

test('packages beside the notebook load, also when installed after a failed import', async () => {
  expect((await kernel.run('import { ready } from "modern"')).evalue).toContain("Cannot find module 'modern'")
  kernel.write({
    'node_modules/modern/package.json': '{ "type": "module", "exports": "./index.js" }',
    'node_modules/modern/index.js':
      'export const ready = await Promise.resolve("yes"); export let n = 0; export const bump = () => n++',
    'node_modules/modern/index.d.ts': 'export const ready: string; export let n: number; export function bump(): void',
    'node_modules/classic/index.js':
      'module.exports = Object.assign(() => "called", Object.fromEntries([["hidden", 1]]))',
    'node_modules/only-types/index.d.ts': 'export interface Shape { sides: number }',
  })
  expect(await kernel.value('import { ready, n, bump } from "modern"', 'bump(); [ready, n]')).toBe("[ 'yes', 1 ]")
  expect((await kernel.run('ready * 2')).ename).toBe('TypeCheckError')
  expect(await kernel.value('import classic, { hidden } from "classic"; [classic(), hidden]')).toBe("[ 'called', 1 ]")
  expect(await kernel.value('import { Shape } from "only-types"', '({ sides: 3 }) satisfies Shape')).toBe(
    '{ sides: 3 }',
  )
})

test('local files reload, with their types, when they or their imports are edited', async () => {
  kernel.write({
    'lib/outer.ts':
      'import { inner } from "./inner.js"; export enum Kind { A }; export const value = inner; export const token = {}',
    'lib/inner.ts': 'export const inner: number = 1',
  })
  expect(
    await kernel.value('import { value, token } from "./lib/outer"; const firstToken = token', 'value.toFixed(1)'),
  ).toBe("'1.0'")
  expect(await kernel.value('import { token } from "./lib/outer.ts"; token === firstToken')).toBe('true')
  kernel.write({ 'lib/inner.ts': 'export const inner: string = "edited"' })
  expect(await kernel.value('import { value } from "./lib/outer"', 'value.toUpperCase()')).toBe("'EDITED'")
})

test('a local file that failed to load works once it is mended', async () => {
  kernel.write({ 'broken.ts': 'export const x = 1\nconst y = (' })
  expect((await kernel.run('import { x } from "./broken"')).traceback).toContain('broken.ts:2')
  kernel.write({ 'broken.ts': 'type T = 1\n\nexport function x(): never { throw new Error("here") }' })
  expect((await kernel.run('import { x } from "./broken"; x()')).traceback).toMatch(/at x \(.*broken\.ts.*:3:36\)/)
})

test('JSON files import, and reload', async () => {
  kernel.write({ 'config.json': '{ "lr": 1 }' })
  expect(await kernel.value('import config, { lr } from "./config.json"; [config.lr, lr]')).toBe('[ 1, 1 ]')
  kernel.write({ 'config.json': '{ "lr": 0.5 }' })
  expect(await kernel.value('import config from "./config.json" with { type: "json" }; config')).toBe('{ lr: 0.5 }')
})

test('warpbook is one module, however it is reached', async () => {
  kernel.write({ 'uses.ts': 'export { Tensor } from "warpbook"' })
  const cell =
    'import * as own from "warpbook"; import * as local from "./uses"; [own === wb, local.Tensor === Tensor, require("warpbook") === wb]'
  expect(await kernel.value(cell)).toBe('[ true, true, true ]')
})
