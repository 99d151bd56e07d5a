import { cpSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { root } from '../kernel/client.js'
import { jupyterFolder } from '../kernel/jupyter.js'
import { cellWith, codeCellsOf, FIRST_TUTORIAL, readJson } from './tutorial.js'

const { folder, run } = jupyterFolder()
cpSync(join(root, 'notebooks'), folder, { recursive: true })

test('stock nbval passes the first tutorial, and fails a copy with one changed value', async () => {
  const changed = readJson(FIRST_TUTORIAL)
  const count = codeCellsOf(changed).length
  const { data } = codeCellsOf(changed)[cellWith(changed, 'wb.arange(3)')].outputs[0]
  data['text/plain'] = data['text/plain'].join('').replace('51', '52')
  changed.cells = [codeCellsOf(changed)[0], { ...codeCellsOf(changed)[1], metadata: { tags: ['needs-gpu'] } }]
  changed.cells[1].source = "console.log('not the saved output')"
  writeFileSync(join(folder, 'changed.ipynb'), JSON.stringify(changed))

  const { stdout } = await run('pytest', '--nbval', '-rpf', '01-first-steps.ipynb', 'changed.ipynb').catch((e) => e)
  expect(stdout.match(/^PASSED 01-first-steps/gm), stdout).toHaveLength(count)
  expect(stdout).toContain('FAILED changed.ipynb::Cell 0')
  expect(stdout).toContain(process.env.WARPBOOK_DEVICE?.startsWith('cuda') ? '2 failed' : '1 skipped')
})

test("Jupyter's nbformat validates each tutorial, and would split it into the same lines", async () => {
  const script = `
import glob, nbformat
for path in sorted(glob.glob('0*.ipynb')):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    print(nbformat.writes(notebook).count('\\n') + 1 == open(path, encoding='utf8').read().count('\\n'))`
  expect((await run('python', '-W', 'error', '-c', script)).stdout).toMatch(/^(True\n)+$/)
})
