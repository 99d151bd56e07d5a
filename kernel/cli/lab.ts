import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { succeeds } from '../setup/programs.js'
import { installWheels, venv } from '../setup/python.js'
import { install } from './install.js'

/** Installs, then runs JupyterLab: the package's own if it has one, else the one on the PATH, else one that it fetches. */
export async function lab(labArguments: string[]): Promise<void> {
  const ownLab = join(venv, 'bin', 'jupyter-lab')
  const usesOwnLab = existsSync(ownLab) || !succeeds('jupyter-lab', '--version')
  if (usesOwnLab && !existsSync(ownLab)) installWheels(['jupyter'])
  install(usesOwnLab && !process.env.JUPYTER_DATA_DIR ? { prefix: venv } : {})

  const server = spawn(usesOwnLab ? ownLab : 'jupyter-lab', labArguments, { stdio: 'inherit' })
  // A terminal sends Ctrl-C to JupyterLab as well, which asks before it stops.
  process.on('SIGINT', () => {}).on('SIGTERM', () => server.kill())
  const [code] = await once(server, 'exit')
  process.exitCode = code ?? 1
}
