import { expect, test } from 'vitest'
import { startScript } from '../engine/script.js'

test('a graph a million ops deep is computed and differentiated', async () => {
  const script = startScript(`
    const x = wb.tensor([1], { dtype: 'float64', requiresGrad: true })
    let y = x
    for (let i = 0; i < 1e6; i++) y = y.add(x)
    y.backward()
    console.log(JSON.stringify([y.item(), x.grad.item()]))`)
  expect(await script.result()).toEqual([1_000_001, 1_000_001])
})

test('10,000 pieces are split, stacked and differentiated', async () => {
  const script = startScript(`
    const x = wb.ones([10_000, 256], { requiresGrad: true })
    const total = wb.stack(x.split(1).map((row, i) => row.mul(i))).cast('float64').sum()
    total.backward()
    console.log(JSON.stringify([total.item(), x.grad.cast('float64').sum().item(), x.grad.slice(1234, 5).item()]))`)
  const sum = (256 * 9999 * 10_000) / 2
  expect(await script.result()).toEqual([sum, sum, 1234])
})

test('an array longer than one view of bytes goes to the device and back', async () => {
  const script = startScript(`
    const array = new Float32Array(256 * MiB + 2)
    array.set([1, 2, 3], 256 * MiB - 1)
    const back = wb.tensor(array).data()
    console.log(JSON.stringify([back.length - 256 * MiB, ...back.subarray(-4)]))`)
  expect(await script.result()).toEqual([2, 0, 1, 2, 3])
})
