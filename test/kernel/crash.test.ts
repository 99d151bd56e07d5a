import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { sharedKernel } from './client.js'

const kernel = sharedKernel()

test.runIf(wb.deviceInfo().device !== 'cpu')(
  'a notebook outlives a kernel that destroys the CUDA context',
  async () => {
    await kernel.value('const plain = 7, onGpu = wb.ones([4]), onCpu = wb.ones([4], { device: "cpu" })')
    const source = '__global__ void crash(float* out) { __trap(); }'
    const crash = `wb.cudaKernel({ name: 'crash', source: '${source}', launch: () => ({ shape: [1], grid: 1, block: 1 }) })`
    expect((await kernel.run(`const lost = ${crash}()`)).traceback).toMatch(/A kernel crashed.*restart/)
    expect(await kernel.value('plain + onCpu.sum().item()')).toBe('11')
    for (const cell of ['onGpu.data()', 'onGpu.sum().item()', 'wb.tensor([1, 2])'])
      expect((await kernel.run(cell)).traceback).toMatch(/A kernel crashed.*restart/)
    expect(await kernel.value('plain')).toBe('7')
  },
)
