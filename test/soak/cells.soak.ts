import { expect, test } from 'vitest'
import { sharedKernel } from '../kernel/client.js'

const kernel = sharedKernel({ WARPBOOK_MEMORY_LIMIT: '1GiB' })
const mebibytes = (count) => `wb.full([${count} * 256, 1024], 1)`

test('a cell that holds 700 MiB and fails asking for 700 more leaves room for the next', async () => {
  const failed = await kernel.run(`{ const a = ${mebibytes(700)}; wb.eval(a); wb.eval(a + 1); a.max().item() }`)
  expect(failed.evalue).toMatch(/out of memory .*asked for 700 MiB/)
  expect((await kernel.run(`{ const b = ${mebibytes(700)}; wb.eval(b); console.log(b.max().item()) }`)).stdout).toBe(
    '1\n',
  )
})

test('20 cells each display an unnamed 256 MiB tensor', async () => {
  for (let cell = 0; cell < 20; cell++) expect((await kernel.run(`${mebibytes(256)} + ${cell}`)).traceback).toBe('')
})
