import { afterAll, beforeAll, expect, test } from 'vitest'
import { Lab, notebookOf, PATIENCE } from '../browser/lab.js'

const lab = new Lab()

beforeAll(() => lab.start())
afterAll(() => lab.stop())

const textOf = (locator) => expect.poll(() => locator.innerText(), PATIENCE)

test('JupyterLab highlights, runs, prompts, interrupts, completes and explains', async () => {
  const cells = [
    'interface Named { name: string }\nconst grid = wb.ones([2, 3]) * 2',
    'prompt("Name?").toUpperCase()',
    'console.log("go"); for (;;);',
    '',
  ]
  await lab.open('editor.ipynb', notebookOf(cells), { withKernel: true })
  const { page } = lab
  await lab.command('notebook:run-cell-and-select-next')
  // Only a TypeScript parser marks a type's name.
  await page.locator('.cm-line span', { hasText: /^Named$/ }).waitFor()

  await page.keyboard.press('Shift+Enter')
  await page.locator('.jp-Stdin-input').fill('ada')
  await page.keyboard.press('Enter')
  await textOf(lab.output(1)).toContain("'ADA'")

  await page.locator('.jp-CodeCell .cm-content').nth(2).press('Shift+Enter')
  await textOf(lab.output(2)).toContain('go')
  await lab.command('notebook:interrupt-kernel')
  await textOf(lab.output(2)).toContain('InterruptError')

  const editor = page.locator('.jp-CodeCell .cm-content').nth(3)
  await editor.click()
  await page.keyboard.type('grid')
  await page.keyboard.press('Shift+Tab')
  await textOf(page.locator('.jp-Tooltip')).toContain('shape [2, 3]')
  await page.keyboard.type('.log')
  await page.keyboard.press('Tab')
  await textOf(page.locator('.jp-Completer:not(.lm-mod-hidden)')).toContain('logSoftmax')
})

test('Notebook 7 runs a notebook', async () => {
  lab.write('classic.ipynb', notebookOf(['const x = wb.arange(4)', '(x * 2).sum().item()']))
  const { page } = lab
  await page.goto(new URL('/notebooks/classic.ipynb', page.url()).href)
  // The page's own indicator reads idle before there is a kernel, when a cell would be skipped.
  await lab.kernelIsIdle()
  for (const index of [0, 1]) await page.locator('.jp-CodeCell .cm-content').nth(index).press('Shift+Enter')
  await textOf(lab.output(1)).toContain('12')
})
