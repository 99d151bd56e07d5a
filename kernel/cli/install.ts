import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import {
  BUILT_EXTENSION,
  dataFolderOf,
  extensionFolder,
  KERNEL_PROGRAM,
  kernelFolder,
  type Place,
} from '../setup/jupyter-folders.js'
import { buildAddon, fetchLibraries, isAddonBuilt } from '../setup/native.js'

export interface InstallOptions extends Place {
  /** Registers a further kernel that always uses this device. */
  device?: string
  download?: boolean
}

const DEVICE = /^(cpu|cuda:\d+)$/
const OWN_KERNEL = /^warpbook(-cpu|-cuda-\d+)?$/

function installKernelspec(dataFolder: string, device?: string): void {
  const kernelspec = {
    argv: [process.execPath, KERNEL_PROGRAM, '{connection_file}'],
    display_name: `Warpbook (TypeScript${device ? `, ${device}` : ''})`,
    language: 'typescript',
    env: device && { WARPBOOK_DEVICE: device },
    // A signal would wait for a busy loop to end, and a message reaches another thread.
    interrupt_mode: 'message',
    metadata: { debugger: false },
  }
  const folder = kernelFolder(dataFolder, device && `warpbook-${device.replace(':', '-')}`)
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, 'kernel.json'), `${JSON.stringify(kernelspec, null, 2)}\n`)
  console.log(`Installed the kernel in ${folder}`)
}

function installExtension(dataFolder: string): void {
  if (!existsSync(join(BUILT_EXTENSION, 'package.json'))) {
    console.error('The JupyterLab extension is not built, so displays will not be interactive. Run: npm run setup')
    return
  }
  const folder = extensionFolder(dataFolder)
  // File names carry a hash, so an older build's files would stay behind.
  rmSync(folder, { recursive: true, force: true })
  cpSync(BUILT_EXTENSION, folder, { recursive: true })
  console.log(`Installed the JupyterLab extension in ${folder}`)
}

/** Makes the tensor module work, then registers the kernelspec `warpbook` and the prebuilt JupyterLab extension. */
export function install({ device, download = true, ...place }: InstallOptions): void {
  if (device !== undefined && !DEVICE.test(device)) throw new Error(`--device is cpu or cuda:N, not '${device}'`)
  const dataFolder = dataFolderOf(place)
  if (!isAddonBuilt()) buildAddon({ download })
  if (download) fetchLibraries(false)
  installKernelspec(dataFolder)
  if (device) installKernelspec(dataFolder, device)
  installExtension(dataFolder)
}

/** The addon and the fetched libraries are inside the package's own folder, and go with it. */
export function uninstall(place: Place): void {
  const dataFolder = dataFolderOf(place)
  const kernels = dirname(kernelFolder(dataFolder))
  const names = existsSync(kernels) ? readdirSync(kernels).filter((name) => OWN_KERNEL.test(name)) : []
  const folders = [...names.map((name) => join(kernels, name)), extensionFolder(dataFolder)].filter(existsSync)
  if (folders.length === 0) console.log(`Warpbook is not installed in ${dataFolder}`)
  for (const folder of folders) {
    rmSync(folder, { recursive: true })
    console.log(`Removed ${folder}`)
  }
}
