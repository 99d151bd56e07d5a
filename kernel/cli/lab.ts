import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { install } from './install.js'

const OWN_ENVIRONMENT = fileURLToPath(new URL('../../.venv', import.meta.url))

/** Installs, then runs JupyterLab from the package's own environment, or else the one on the PATH. */
export async function lab(labArguments: string[]): Promise<void> {
  const ownLab = join(OWN_ENVIRONMENT, 'bin', 'jupyter-lab')
  const hasOwnLab = existsSync(ownLab)
  install(hasOwnLab && !process.env.JUPYTER_DATA_DIR ? { prefix: OWN_ENVIRONMENT } : {})

  const server = spawn(hasOwnLab ? ownLab : 'jupyter-lab', labArguments, { stdio: 'inherit' })
  // A terminal sends Ctrl-C to JupyterLab as well, which asks before it stops.
  process.on('SIGINT', () => {}).on('SIGTERM', () => server.kill())
  try {
    const [code] = await once(server, 'exit')
    process.exitCode = code ?? 1
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
    throw new Error('JupyterLab is not on the PATH. Install it with: pip install jupyterlab')
  }
}
