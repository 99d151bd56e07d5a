import { expect, test } from 'vitest'
import { sharedKernel } from './client.js'

const LIMIT_IN_FLOATS = 2 ** 24
const kernel = sharedKernel({ WARPBOOK_MEMORY_LIMIT: String(4 * LIMIT_IN_FLOATS) })

test('a tensor is shown as a rich result, and the displays are preloaded and typed', async () => {
  const { id } = await kernel.run('heatmap(wb.eye(3)); wb.ones([2, 2])')
  for (const type of ['display_data', 'execute_result']) {
    expect(Object.keys(kernel.outputs(id, type)[0].content.data)).toEqual(
      expect.arrayContaining(['text/html', 'text/plain']),
    )
  }
  expect((await kernel.run('heatmap()')).ename).toBe('TypeCheckError')
  expect((await kernel.run('wb.zeros("2")')).ename).toBe('TypeCheckError')
})

test("the library's errors show the cell's line and none of the library's own", async () => {
  const { traceback } = await kernel.run('const a = wb.ones([2, 3])\na.matmul(wb.ones([4, 5]))')
  expect(traceback).toMatch(/^\w*Error: matmul: .*\nCell In\[\d+\], line 2\n.*\n *\^$/)
})

test('an error found on the device belongs to its cell, and the next cell works', async () => {
  await kernel.value('const labels = wb.tensor([0, 2], { dtype: "int32" }) + 1')
  const { status, traceback } = await kernel.run(
    '// never read\nconst loss = wb.crossEntropy(wb.zeros([2, 3]), labels)',
  )
  expect([status, traceback]).toEqual(['error', expect.stringMatching(/crossEntropy.*\b3\b.*\nCell In\[\d+\], line 2/)])
  expect(await kernel.value('labels.sum().item()')).toBe('4')
})

test('a cell that runs out of memory says so, and leaves the memory to the next', async () => {
  const take = `wb.rand([${0.7 * LIMIT_IN_FLOATS} | 0])`
  const failed = await kernel.run(`{ const a = ${take}; wb.eval(a); const b = ${take}; wb.eval(b); a.dot(b).item() }`)
  expect(failed.evalue).toMatch(/out of memory/i)
  expect((await kernel.run(`{ const c = ${take}; wb.eval(c); console.log(c.max().item() < 1) }`)).stdout).toBe('true\n')
})

test('unnamed tensors that cells displayed are freed', async () => {
  const quarter = `wb.rand([${LIMIT_IN_FLOATS / 4}]).reshape([1024, -1])`
  for (let cell = 0; cell < 20; cell++) {
    expect((await kernel.run(cell % 4 === 0 ? `heatmap(${quarter})` : quarter)).traceback).toBe('')
  }
})

test('an interrupt never leaves a model half updated, and restores the gradient mode', async () => {
  await kernel.value(`
    const weights = Array.from({ length: 40 }, () => wb.parameter(wb.zeros([4096])))
    const sgd = wb.optim.sgd(weights, { lr: 1 })
    function step() { sgd.zeroGrad(); wb.stack(weights).sum().backward(); sgd.step() }
    step()`)
  for (const loop of [...Array(6).fill('for (;;) step()'), 'wb.noGrad(() => { for (;;); })']) {
    const id = kernel.submit(`console.log("go"); ${loop}`)
    await kernel.printed(id, 'go')
    await kernel.interrupt()
    expect((await kernel.finished(id)).ename).toBe('InterruptError')
    const distinct = 'new Set(wb.stack(weights).detach().data() as Float32Array).size'
    expect(await kernel.value(`[${distinct}, (weights[0] * 2).requiresGrad]`)).toBe('[ 1, true ]')
  }
})

test('an interrupt stops a long queue of work on the device', async () => {
  const id = kernel.submit('let m = wb.eye(64); console.log("go"); for (let i = 0; i < 1e9; i++) m = m.matmul(m)')
  await kernel.printed(id, 'go')
  await kernel.interrupt()
  expect((await kernel.finished(id)).ename).toBe('InterruptError')
  expect(await kernel.value('m.sum().item()')).toBe('64')
})
