import { chmodSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { hasDriver } from '../../kernel/engine/cuda/driver.js'
import { BUILT_EXTENSION } from '../../kernel/setup/jupyter-folders.js'
import { resultOf } from '../engine/script.js'
import { readJson } from '../notebooks/tutorial.js'
import { workspace } from './command.js'
import { buildStubDriver, canBuildStub } from './stub-driver.js'

const NO_LIBRARIES = { STUB_MISSING: 'libnvrtc.so.13 libcublasLt.so.13' }

const { folder, warpbook } = workspace()
const doctor = (env = {}, prefix = 'env') => warpbook(['doctor', '--prefix', prefix], { WARPBOOK_DEVICE: '', ...env })
const install = (prefix, ...options) => warpbook(['install', '--no-download', '--prefix', prefix, ...options])

// The offline archive has no extension.
describe.runIf(existsSync(BUILT_EXTENSION))('with Jupyter', () => {
  test('doctor passes after install, finds what has gone stale, and fails after uninstall', async () => {
    const data = join(folder, 'env/share/jupyter')
    await install('env', '--device', 'cuda:1')
    expect(readJson(join(data, 'kernels/warpbook-cuda-1/kernel.json')).env).toEqual({ WARPBOOK_DEVICE: 'cuda:1' })
    expect(await doctor()).toEqual({ status: 0, output: expect.stringMatching(/ok +Device +computes on/) })

    writeFileSync(join(data, 'kernels/warpbook/kernel.json'), JSON.stringify({ argv: ['/old/node', 'main.js'] }))
    writeFileSync(join(data, 'labextensions/warpbook/package.json'), '{}')
    expect((await doctor()).output).toMatch(
      /FAIL +Kernelspec .*\/old\/node, which is gone.*\nFAIL +Extension .*another build/,
    )

    mkdirSync(join(data, 'kernels/warpbook-of-my-own'))
    await warpbook(['uninstall', '--prefix', 'env'])
    expect(readdirSync(join(data, 'kernels'))).toEqual(['warpbook-of-my-own'])
    expect(readdirSync(join(data, 'labextensions'))).toEqual([])
    expect(await doctor()).toEqual({ status: 1, output: expect.stringMatching(/FAIL +Kernelspec .*warpbook install/) })
  })
})

test('install refuses a device that is not one, before it writes anything', async () => {
  expect(await install('refused', '--device', '../gpu')).toEqual({
    status: 1,
    output: expect.stringContaining('cuda:N'),
  })
  expect(existsSync(join(folder, 'refused'))).toBe(false)
})

test('a cache folder that others can write is noted', async () => {
  mkdirSync(join(folder, 'cache/kernels'), { recursive: true })
  chmodSync(join(folder, 'cache/kernels'), 0o777)
  const { output } = await doctor({ WARPBOOK_CACHE_DIR: join(folder, 'cache'), WARPBOOK_DEVICE: 'cpu' })
  expect(output).toMatch(/note +Kernel cache .*cannot be used.*WARPBOOK_CACHE_DIR/)
})

test.skipIf(hasDriver())('a missing driver is a note, unless the GPU was asked for', async () => {
  expect((await doctor()).output).toMatch(/note +Driver .*driver 580.*\nok +Device +computes on cpu/)
  expect((await doctor({ WARPBOOK_DEVICE: 'cuda' })).output).toMatch(/FAIL +Driver +Cannot load.*driver 580/)
})

describe.runIf(canBuildStub)('with a stub driver', () => {
  const stub = {}
  beforeAll(() => void Object.assign(stub, buildStubDriver(join(folder, 'driver'))))

  test.each([
    ['old', { STUB_VERSION: '12040' }, /FAIL +Driver .*runs CUDA 12\.4.*driver 580.*\n.*Kernel cache/],
    ['old but not wanted', { STUB_VERSION: '12040', WARPBOOK_DEVICE: 'cpu' }, /note +Driver .*\nok +Device/],
    ['awaiting a reboot', { STUB_INIT_STATUS: '803' }, /FAIL +Driver .*DRIVER_MISMATCH.*reboot/],
    ['hidden', { CUDA_VISIBLE_DEVICES: '' }, /note +GPUs .*CUDA_VISIBLE_DEVICES is ''.*\nok +Device +computes on cpu/],
    ['hidden but wanted', { CUDA_VISIBLE_DEVICES: '', WARPBOOK_DEVICE: 'cuda' }, /FAIL +GPUs .*sees 0 GPUs/],
    [
      'short of a card',
      { WARPBOOK_DEVICE: 'cuda:2' },
      /FAIL +GPUs +There is no cuda:2: the driver sees 2 GPUs.*\n\w+ +NVRTC/,
    ],
    [
      'with no cuBLAS',
      {},
      /ok +NVRTC +version 13.0\nFAIL +cuBLAS .*need cuBLAS 13: run `npx warpbook install`.*\n( .*libcublasLt.so.13.*\n)+.*Kernel cache/,
    ],
    ['with no NVRTC', NO_LIBRARIES, /FAIL +NVRTC .*needs NVRTC 13: run `npx warpbook install`.*\n +.*libnvrtc.so.13/],
    [
      'with neither, but not wanted',
      { ...NO_LIBRARIES, WARPBOOK_DEVICE: 'cpu' },
      /note +NVRTC .*\nnote +cuBLAS .*\nok +Device +computes on cpu/s,
    ],
  ])('%s', async (_, env, expected) => {
    expect((await doctor({ ...stub, ...env })).output).toMatch(expected)
  })

  test.each([
    ['NVRTC', NO_LIBRARIES, 'x.exp()', /^The GPU needs NVRTC 13: .*warpbook install.*CUDA_HOME.*\n .*libnvrtc.so.13/],
    ['cuBLAS', {}, 'x.matmul(x)', /^Matrix .* need cuBLAS 13: .*warpbook install.*CUDA_HOME.*\n .*libcublasLt.so.13/],
  ])(
    'work that needs a missing %s says how to get it, each time, and the CPU still computes',
    (_, env, work, message) => {
      const script = `
      const x = wb.tensor([[1, 2], [3, 4]], { dtype: 'float64' })
      const attempt = () => { try { wb.eval(${work}) } catch (error) { return error.message } }
      console.log(JSON.stringify([attempt(), attempt(), wb.tensor([1, 2], { device: 'cpu' }).sum().item()]))`
      const said = expect.stringMatching(message)
      expect(resultOf(script, { ...stub, ...env, WARPBOOK_DEVICE: '' })).toEqual([said, said, 3])
    },
  )
})
