import { spawnSync } from 'node:child_process'
import { packageRoot } from '../engine/libraries.js'

export const succeeds = (program: string, ...args: string[]): boolean =>
  spawnSync(program, args, { stdio: 'ignore' }).status === 0

/** Runs a program in the package's folder. Its output is shown only if it fails. */
export function run(
  task: string,
  program: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv = process.env,
): void {
  const result = spawnSync(program, args, { cwd: packageRoot, env, encoding: 'utf8', maxBuffer: 2 ** 26 })
  if (result.status !== 0)
    throw new Error(`Could not ${task}.\n${result.error?.message ?? `${result.stdout}${result.stderr}`}`)
}
