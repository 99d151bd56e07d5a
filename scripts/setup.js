// Takes a fresh clone to a working build, and afterwards redoes only what has changed. It runs before any
// dependency is installed, so it is plain JavaScript. With --test it also installs what only the tests need.
// With --pack, as npm runs it before packing or installing from git, it builds only what the package ships.
import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

// tslab brings an old `tsc` of its own, which can take the name in node_modules/.bin.
const TSC = 'node_modules/typescript/bin/tsc'

/** @param {string} program @param {string[]} args */
function run(program, ...args) {
  const { status, error } = spawnSync(program, args, { stdio: ['ignore', 2, 2] })
  if (status !== 0) throw new Error(`Could not run ${program} ${args.join(' ')}. ${error?.message ?? ''}`)
}

/** @param {string} path @returns {number} */
function lastChange(path) {
  const stats = statSync(path)
  return Math.max(
    stats.mtimeMs,
    ...(stats.isDirectory() ? readdirSync(path).map((name) => lastChange(join(path, name))) : []),
  )
}

/** @param {string} output @param {string[]} inputs */
const isStale = (output, ...inputs) =>
  !existsSync(output) || inputs.some((input) => lastChange(input) > lastChange(output))

function buildPackage() {
  run(process.execPath, TSC, '-p', '.')
  if (
    isStale(
      'extension/labextension/package.json',
      'extension/src',
      'kernel/display',
      'kernel/engine/arithmetic.ts',
      'kernel/engine/format-bytes.ts',
      'kernel/tensor/decimals.ts',
      'package-lock.json',
    )
  ) {
    console.error('Building the JupyterLab extension')
    run(process.execPath, 'scripts/build-extension.js')
  }
}

async function setUp() {
  const forTests = process.argv.includes('--test')
  if (isStale('node_modules/.package-lock.json', 'package-lock.json'))
    run('npm', 'install', '--include=dev', '--no-save')
  buildPackage()
  run(process.execPath, TSC, '-p', 'bench')

  const { installWheels } = await import('../dist/setup/python.js')
  const { buildAddon, fetchLibraries } = await import('../dist/setup/native.js')
  installWheels(forTests ? ['jupyter', 'test'] : ['jupyter'])
  buildAddon()
  fetchLibraries(forTests)
}

try {
  process.chdir(fileURLToPath(new URL('..', import.meta.url)))
  if (process.argv.includes('--pack')) buildPackage()
  else await setUp()
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exit(1)
}
