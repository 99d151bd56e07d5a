// Packs Node, the built product, its tests and its benchmarks into offline/warpbook.tar.xz, for a GPU host that has
// NVIDIA's driver and CUDA 13 libraries but no network.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import {
  appendFileSync,
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
} from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { candidates, packageRoot } from '../dist/engine/libraries.js'
import { installWheels } from '../dist/setup/python.js'

const PRODUCT = [
  'package.json',
  'tsconfig.json',
  'vitest.config.ts',
  'dist',
  'build/bench',
  'build/native/Release/warpbook.node',
]
const SOURCES = ['bench', 'cuda', 'docs', 'extension/src', 'kernel', 'notebooks', 'scripts', 'test']
const TEST_PACKAGES = ['vitest', 'fast-check']
const BUILD_PACKAGES = ['cmake-js', 'node-addon-api']
/** Source maps, and binaries for other systems. */
const UNUSED_FILES = /\.map$|\/build\/(darwin|win32|linux\/arm64|linux\/x64\/node\/musl[^/]*)$|-musl$|\/zeromq\/src$/
const TAR_END_BYTES = 1024

/** @param {string} program @param {string[]} args */
const run = (program, ...args) => execFileSync(program, args, { encoding: 'utf8', maxBuffer: 2 ** 26 })

/** The installed folders of these packages and of everything that they need. @param {string[]} names */
function packageFolders(names) {
  const selector = names.flatMap((name) => [`:root > [name="${name}"]`, `:root > [name="${name}"] *`]).join(', ')
  /** @type {Array<{ location: string }>} */
  const found = JSON.parse(run('npm', 'query', selector))
  return found.map(({ location }) => location)
}

/** It takes minutes to compress and seldom changes, so it is kept. @param {string} archive */
function packRuntime(archive) {
  const stage = 'build/archive/warpbook'
  rmSync('build/archive', { recursive: true, force: true })
  mkdirSync(join(stage, 'bin'), { recursive: true })
  run('strip', '-o', join(stage, 'bin/node'), process.execPath)
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'))
  const names = [...Object.keys(dependencies).filter((name) => !BUILD_PACKAGES.includes(name)), ...TEST_PACKAGES]
  installWheels(['openblas'])
  const wheel = relative(packageRoot, dirname(dirname(candidates('libscipy_openblas.so', 'scipy_openblas32/lib')[0])))
  for (const folder of [...packageFolders(names), wheel, `${wheel}.libs`].filter((path) => existsSync(path)))
    if (!UNUSED_FILES.test(folder))
      cpSync(folder, join(stage, folder), { recursive: true, filter: (path) => !UNUSED_FILES.test(path) })
  const tar = archive.replace(/\.xz$/, '')
  run('tar', '--blocking-factor=1', '-cf', tar, '-C', 'build/archive', 'warpbook')
  // Without its end marker, the product's own archive can simply follow it.
  truncateSync(tar, statSync(tar).size - TAR_END_BYTES)
  run('xz', '--threads=0', '--x86', '--lzma2=preset=6', tar)
  rmSync(stage, { recursive: true })
}

process.chdir(packageRoot)
const identity = createHash('sha256').update(readFileSync('package-lock.json')).update(process.version).digest('hex')
const runtime = `build/archive/runtime-${identity.slice(0, 12)}.tar.xz`
if (!existsSync(runtime)) packRuntime(runtime)

const product = 'build/archive/product.tar.xz'
run('tar', '-cJf', product, '--exclude=__pycache__', '--transform=s,^,warpbook/,', ...PRODUCT, ...SOURCES)
mkdirSync('offline', { recursive: true })
copyFileSync(runtime, 'offline/warpbook.tar.xz')
appendFileSync('offline/warpbook.tar.xz', readFileSync(product))
console.log(`offline/warpbook.tar.xz: ${(statSync('offline/warpbook.tar.xz').size / 2 ** 20).toFixed(1)} MiB`)
