// The displays as a user meets them. WARPBOOK_SCREENSHOTS=docs/images also retakes the documentation's pictures.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { parse } from 'csv-parse/sync'
import { rgb } from 'd3-color'
import { interpolateViridis } from 'd3-scale-chromatic'
import type { Locator } from 'playwright-core'
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest'
import { MIME_TYPE } from '../../kernel/display/view/payload.js'
import { cellOf, GALLERY, PICTURED } from './gallery.js'
import { CHROMIUM, Lab, notebookOf, PATIENCE, ROOT } from './lab.js'

const isSkipped = !CHROMIUM && !process.env.CI
if (isSkipped) console.warn('Skipping the browser tests: there is no Chromium on the PATH.')

let lab: Lab
const output = (name: keyof typeof GALLERY) => lab.output(cellOf(name))
const textOf = (locator: Locator) => expect.poll(() => locator.innerText(), PATIENCE)
const readoutOf = (scope: Locator) => textOf(scope.locator('.warpbook-readout:visible'))
const namesIn = (table: Locator) => table.locator('.warpbook-opener').allInnerTexts()
const savedPayload = (name: keyof typeof GALLERY, notebook = lab.read('gallery.ipynb')) =>
  notebook.cells[cellOf(name)].outputs[0].data[MIME_TYPE]
/** Written by the first release. It is never regenerated: later releases must still draw it. */
const savedByVersion1 = () => JSON.parse(readFileSync(join(ROOT, 'test/browser/version-1.ipynb'), 'utf8'))

async function boxOf(locator: Locator) {
  const box = await locator.boundingBox()
  if (!box) throw new Error(`${locator} is not shown`)
  return box
}

/** Points at the middle of an element of a picture with `side` elements a side, and returns the place. */
async function pointAt(surface: Locator, row: number, column: number, side: number) {
  await surface.scrollIntoViewIfNeeded()
  const box = await boxOf(surface)
  const pixel = (from: number, length: number, index: number) => Math.round(from + ((index + 0.5) / side) * length)
  const place = [pixel(box.x, box.width, column), pixel(box.y, box.height, row)] as const
  await lab.page.mouse.move(...place)
  return place
}

function colorsIn(canvas: Locator) {
  return canvas.evaluate((node: HTMLCanvasElement) => {
    const pixels = node.getContext('2d')?.getImageData(0, 0, node.width, node.height).data ?? []
    return [...new Set(new Uint32Array(Uint8Array.from(pixels).buffer))]
  })
}

async function expectGalleryDrawn() {
  await expect.poll(() => lab.page.locator('.jp-Notebook .warpbook-output').count(), PATIENCE).toBe(12)
  expect(await lab.page.locator('.warpbook-problem').count()).toBe(0)
  await textOf(output('summary')).toMatch(/float32 \[512, 784\]\s+min -0\.\d+\s+max 0\.\d+/)
  const colors = await colorsIn(output('heatmap').locator('canvas'))
  const magenta = 0xffc800ff
  expect(colors.length).toBeGreaterThan(100)
  expect(colors).toContain(magenta)
  expect(await output('heatmap').locator('.warpbook-ring').count()).toBe(2)
  const verdicts = await output('gradients').locator('tbody td:nth-child(2)').allInnerTexts()
  expect(verdicts).toEqual(['mostly dead', 'vanishing', 'fine', 'fine', 'fine', 'exploding', 'missing'])
  await textOf(output('training')).toMatch(/1,500 \/ 1,500.*steps\/s/s)
  expect(await output('training').locator('.warpbook-marks path').count()).toBe(2)
  expect(await output('histogram').locator('.warpbook-marks rect').count()).toBeGreaterThan(40)
  const widths = await output('images')
    .locator('img')
    .evaluateAll((nodes: HTMLImageElement[]) => nodes.map((node) => node.naturalWidth))
  expect(widths).toEqual(Array(8).fill(28))
}

async function photograph(folder: string, theme: 'Light' | 'Dark') {
  for (const [name, width] of Object.entries(PICTURED[theme])) {
    const outputs = output(name as keyof typeof GALLERY)
    await outputs.scrollIntoViewIfNeeded()
    const { x, y } = await boxOf(outputs.locator('.warpbook').first())
    const clip = { x: x - 10, y: y - 3, width, height: (await boxOf(outputs)).height + 6 }
    await lab.page.screenshot({ path: join(folder, `${name}${theme === 'Dark' ? '-dark' : ''}.png`), clip })
  }
}

describe.skipIf(isSkipped)('in JupyterLab', () => {
  beforeAll(async () => {
    lab = new Lab()
    await lab.start()
    await lab.open('gallery.ipynb', notebookOf(Object.values(GALLERY)), { withKernel: true })
    await lab.command('notebook:run-all-cells')
    await lab.command('docmanager:save')
    expect(await lab.page.locator('[data-mime-type="application/vnd.jupyter.stderr"]').allInnerTexts()).toEqual([])
  })
  afterEach(() => expect(lab.errors.splice(0)).toEqual([]))
  afterAll(() => lab.stop())

  describe('with a kernel', () => {
    test('the extension draws every display, in the light and the dark theme', async () => {
      for (const [theme, ink] of [
        ['Dark', /^rgba?\(255, 255, 255/],
        ['Light', /^rgba?\(0, 0, 0/],
      ] as const) {
        await lab.setTheme(theme)
        await expectGalleryDrawn()
        expect(
          await output('gradients')
            .locator('td')
            .first()
            .evaluate((node) => getComputedStyle(node).color),
        ).toMatch(ink)
        if (process.env.WARPBOOK_SCREENSHOTS) await photograph(process.env.WARPBOOK_SCREENSHOTS, theme)
      }
    })

    test('hover gives the index, the value and the labels', async () => {
      await pointAt(output('confusion').locator('canvas'), 2, 4, 7)
      const { values } = savedPayload('confusion')
      await readoutOf(output('confusion')).toBe(`[2, 4] = ${values[2 * 7 + 4]}  (Pullover, Coat)`)
    })

    test('zooming and panning reach exact values', async () => {
      const heatmap = output('counting')
      const exactElement = async () => {
        await readoutOf(heatmap).toMatch(/^\[\d+, \d+\] = \d+$/)
        const [row, column, value] =
          (await heatmap.locator('.warpbook-readout').innerText()).match(/\d+/g)?.map(Number) ?? []
        expect(value).toBe(row * 2048 + column)
        return [row, column]
      }
      const [x, y] = await pointAt(heatmap.locator('canvas'), 1500, 700, 2048)
      await readoutOf(heatmap).toMatch(/^most extreme of \[\d+:\d+, \d+:\d+\] ≈/)
      for (let clicks = 0; clicks < 5; clicks++) await lab.page.mouse.dblclick(x, y)
      const [row, column] = await exactElement()
      expect(Math.max(Math.abs(row - 1500), Math.abs(column - 700))).toBeLessThan(8)

      await lab.page.mouse.down()
      await lab.page.mouse.move(x + 112, y - 56)
      await lab.page.mouse.up()
      await lab.page.mouse.move(x, y)
      expect(await exactElement()).toEqual([row + 1, column - 2])
    })

    test('the keyboard alone zooms and moves, and the notebook sees only its shortcuts', async () => {
      const heatmap = output('counting')
      await heatmap.getByRole('button', { name: 'Reset zoom' }).press('Enter')
      await lab.page.mouse.move(0, 0)
      await heatmap.locator('canvas').focus()
      for (const key of ['0', '0', 'ArrowDown', '+', '+', '+', '+']) await lab.page.keyboard.press(key)
      await readoutOf(heatmap).toBe('[0, 0] = 0')
      for (const key of ['ArrowDown', 'Shift+ArrowRight']) await lab.page.keyboard.press(key)
      await readoutOf(heatmap).toBe('[1, 10] = 2058')
      expect(await lab.page.locator('.jp-Dialog').count()).toBe(0)
      await lab.page.keyboard.press('Control+Enter')
      await textOf(lab.page.locator('.jp-InputPrompt').nth(cellOf('counting'))).toBe('[10]:')
    })

    test('the wheel zooms only a picture that has the focus, and Escape gives the focus back', async () => {
      const heatmap = output('heatmap')
      const canvas = heatmap.locator('canvas')
      const wheel = () =>
        canvas.evaluate((node) => !node.dispatchEvent(new WheelEvent('wheel', { deltaY: -150, cancelable: true })))
      expect(await wheel()).toBe(false)
      await canvas.click()
      expect(await wheel()).toBe(true)
      await textOf(heatmap).toContain('most extreme of 4 × 4 values')
      await lab.page.keyboard.press('0')
      await lab.page.keyboard.press('Escape')
      expect(await wheel()).toBe(false)
    })

    test('a facet opens into its slice, and sliders choose others', async () => {
      const heatmap = output('facets')
      await pointAt(heatmap.locator('.warpbook-facets'), 70, 60, 100)
      await lab.page.mouse.down()
      await lab.page.mouse.up()
      await pointAt(heatmap.locator('canvas'), 0, 0, 48)
      await readoutOf(heatmap).toBe('[1, 2, 0, 0] = 1')
      await heatmap.getByLabel('Index on axis 0').press('ArrowLeft')
      await pointAt(heatmap.locator('canvas'), 0, 5, 48)
      await readoutOf(heatmap).toBe('[0, 2, 0, 5] = 0')
    })

    test('a gradient table sorts, filters, copies and opens a row', async () => {
      const table = output('gradients')
      await table.getByRole('button', { name: 'grad norm' }).click()
      const sorted = await namesIn(table)
      expect([sorted[0], ...sorted.slice(-2)]).toEqual(['head.weight', 'layer1.weight', 'unused.weight'])
      await table.getByLabel('Filter rows').pressSequentially('bias')
      expect(await namesIn(table)).toEqual(['layer2.bias', 'layer1.bias'])
      await table.getByRole('button', { name: 'Copy CSV' }).click()
      const copied = parse(await lab.page.evaluate(() => navigator.clipboard.readText()), { columns: true })
      expect(copied).toMatchObject([
        { parameter: 'layer2.bias', verdict: 'fine', shape: '[128]' },
        { parameter: 'layer1.bias' },
      ])

      await table.getByLabel('Filter rows').clear()
      await table.getByRole('button', { name: 'head.weight' }).press('Enter')
      await textOf(table.locator('.warpbook-detail')).toMatch(/head.weight gradient\s+float32 \[128, 10\]/)
      await table.locator('canvas').press('ArrowDown')
      await readoutOf(table).toMatch(/^\[0, 0\] = -?\d/)
    })

    test('a chart gives its values to the keyboard', async () => {
      await output('training').getByRole('application').press('End')
      const [train, held] = savedPayload('training').series.map(({ y }) => Number(y.at(-1).toPrecision(5)))
      await readoutOf(output('training')).toBe(`train(1499) = ${train}  test(1499) = ${held}`)
    })

    test('after a restart an old heatmap says why it has no detail, and a new one has it', async () => {
      const heatmap = output('heatmap')
      const zoomIn = () => heatmap.getByRole('button', { name: 'Zoom in' }).click()
      await lab.page.evaluate('jupyterapp.shell.currentWidget.sessionContext.restartKernel()')
      await zoomIn()
      await textOf(heatmap).toContain('Run its cell')
      await lab.command('notebook:run-all-cells')
      await zoomIn()
      await textOf(heatmap).toContain('most extreme of 4 × 4 values')
    })

    test('views update during a synchronous loop, and an interrupt leaves their last state', async () => {
      const endless = 'const live = plot.live()\nfor (const step of progress(1e12)) live.add(Math.sin(step / 1e4))'
      await lab.open('live.ipynb', notebookOf([endless]), { withKernel: true })
      const running = lab.command('notebook:run-all-cells')
      await textOf(lab.output(0)).toMatch(/last -?\d.* left/s)
      const earlier = await lab.output(0).innerText()
      await textOf(lab.output(0)).not.toBe(earlier)
      await lab.command('notebook:interrupt-kernel')
      await running
      await textOf(lab.output(0)).toContain('stopped at')
      expect(await lab.output(0).locator('.warpbook-output').count()).toBe(2)
    })
  })

  describe('with no kernel', () => {
    test.each([
      ['this release', () => lab.read('gallery.ipynb')],
      ['the first release', savedByVersion1],
    ])('a notebook saved by %s still draws, hovers, zooms and sorts', async (release, saved) => {
      await lab.open(`${release}.ipynb`, saved(), { withKernel: false })
      await expectGalleryDrawn()
      const heatmap = output('counting')
      const [x, y] = await pointAt(heatmap.locator('canvas'), 1024, 700, 2048)
      await lab.page.mouse.dblclick(x, y)
      await textOf(heatmap).toContain('This is the saved output')
      await readoutOf(heatmap).toMatch(/^most extreme of .* ≈ 2\.\d+e6$/)
      await output('gradients').getByRole('button', { name: 'verdict' }).click()
      expect((await namesIn(output('gradients'))).slice(0, 2)).toEqual(['head.weight', 'layer1.weight'])
    })

    test('a malformed or newer payload shows a message and its text, and its neighbours still draw', async () => {
      const notebook = savedByVersion1()
      const payloadOf = (name: keyof typeof GALLERY) => savedPayload(name, notebook)
      payloadOf('confusion').shape = 'wide'
      payloadOf('heatmap').block = [1, 7, 7]
      payloadOf('histogram').version = 99
      payloadOf('gradients').rows[0][0] = '<b>$x$</b>'
      await lab.open('malformed.ipynb', notebook, { withKernel: false })
      await textOf(output('confusion')).toMatch(/its shape is missing or malformed.*Pullover/s)
      await textOf(output('heatmap')).toContain('its picture does not match its shape')
      await textOf(output('histogram')).toContain('it has format 99')
      expect((await namesIn(output('gradients')))[0]).toBe('<b>$x$</b>')
    })

    async function expectHtmlFormsIn(page: Locator) {
      const cell = page
        .getByText('Confusion', { exact: true })
        .locator('../..')
        .locator('[style*="grid"] > div')
        .first()
      const { values } = savedPayload('confusion')
      const [low, high] = [Math.min(...values), Math.max(...values)]
      const expected = rgb(interpolateViridis((values[0] - low) / (high - low)))
      const { r, g, b } = rgb(await cell.evaluate((node) => getComputedStyle(node).backgroundColor))
      expect(Math.hypot(r - expected.r, g - expected.g, b - expected.b)).toBeLessThan(8)
      const [label, first] = await Promise.all([page.getByText('T-shirt', { exact: true }).first(), cell].map(boxOf))
      expect(Math.abs(label.y + label.height / 2 - (first.y + first.height / 2))).toBeLessThan(2)
      expect(await page.getByAltText('Loss').evaluate((node: HTMLImageElement) => node.naturalWidth)).toBe(560)
      expect(await page.locator('.warpbook-ring').count()).toBe(2)
      expect(await page.locator('td', { hasText: 'exploding' }).count()).toBe(1)
    }

    test('the HTML forms survive the sanitiser of an untrusted notebook', async () => {
      const notebook = lab.read('gallery.ipynb')
      for (const { outputs } of notebook.cells) for (const { data } of outputs) delete data[MIME_TYPE]
      await lab.open('untrusted.ipynb', notebook, { withKernel: false })
      expect(await lab.page.evaluate('jupyterapp.shell.currentWidget.content.widgets[1].model.trusted')).toBe(false)
      await expectHtmlFormsIn(lab.page.locator('.jp-Notebook'))
    })

    test("the HTML forms show in nbconvert's export", async () => {
      // The export would otherwise ask a public server for these scripts.
      const offline = ['mathjax_url', 'require_js_url', 'mermaid_js_url'].map((name) => `--HTMLExporter.${name}=`)
      lab.jupyter('nbconvert', '--to=html', ...offline, 'gallery.ipynb')
      await lab.page.goto(pathToFileURL(join(lab.folder, 'gallery.html')).href)
      await expectHtmlFormsIn(lab.page.locator('body'))
    })
  })
})
