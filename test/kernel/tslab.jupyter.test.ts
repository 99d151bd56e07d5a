import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { root } from './client.js'
import { joined, jupyterFolder } from './jupyter.js'

const jupyter = jupyterFolder()

/** Text and displays, without the grouping of text into messages, which differs. */
function shown(outputs) {
  return {
    text: outputs.map((output) => joined(output.text ?? '')).join(''),
    displays: outputs.filter((output) => output.data).map((output) => output.data),
  }
}

test("a notebook written for tslab gives the same outputs in Warpbook's kernel", async () => {
  writeFileSync(join(jupyter.folder, 'local.ts'), 'export const triple = (x: number) => 3 * x')
  const cells = [
    'import * as tslab from "tslab"\nconsole.log(Object.keys(tslab.versions).sort(), Object.keys(tslab).sort())',
    'for (const kind of ["javascript", "html", "markdown", "latex", "svg", "text"]) tslab.display[kind]("<" + kind)',
    'for (const kind of ["png", "jpeg", "gif", "pdf"]) tslab.display[kind](Uint8Array.of(0, 1, 2, 250).subarray(1))',
    'import { display } from "tslab"; display.raw("text/csv", "a,b"); require("tslab").display.text("required")',
    'const live: tslab.Display = tslab.newDisplay(); live.text("first"); live.html("second")',
    'await new Promise((done) => setTimeout(done, 1)); live.text("from a later cell")',
    '/**\n * @module shapes\n */\nexport function area(side: number) { return side * side }',
    'import { area } from "./shapes"; import { triple } from "./local"; console.log(area(triple(1)))',
    '/** @module shapes */\nexport function area(side: number) { return -side }',
    'import { area } from "./shapes"; console.log(area(1))',
    'import * as fs from "fs"; try { fs.readFileSync("missing") } catch (e) { console.log(e.code) }',
    'function untyped(a, b) { return a + b }\nconsole.log(untyped(1, 2), untyped("a", 1))',
  ]
  const [theirs, ours] = await Promise.all(
    ['tslab', 'warpbook'].map((kernel) => jupyter.execute(`${kernel}.ipynb`, kernel, cells)),
  )
  expect(ours.map(shown)).toEqual(theirs.map(shown))
  expect(shown(ours[4]).displays.map((data) => joined(data['text/plain']))).toEqual(['from a later cell'])
  expect(shown(ours[7]).text).toBe('9\n')
})

test.each(['tslab', 'warpbook'])('warpbook/tslab gives typed tensors and displays in the %s kernel', async (kernel) => {
  mkdirSync(join(jupyter.folder, 'node_modules'), { recursive: true })
  if (kernel === 'tslab') symlinkSync(root, join(jupyter.folder, 'node_modules/warpbook'))
  const outputs = await jupyter.execute('bridge.ipynb', kernel, [
    'import { wb, heatmap, gradTable, progress } from "warpbook/tslab"',
    'const w = wb.parameter(wb.tensor([[1, 2], [3, 4]])); w.mul(w).sum().backward()\n// @ts-expect-error\nw.nope\nconsole.log(w.grad.toArray())',
    'heatmap(w)',
    'gradTable({ weight: w })',
    'for (const _ of progress(3));',
  ])
  const html = (cell) => outputs[cell].map((output) => joined(output.data['text/html']))
  expect(shown(outputs[1]).text).toBe('[ [ 2, 4 ], [ 6, 8 ] ]\n')
  expect(html(2)).toEqual([expect.stringMatching(/float32 \[2, 2\].*background/s)])
  expect(html(3)).toEqual([expect.stringMatching(/<table.*weight/s)])
  expect(html(4)).toEqual([expect.stringMatching(/3\s*\/\s*3/)])
})
