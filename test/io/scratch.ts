import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterEach, beforeEach } from 'vitest'

/** Gives each test of a file an empty folder, and returns a function that makes paths in it. */
export function scratchFolder() {
  let folder = ''
  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'warpbook-'))
  })
  afterEach(() => rmSync(folder, { recursive: true }))
  return (name = '') => join(folder, name)
}
