import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { buildStubDriver } from '../cli/stub-driver.js'
import { root } from '../kernel/client.js'
import { project, TUTORIALS } from './project.js'

const { folder, attempt, run, activate, expectImportToCompute, expectLabToServeWarpbook } = project()

beforeAll(async () => {
  const [tarball] = (await run('npm', 'pack', root)).match(/^warpbook-.*\.tgz$/m)
  await run('npm', 'install', `./${tarball}`, 'vitest@4')
})

test('before the addon is built, an import and the doctor both say what to run', async () => {
  const { output } = await attempt('node', ['-e', "import('warpbook').then((wb) => wb.ones([1]).item())"])
  expect(output).toContain('npx warpbook install')
  expect((await attempt('npx', ['warpbook', 'doctor'])).output).toMatch(/FAIL +Addon .*npx warpbook install/)
})

test('install builds the addon and registers Warpbook for the user', async () => {
  expect(await run('npx', 'warpbook', 'install')).toContain(join(folder, 'user/jupyter/kernels/warpbook'))
  await expectImportToCompute()
  expect(await run('npx', 'warpbook', 'doctor')).toMatch(/ok +Kernelspec.*\nok +Extension/)
})

test('its types check, and its vitest helper runs a notebook', async () => {
  const source = `import * as wb from 'warpbook'
    import { testNotebook } from 'warpbook/vitest'
    // @ts-expect-error
    export const wrong = () => wb.ones('three')
    testNotebook('${TUTORIALS}/03-reductions.ipynb')`
  writeFileSync(join(folder, 'notebooks.test.ts'), source)
  await run('npx', 'tsc', '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'notebooks.test.ts')
  expect(await run('npx', 'vitest', 'run')).toMatch(/Tests +\d+ passed \(/)
})

test('with only a driver, install fetches NVRTC and cuBLAS', async () => {
  const { WARPBOOK_LIBRARY_PATH } = buildStubDriver(join(folder, 'driver'), { withNvrtc: false })
  const driver = { WARPBOOK_LIBRARY_PATH, WARPBOOK_DEVICE: '' }
  expect(await attempt('npx', ['warpbook', 'install'], driver)).toMatchObject({ status: 0 })
  expect((await attempt('npx', ['warpbook', 'doctor'], driver)).output).toMatch(/ok +NVRTC/)
  // cuBLAS starts only on a real GPU, so this shows just that it is there and loads.
  const script = `import { loadFirst } from './node_modules/warpbook/dist/engine/libraries.js'
    import { cudaLibrary } from './node_modules/warpbook/dist/engine/cuda/driver.js'
    import { addon } from './node_modules/warpbook/dist/engine/native.js'
    loadFirst(cudaLibrary('libcublasLt.so.13'), addon().openLibrary, 'cuBLAS is missing')`
  await run('node', '--input-type=module', '-e', script)
})

test('lab opens JupyterLab, which it fetches if there is none', expectLabToServeWarpbook)

test('in a virtual environment, stock nbval passes every tutorial, and uninstall undoes install', async () => {
  const venv = join(folder, 'venv')
  await run('npx', 'warpbook', 'uninstall')
  await run('python3', '-m', 'venv', venv)
  activate('VIRTUAL_ENV', venv)
  await run('pip', 'install', 'nbval')
  await run('npx', 'warpbook', 'install')
  expect(await run('jupyter-kernelspec', 'list')).toContain(join(venv, 'share/jupyter/kernels/warpbook'))
  expect(await run('pytest', '--nbval', TUTORIALS)).toMatch(/\b\d\d passed/)

  await run('npx', 'warpbook', 'uninstall')
  expect(await run('jupyter-kernelspec', 'list')).not.toContain('kernels/warpbook')
  expect(existsSync(join(venv, 'share/jupyter/labextensions/warpbook'))).toBe(false)
})
