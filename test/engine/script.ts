import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'

const PRODUCT = new URL('../../dist/index.js', import.meta.url)

export const argumentsFor = (body) => [
  '--input-type=module',
  '-e',
  `import * as wb from '${PRODUCT}'\nconst MiB = 2 ** 20\n${body}`,
]

/** Runs a script in a process of its own, with `wb` imported. */
export function runScript(body, env = {}) {
  return spawnSync(process.execPath, argumentsFor(body), { encoding: 'utf8', env: { ...process.env, ...env } })
}

/** What the script prints, as JSON. */
export function resultOf(body, env = {}) {
  const { stdout, stderr, status } = runScript(body, env)
  if (status !== 0) throw new Error(stderr)
  return JSON.parse(stdout)
}

/** Starts a script without waiting for it. `result` gives what it prints, as JSON. */
export function startScript(body, env = {}) {
  const child = spawn(process.execPath, argumentsFor(body), { env: { ...process.env, ...env } })
  const finished = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')])
  async function result() {
    const [stdout, stderr, [status]] = await finished
    if (status !== 0) throw new Error(stderr)
    return JSON.parse(stdout)
  }
  return { child, finished, result }
}
