import { readdirSync, readFileSync, statSync } from 'node:fs'
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { runScript } from '../engine/script.js'
import { scratchFolder } from '../io/scratch.js'

const inScratch = scratchFolder()

/** The process kills itself after its second write, so that it dies in the middle on any machine. */
const DIE_WHILE_WRITING = `
  const { default: fs } = await import('node:fs')
  const { writeSync } = fs
  let writes = 0
  fs.writeSync = (...args) => {
    const count = writeSync(...args)
    if (++writes === 2) process.kill(process.pid, 'SIGKILL')
    return count
  }
  ;(await import('node:module')).syncBuiltinESMExports()`

test.each(['a.npy', 'a.npz', 'a.safetensors'])(
  'a process killed while it saves %s leaves the old file whole',
  (name) => {
    const path = inScratch(name)
    const isRecord = name !== 'a.npy'
    const old = wb.tensor([1, 2, 3])
    wb.save(path, isRecord ? { old } : old)
    const before = readFileSync(path)
    const { signal } = runScript(`${DIE_WHILE_WRITING}
    const x = wb.tensor(new Float32Array(5 * MiB))
    wb.save(${JSON.stringify(path)}, ${isRecord ? '{ x }' : 'x'})`)
    expect(signal).toBe('SIGKILL')
    const [draft] = readdirSync(inScratch()).filter((other) => other !== name)
    expect(statSync(inScratch(draft)).size).toBeGreaterThan(0)
    expect(readFileSync(path)).toEqual(before)
  },
)
