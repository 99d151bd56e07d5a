import { spawnSync } from 'node:child_process'

const PRODUCT = new URL('../../dist/index.js', import.meta.url)

/** Runs a script in a process of its own, with `wb` imported. */
export function runScript(body, env = {}) {
  const args = ['--input-type=module', '-e', `import * as wb from '${PRODUCT}'\nconst MiB = 2 ** 20\n${body}`]
  return spawnSync(process.execPath, args, { encoding: 'utf8', env: { ...process.env, ...env } })
}

/** What the script prints, as JSON. */
export function resultOf(body, env = {}) {
  const { stdout, stderr, status } = runScript(body, env)
  if (status !== 0) throw new Error(stderr)
  return JSON.parse(stdout)
}
