// The last commit, installed by git URL into a conda environment with the current LTS of Node. Needs micromamba.
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { root } from '../kernel/client.js'
import { project, TUTORIALS } from './project.js'

const LTS = 26

const { folder, run, activate, expectImportToCompute, expectLabToServeWarpbook } = project()
const conda = join(folder, 'conda')

beforeAll(async () => {
  await run(
    'micromamba',
    'create',
    '--yes',
    '--prefix',
    conda,
    '--channel',
    'conda-forge',
    `nodejs=${LTS}`,
    'jupyterlab',
  )
  activate('CONDA_PREFIX', conda)
  expect(await run('node', '--version')).toMatch(`v${LTS}.`)
  await run('npm', 'install', `git+file://${root}`)
})

test('install registers Warpbook in the conda environment', async () => {
  await run('npx', 'warpbook', 'install')
  expect(await run('jupyter-kernelspec', 'list')).toContain(join(conda, 'share/jupyter/kernels/warpbook'))
  await expectImportToCompute()
})

test('the tutorials pass', async () => {
  expect(await run('npx', 'warpbook', 'test', TUTORIALS)).toMatch(/^\d\d passed, 0 failed/m)
})

test("lab opens the environment's own JupyterLab", expectLabToServeWarpbook)
