import { afterAll, expect, test } from 'vitest'
import { CHROMIUM, Lab, PATIENCE } from '../browser/lab.js'
import { cellWith, codeCellsOf, FIRST_TUTORIAL, readJson } from './tutorial.js'

let lab: Lab
afterAll(() => lab?.stop())

test.skipIf(!CHROMIUM && !process.env.CI)('the first tutorial runs in JupyterLab, drawn by the extension', async () => {
  const tutorial = readJson(FIRST_TUTORIAL)
  for (const cell of codeCellsOf(tutorial)) Object.assign(cell, { outputs: [], execution_count: null })
  lab = new Lab()
  await lab.start()
  await lab.open('tutorial.ipynb', tutorial, { withKernel: true })
  await lab.command('notebook:run-all-cells')
  const outputOf = (text) => lab.output(cellWith(tutorial, text))

  const canvas = outputOf('heatmap(firstArm').locator('.warpbook-output canvas')
  const countColors = (node: HTMLCanvasElement) =>
    new Set(new Uint32Array(node.getContext('2d').getImageData(0, 0, node.width, node.height).data.buffer)).size
  await expect.poll(() => canvas.evaluate(countColors), PATIENCE).toBeGreaterThan(100)
  const verdicts = outputOf('gradTable(').locator('.warpbook-output tbody td:nth-child(2)')
  expect(await verdicts.allInnerTexts()).toEqual(Array(6).fill('fine'))
  expect(await outputOf('const accuracy').innerText()).toMatch(/accuracy \d+\.\d%/)
  expect(await lab.page.locator('.warpbook-problem').count()).toBe(0)
  expect(lab.errors).toEqual([])
})
