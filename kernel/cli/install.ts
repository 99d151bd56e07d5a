import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

export interface InstallOptions {
  user?: boolean
  prefix?: string
}

const KERNEL = fileURLToPath(new URL('../jupyter/main.js', import.meta.url))
const EXTENSION = fileURLToPath(new URL('../../extension/labextension', import.meta.url))

/** The folder among those Jupyter searches that the options and the environment ask for. */
function dataDirectory({ user, prefix }: InstallOptions): string {
  if (user && prefix !== undefined) throw new Error('give --user or --prefix, not both')
  const { JUPYTER_DATA_DIR, VIRTUAL_ENV, CONDA_PREFIX, XDG_DATA_HOME } = process.env
  const environment = prefix ?? (user || JUPYTER_DATA_DIR ? undefined : VIRTUAL_ENV || CONDA_PREFIX)
  if (environment) return resolve(environment, 'share', 'jupyter')
  return resolve(JUPYTER_DATA_DIR || join(XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'jupyter'))
}

function installKernelspec(directory: string): void {
  const kernelspec = {
    argv: [process.execPath, KERNEL, '{connection_file}'],
    display_name: 'Warpbook (TypeScript)',
    language: 'typescript',
    // A signal would wait for a busy loop to end, and a message reaches another thread.
    interrupt_mode: 'message',
    metadata: { debugger: false },
  }
  mkdirSync(directory, { recursive: true })
  writeFileSync(join(directory, 'kernel.json'), `${JSON.stringify(kernelspec, null, 2)}\n`)
  console.log(`Installed the kernel in ${directory}`)
}

function installExtension(directory: string): void {
  if (!existsSync(join(EXTENSION, 'package.json'))) {
    console.error('The JupyterLab extension is not built, so displays will not be interactive. Run: npm run setup')
    return
  }
  // File names carry a hash, so an older build's files would stay behind.
  rmSync(directory, { recursive: true, force: true })
  cpSync(EXTENSION, directory, { recursive: true })
  console.log(`Installed the JupyterLab extension in ${directory}`)
}

/** Registers the kernelspec `warpbook` and the prebuilt JupyterLab extension. */
export function install(options: InstallOptions): void {
  const directory = dataDirectory(options)
  installKernelspec(join(directory, 'kernels', 'warpbook'))
  installExtension(join(directory, 'labextensions', 'warpbook'))
}
