import { expect, test } from 'vitest'
import { sharedKernel } from '../kernel/client.js'

const kernel = sharedKernel({ WARPBOOK_MEMORY_LIMIT: '64MiB' })
const mebibytes = (count) => `wb.ones([${count} * 256, 1024])`
const liveMebibytes = async () => Number(await kernel.value('Math.round(wb.memory().live / 2 ** 20)'))

test.each([
  ['displaying', `display(${mebibytes(8)}); heatmap(${mebibytes(8)}); ${mebibytes(8)}`],
  ['throwing', `function fail(x: Tensor) { wb.eval(x); throw new Error('no') }; fail(${mebibytes(8)})`],
  ['a failed op', `{ const x = ${mebibytes(8)}; wb.eval(x); x.matmul(x) }`],
  ['a bad index', `{ const x = ${mebibytes(8)}; wb.eval(x); x.take(wb.tensor([1e6]).cast('int32')) }`],
  ['a gradient', `{ const w = wb.parameter(${mebibytes(8)}); (w * w).sum().backward(); gradTable({ w }) }`],
])('%s keeps no tensor alive', async (_, cell) => {
  expect((await kernel.run(cell)).ename).not.toBe('TypeCheckError')
  expect(await liveMebibytes()).toBe(0)
})

test('a cell that is run again keeps only its last values', async () => {
  for (let run = 0; run < 10; run++)
    await kernel.value(`const x = ${mebibytes(16)}; const sum = () => x.sum(); sum()`, 'wb.eval(x)')
  expect(await liveMebibytes()).toBe(16)
  await kernel.value('const x = null')
})

test('what an interrupted cell left pending is not computed by the next', async () => {
  const id = kernel.submit(`const huge = ${mebibytes(100)}; console.log('go'); for (;;);`)
  await kernel.printed(id, 'go')
  await kernel.interrupt()
  await kernel.finished(id)
  expect(await kernel.value('huge.shape')).toBe('[ 25600, 1024 ]')
})

test('running out of memory names the largest variables, and leaves them whole', async () => {
  await kernel.value(`
    const model = wb.nn.linear(1024, 1024)
    const batches = [{ x: ${mebibytes(8)} }, { x: ${mebibytes(8)} }]
    let data = ${mebibytes(32)}
    const before = model.parameters().weight.sum().item()`)
  const { ename, evalue, traceback } = await kernel.run(`let data = ${mebibytes(20)}.cumsum(0).data()`)
  expect(ename).toBe('OutOfMemoryError')
  for (const text of [evalue, traceback])
    expect(text).toMatch(
      /asked for 20 MiB, with 1[12].* MiB free.* data \(32 MiB\), batches \(16 MiB\), model \(4.00\d MiB\)/,
    )
  expect(await kernel.value('[data.max().item(), model.parameters().weight.sum().item() === before]')).toBe(
    '[ 1, true ]',
  )
})

test("running out of memory names an optimizer's state", async () => {
  await kernel.value(`
    let [data, batches] = [null, null]
    const adam = wb.optim.adam(model.parameters())
    model.forward(wb.ones([1, 1024])).sum().backward(); adam.step(); adam.zeroGrad()`)
  const { evalue } = await kernel.run(`${mebibytes(60)}.cumsum(0).data()`)
  expect(evalue).toMatch(/are adam's state \(8.00\d MiB\), model \(4.00\d MiB\)/)
})
