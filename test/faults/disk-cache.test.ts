// NVRTC needs no GPU, and gives the same machine code each time, so a fresh compile is the right answer.
import { spawnSync } from 'node:child_process'
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeEach, expect, test, vi } from 'vitest'
import { Compilation } from '../../kernel/engine/cuda/compilation.js'
import { cacheFolder, readCached, writeCached } from '../../kernel/engine/cuda/disk-cache.js'
import { compile } from '../engine/compile.js'
import { argumentsFor, startScript } from '../engine/script.js'
import { scratchFolder } from '../io/scratch.js'

const inScratch = scratchFolder()
const SOURCES = [1, 2, 3].map((n) => `extern "C" __global__ void fill(int* out) { *out = ${n}; }`)
const textOf = (cubins) => cubins.map((cubin) => cubin.toString('base64'))
const FRESH = textOf(compile(SOURCES, 90))
const COMPILE = `
  const { Compilation } = await import('${new URL('../../dist/engine/cuda/compilation.js', import.meta.url)}')
  console.log(JSON.stringify(${JSON.stringify(SOURCES)}.map((source) => new Compilation(source, 90).machineCode().toString('base64'))))`

const cached = () => textOf(SOURCES.map((source) => new Compilation(source, 90).machineCode()))
const files = () => readdirSync(cacheFolder()).map((name) => join(cacheFolder(), name))

beforeEach(() => {
  vi.stubEnv('WARPBOOK_CACHE_DIR', inScratch('cache'))
})

test('only its user can read it, and a second compile writes nothing', () => {
  expect(cached()).toEqual(FRESH)
  expect([cacheFolder(), ...files()].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600, 0o600, 0o600])
  const before = files().map((path) => statSync(path).ino)
  expect(cached()).toEqual(FRESH)
  expect(files().map((path) => statSync(path).ino)).toEqual(before)
})

test.each([
  ['emptied', () => Buffer.alloc(0)],
  ['cut short', (own) => own.subarray(0, -1)],
  ['changed in one bit', (own) => own.with(200, own[200] ^ 1)],
  ["replaced by another kernel's", (_, other) => other],
])('a file that was %s is compiled again and mended', (_, damage) => {
  cached()
  const whole = files().map((path) => readFileSync(path))
  writeFileSync(files()[0], damage(whole[0], whole[1]))
  expect(cached()).toEqual(FRESH)
  expect(files().map((path) => readFileSync(path))).toEqual(whole)
})

test.each(['folder', 'file'])('a %s that others can write to is not trusted', (what) => {
  writeCached('key', Buffer.from('code'))
  expect(readCached('key')).toEqual(Buffer.from('code'))
  chmodSync(what === 'folder' ? cacheFolder() : files()[0], 0o777)
  expect(readCached('key')).toBeUndefined()
  expect(cached()).toEqual(FRESH)
})

test.each([
  ['is read-only', () => mkdirSync(cacheFolder(), { recursive: true, mode: 0o500 })],
  // Modes do not stop root, but this does.
  ['cannot be made', () => writeFileSync(inScratch('cache'), '')],
])('a folder that %s changes no result', (_, obstruct) => {
  obstruct()
  expect(cached()).toEqual(FRESH)
})

test('a full disk changes no result and leaves no part of a file', () => {
  const limited = ['-c', 'ulimit -f 1 && exec "$@"', 'sh', process.execPath, ...argumentsFor(COMPILE)]
  expect(JSON.parse(spawnSync('sh', limited, { encoding: 'utf8' }).stdout)).toEqual(FRESH)
  expect(files()).toEqual([])
})

test('processes that fill it at once agree', async () => {
  expect(await Promise.all([0, 1].map(() => startScript(COMPILE).result()))).toEqual([FRESH, FRESH])
  expect(files()).toHaveLength(SOURCES.length)
  expect(cached()).toEqual(FRESH)
})

/** Files named 0, 1, 2 and so on, last read in that order and long ago. */
function fill(count) {
  mkdirSync(cacheFolder(), { recursive: true, mode: 0o700 })
  for (let i = 0; i < count; i++) {
    writeFileSync(join(cacheFolder(), `${i}`), '')
    utimesSync(join(cacheFolder(), `${i}`), 1e9 + i, 1e9 - i)
  }
}

test('past 8,192 files, the half that was read least recently is removed', async () => {
  fill(8200)
  expect(await startScript(COMPILE).result()).toEqual(FRESH)
  const old = readdirSync(cacheFolder()).filter((name) => name.length <= 4)
  expect(old.map(Number).sort((a, b) => a - b)).toEqual(Array.from({ length: 4096 }, (_, i) => 8200 - 4096 + i))
  expect(files()).toHaveLength(4096 + SOURCES.length)
})

test('processes that prune at once agree, and spare an old kernel that is still in use', async () => {
  writeCached('used', Buffer.from('code'))
  utimesSync(files()[0], 1, 1)
  fill(8200)
  readCached('used')
  expect(await Promise.all([0, 1].map(() => startScript(COMPILE).result()))).toEqual([FRESH, FRESH])
  expect(files().length).toBeLessThanOrEqual(4096 + SOURCES.length)
  expect(readCached('used')).toEqual(Buffer.from('code'))
})

test('a process that keeps compiling prunes as it goes', () => {
  fill(8000)
  for (let i = 0; i < 500; i++) writeCached(`new ${i}`, Buffer.from('code'))
  expect(files().length).toBeLessThan(4096 + 500)
  expect(readCached('new 0')).toEqual(Buffer.from('code'))
})
