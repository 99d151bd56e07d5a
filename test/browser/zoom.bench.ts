// How long a zoom takes, from the key press until the frame after the kernel's tile is drawn.
// Run with: npx vitest bench --run --project python
import { afterAll, beforeAll, bench } from 'vitest'
import { Lab, notebookOf } from './lab.js'

let lab: Lab

beforeAll(async () => {
  lab = new Lab()
  await lab.start()
  await lab.open('zoom.ipynb', notebookOf(['const x = wb.randn([4096, 4096]); heatmap(x)']), { withKernel: true })
  await lab.command('notebook:run-all-cells')
  await lab.page.waitForSelector('.warpbook canvas')
})
afterAll(() => lab.stop())

/** Runs in the page: zooms in from the whole picture, and waits until cells stand for `block` elements a side. */
async function zoomIn(block: number) {
  const canvas = document.querySelector('.warpbook canvas') as HTMLElement
  const hint = document.querySelector('.warpbook-hint') as HTMLElement
  const press = (key: string) => canvas.dispatchEvent(new KeyboardEvent('keydown', { key }))
  press('0')
  press('+')
  await new Promise((resolve) => new MutationObserver(resolve).observe(hint, { childList: true }))
  if (!hint.textContent?.includes(`${block} × ${block}`))
    throw new Error(`The zoom did not finish: ${hint.textContent}`)
  await new Promise(requestAnimationFrame)
}

bench('zoom into 4096×4096', () => lab.page.evaluate(zoomIn, 8), { time: 3000, throws: true })
