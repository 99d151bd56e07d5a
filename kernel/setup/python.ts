// The package's own .venv, which holds JupyterLab and the libraries that come as Python wheels.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { packageRoot } from '../engine/libraries.js'
import { run } from './programs.js'

export const venv: string = join(packageRoot, '.venv')

/** Installs the named files of scripts/requirements, unless they have not changed since they last were. */
export function installWheels(groups: readonly string[]): void {
  for (const group of groups) {
    const file = join(packageRoot, 'scripts/requirements', `${group}.txt`)
    const receipt = join(venv, `warpbook-${group}.txt`)
    const wanted = readFileSync(file, 'utf8')
    if (existsSync(receipt) && readFileSync(receipt, 'utf8') === wanted) continue
    if (!existsSync(join(venv, 'bin/pip')))
      run('make a Python environment; Warpbook needs python3 with its venv module', 'python3', ['-m', 'venv', venv])
    // Otherwise JupyterLab's own scripts would take this package's module type.
    writeFileSync(join(venv, 'package.json'), '{ "type": "commonjs" }\n')
    console.error(`Installing ${wanted.match(/^[\w-]+/gm)?.join(', ')} into .venv`)
    run(`install the wheels of ${file}`, join(venv, 'bin/python'), ['-m', 'pip', 'install', '--requirement', file])
    writeFileSync(receipt, wanted)
  }
}
