// When the interpreter stands in for a kernel, on a stub driver whose compiles last until a file is made.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { buildStubDriver, canBuildStub } from '../cli/stub-driver.js'
import { scratchFolder } from '../io/scratch.js'
import { resultOf, runScript } from './script.js'

const inScratch = scratchFolder()
const INTERPRETER_BYTES = '4096'

const PRELUDE = `
  const fs = await import('node:fs'), { spawn } = await import('node:child_process')
  const { synchronizeDevices } = await import('${new URL('../../dist/engine/devices.js', import.meta.url)}')
  const letCompilesEnd = () => fs.writeFileSync(process.env.STUB_GATE, '')
  const letCompilesEndLater = () => spawn('sh', ['-c', 'sleep 0.3; : > "$STUB_GATE"'], { stdio: 'ignore' }).unref()
  const x = wb.tensor(new Float32Array(4000), { shape: [40, 100] })`

function stubbed({ hasInterpreter = true, slow = 'fused(', bad = undefined } = {}) {
  const env = { ...buildStubDriver(inScratch('stub')), WARPBOOK_DEVICE: 'cuda' }
  if (hasInterpreter) resultOf('wb.eval(wb.ones([3])); console.log(0)', { ...env, WARPBOOK_GPU_KERNELS: 'interpreted' })
  const [STUB_GATE, STUB_LAUNCH_LOG] = ['gate', 'launches'].map(inScratch)
  return {
    cachedFiles: () => readdirSync(`${env.WARPBOOK_CACHE_DIR}/kernels`).length,
    /** How each launch of the script went. */
    waysOf(script) {
      writeFileSync(STUB_LAUNCH_LOG, '')
      const settings = {
        WARPBOOK_GPU_KERNELS: '',
        STUB_SLOW_TEXT: slow,
        STUB_BAD_TEXT: bad,
        STUB_GATE,
        STUB_LAUNCH_LOG,
      }
      resultOf(`${PRELUDE}\n${script}\nconsole.log(0)`, { ...env, ...settings })
      const lines = readFileSync(STUB_LAUNCH_LOG, 'utf8').trim().split('\n')
      return lines
        .map((line) => line.split(' '))
        .map(([way, , bytes]) => (bytes === INTERPRETER_BYTES ? 'interpreted' : way))
    },
  }
}

describe.runIf(canBuildStub)('a new kernel', () => {
  test('runs before it is compiled, and a loop goes over to the compiled code and then to a graph', () => {
    const ways = stubbed().waysOf(`
      const step = () => wb.eval(x.sum(0), x.exp().sum(1), x.flip(0).slice([1, 9]).max(1))
      for (let i = 0; i < 6; i++) step()
      synchronizeDevices()
      letCompilesEnd()
      wb.synchronize()
      for (let i = 0; i < 6; i++) step()`)
    expect(ways.join(' ')).toMatch(/^(interpreted ){18}(alone )+(graph along along ?)+$/)
  })

  test('is on disk for the next process, which does not interpret it', () => {
    const { waysOf } = stubbed()
    expect(waysOf('wb.eval(x.exp()); letCompilesEndLater()')).toEqual(['interpreted'])
    expect(waysOf('wb.eval(x.exp())')).toEqual(['alone'])
  })

  test.each([
    ['is too much work to interpret', 'wb.eval(wb.rand([2 ** 30]).exp().log().sin().cos().erf().tanh().sum())'],
    ['is profiled', 'wb.profile(() => x.exp())'],
    ["has a user's own CUDA", "wb.eval(wb.cudaKernel({ inputs: ['x'], expression: 'x * 2' })(x))"],
  ])('is waited for if it %s', (_, script) => {
    expect(stubbed().waysOf(`letCompilesEndLater(); ${script}`)).toEqual(['alone'])
  })

  test('is waited for once enough interpreted work is queued', () => {
    const ways = stubbed().waysOf(`
      performance.now = () => 0
      wb.eval(wb.rand([2 ** 24]).sum())
      letCompilesEndLater()
      for (let i = 0; i < 400; i++) wb.eval(wb.rand([2 ** 24]).sum())`)
    expect(ways.join(' ')).toMatch(/^(interpreted ){1,300}(alone ?)+$/)
  })

  test('does not wait for the interpreter to be compiled, and nor does wb.synchronize, but the exit does', () => {
    const { waysOf, cachedFiles } = stubbed({ hasInterpreter: false, slow: 'interpreter.h' })
    expect(waysOf('wb.eval(x.exp()); wb.synchronize(); letCompilesEndLater()')).toEqual(['alone'])
    expect(cachedFiles()).toBe(2)
  })

  test('is compiled by the exit even if it was still waiting for a thread', () => {
    const { waysOf } = stubbed()
    const script =
      'for (let width = 2; width <= 16; width++) for (const op of ["sum", "max"]) wb.eval(wb.rand([99, width])[op](1))'
    expect(new Set(waysOf(`${script}; letCompilesEnd()`))).toEqual(new Set(['interpreted']))
    expect(new Set(waysOf(script))).toEqual(new Set(['alone']))
  })

  test('does not hold up a script that fails', () => {
    expect(() => stubbed().waysOf("wb.eval(x.exp()); throw new Error('stop')")).toThrow('Error: stop')
  })

  test('does not crash a process that ends the worker thread which is waiting for it', () => {
    const inWorker = `
      const { parentPort } = require('node:worker_threads')
      import('${new URL('../../dist/index.js', import.meta.url)}').then((wb) => {
        wb.eval(wb.rand([9]).exp())
        parentPort.postMessage('')
        wb.synchronize()
      })`
    const ways = stubbed().waysOf(`
      const [{ Worker }, { once }] = await Promise.all([import('node:worker_threads'), import('node:events')])
      const worker = new Worker(${JSON.stringify(inWorker)}, { eval: true, execArgv: [] })
      await once(worker, 'message')
      await new Promise((resolve) => setTimeout(resolve, 50))
      letCompilesEndLater()
      await worker.terminate()`)
    expect(ways).toEqual(['interpreted'])
  })

  test('has the interpreter compiled for later ones while the program is idle', () => {
    const { waysOf } = stubbed({ hasInterpreter: false, slow: 'scalar::sin(v' })
    const ways = waysOf(`
      wb.eval(x.exp())
      while (fs.readdirSync(process.env.WARPBOOK_CACHE_DIR + '/kernels').filter((name) => !name.endsWith('.part')).length < 2)
        await new Promise((resolve) => setTimeout(resolve, 10))
      wb.eval(x.sin())
      letCompilesEnd()`)
    expect(ways).toEqual(['alone', 'interpreted'])
  })

  test('is compiled as usual if the interpreter cannot be', () => {
    const { waysOf } = stubbed({ hasInterpreter: false, slow: 'nothing', bad: 'interpreter.h' })
    const ways = waysOf(`for (const op of ['exp', 'sin', 'cos', 'log']) { wb.eval(x[op]()); wb.synchronize() }`)
    expect(ways).toEqual(['alone', 'alone', 'alone', 'alone'])
  })

  test('that fails to compile is interpreted, and the failure is an error only where its code is needed', () => {
    const { waysOf } = stubbed({ bad: 'scalar::exp(v' })
    const script = 'wb.eval(x.exp()); letCompilesEnd(); wb.synchronize(); wb.eval(x.exp())'
    expect(waysOf(script)).toEqual(['interpreted', 'interpreted'])
    expect(() => waysOf('wb.profile(() => x.exp())')).toThrow('CompileError: refused')
  })

  test('cannot be run in an unknown way', () => {
    const env = { ...buildStubDriver(inScratch('stub')), WARPBOOK_DEVICE: 'cuda', WARPBOOK_GPU_KERNELS: 'fast' }
    expect(runScript('wb.ones([3])', env).stderr).toContain(
      "WARPBOOK_GPU_KERNELS is 'compiled' or 'interpreted', not 'fast'",
    )
  })
})
