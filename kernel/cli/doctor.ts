// Tries each thing that Warpbook depends on. The loaders' own errors say how to mend them.
import { randomUUID } from 'node:crypto'
import { existsSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { warpbookVersion } from '../cells/versions.js'
import { counted } from '../display/view/format.js'
import { loadBlas } from '../engine/cpu/backend.js'
import { loadNvrtc } from '../engine/cuda/compiler.js'
import { cacheFolder, readCached, writeCached } from '../engine/cuda/disk-cache.js'
import { hasDriver, hasUsableGpu, openGpu } from '../engine/cuda/driver.js'
import { loadCublas } from '../engine/cuda/product.js'
import { formatBytes } from '../engine/format-bytes.js'
import { addon } from '../engine/native.js'
import {
  BUILT_EXTENSION,
  extensionFolder,
  KERNEL_PROGRAM,
  kernelFolder,
  type Place,
  searchedFolders,
} from '../setup/jupyter-folders.js'
import { deviceInfo, ones } from '../tensor/index.js'
import { EXIT, indented } from './report.js'

const REINSTALL = 'Run `npx warpbook install`.'
const NAME_WIDTH = 13

function report(verdict: 'ok' | 'note' | 'FAIL', name: string, text: string): void {
  const heading = `${verdict.padEnd(6)}${name.padEnd(NAME_WIDTH)}`
  console.log(heading + indented(text, ' '.repeat(heading.length)).trimStart())
  if (verdict === 'FAIL') process.exitCode = EXIT.failed
}

/** A fault in something that is not needed is only noted. */
function check(name: string, attempt: () => unknown, isNeeded = true): boolean {
  try {
    const result = attempt()
    report('ok', name, typeof result === 'string' ? result : 'loads')
    return true
  } catch (error) {
    report(isNeeded ? 'FAIL' : 'note', name, (error as Error).message)
    return false
  }
}

function openChosenGpu(): string {
  const { device } = deviceInfo('cuda')
  return `${counted(addon().cudaCountDevices(), 'GPU')} visible, and ${device} opens`
}

/** Gives whether nothing stands in the way of the chosen device. */
function checkCuda(): boolean {
  const chosen = process.env.WARPBOOK_DEVICE
  const insistsOnGpu = chosen?.startsWith('cuda') === true
  const mayUseGpu = chosen !== 'cpu'
  let hasGpu = false
  if (!insistsOnGpu && !hasDriver() && !existsSync('/dev/nvidiactl')) {
    report(
      'note',
      'Driver',
      "No NVIDIA driver, so tensors use the CPU. For a GPU, install NVIDIA's driver 580 or later.",
    )
    return true
  }
  const startDriver = (): void => {
    hasGpu = hasUsableGpu()
    if (!hasDriver()) openGpu(0)
  }
  if (!check('Driver', startDriver, mayUseGpu)) return !mayUseGpu
  const isOpen = check('GPUs', openChosenGpu, hasGpu ? mayUseGpu : insistsOnGpu)
  if (!hasGpu) return !insistsOnGpu
  const compiles = check('NVRTC', () => `version ${loadNvrtc()}`, mayUseGpu)
  // cuBLAS starts on whichever GPU is open.
  const multiplies = isOpen && check('cuBLAS', loadCublas, mayUseGpu)
  return !mayUseGpu || (compiles && multiplies)
}

function compute(): string {
  const { device, name, architecture, totalMemory } = deviceInfo()
  // In float64, which always goes through the library.
  const x = ones([8, 8], { dtype: 'float64' })
  const total = x.matmul(x.add(1)).sum().item()
  if (total !== 1024) throw new Error(`A product on ${device} gave ${total}, not 1024.`)
  return `computes on ${device}: ${name}, ${architecture}, ${formatBytes(totalMemory)}`
}

function tryCache(): string {
  const key = randomUUID()
  writeCached(key, Buffer.from(key))
  if (!readCached(key)) {
    const remedy = 'Make it yours and writable by you alone, or set WARPBOOK_CACHE_DIR.'
    throw new Error(`${cacheFolder()} cannot be used, so GPU kernels are compiled again at every start. ${remedy}`)
  }
  rmSync(join(cacheFolder(), key))
  return cacheFolder()
}

function findInstalled(place: Place, folderIn: (dataFolder: string) => string, file: string): string {
  const found = searchedFolders(place)
    .map((dataFolder) => folderIn(dataFolder))
    .find((folder) => existsSync(join(folder, file)))
  if (!found) throw new Error(`Jupyter will not find it. ${REINSTALL}`)
  return found
}

function tryKernelspec(place: Place): string {
  const folder = findInstalled(place, kernelFolder, 'kernel.json')
  let node: string
  let program: string
  try {
    ;[node, program] = JSON.parse(readFileSync(join(folder, 'kernel.json'), 'utf8')).argv
  } catch {
    throw new Error(`${folder}/kernel.json is damaged. ${REINSTALL}`)
  }
  if (!existsSync(node)) throw new Error(`${folder} runs ${node}, which is gone. ${REINSTALL}`)
  if (program !== KERNEL_PROGRAM) throw new Error(`${folder} runs another copy of Warpbook, ${program}. ${REINSTALL}`)
  return folder
}

function tryExtension(place: Place): string {
  const folder = findInstalled(place, extensionFolder, 'package.json')
  // It names the build's files by their hashes.
  const [installed, built] = [folder, BUILT_EXTENSION].map((root) => readFileSync(join(root, 'package.json'), 'utf8'))
  if (installed !== built) throw new Error(`${folder} is from another build of Warpbook. ${REINSTALL}`)
  return folder
}

export function doctor(place: Place): void {
  console.log(`Warpbook ${warpbookVersion} on Node ${process.versions.node}`)
  if (check('Addon', addon)) {
    const isReady = [check('OpenBLAS', loadBlas), checkCuda()].every(Boolean)
    if (isReady) check('Device', compute)
  }
  check('Kernel cache', tryCache, false)
  check('Kernelspec', () => tryKernelspec(place))
  check('Extension', () => tryExtension(place))
}
