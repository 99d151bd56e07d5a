import { execFile } from 'node:child_process'
import { rmSync } from 'node:fs'
import { afterAll } from 'vitest'
import { command, temporaryFolder } from '../kernel/client.js'

/** Runs a program to its end, whatever its exit code. `output` is both of its streams. */
export function finished(program, args, options): Promise<{ status: number; output: string }> {
  return new Promise((resolve) => {
    const child = execFile(program, args, { maxBuffer: 2 ** 26, ...options }, (error, stdout, stderr) =>
      resolve({ status: child.exitCode, output: `${stdout}${stderr}` || String(error ?? '') }),
    )
  })
}

/** A folder for the tests of one file, and the `warpbook` command run in it. */
export function workspace() {
  const folder = temporaryFolder()
  afterAll(() => rmSync(folder, { recursive: true }))
  const warpbook = (args, env = {}) =>
    finished(process.execPath, [command, ...args], { cwd: folder, env: { ...process.env, ...env } })
  return { folder, warpbook }
}
