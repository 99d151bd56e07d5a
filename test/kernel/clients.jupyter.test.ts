import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { expect, test } from 'vitest'
import { command, root } from './client.js'
import { joined, jupyterFolder } from './jupyter.js'

const jupyter = jupyterFolder()

test('jupyter_kernel_test passes, but for the deprecated pager', async () => {
  const { stderr } = await jupyter.run('python', join(root, 'test/kernel/conformance.py'))
  expect(stderr).toMatch(/Ran 12 tests.*\s+OK \(skipped=1\)/)
})

test('nbconvert runs and highlights a notebook, and nbval accepts its outputs', async () => {
  const outputs = await jupyter.execute('run.ipynb', 'warpbook', [
    'const x: number = 3; console.log(x)',
    '(wb.ones([2]) * x).sum()',
  ])
  expect(joined(outputs[0][0].text)).toBe('3\n')
  expect(joined(outputs[1][0].data['text/plain'])).toContain('6')
  await jupyter.run('jupyter-nbconvert', '--to', 'html', 'run.ipynb')
  expect(readFileSync(join(jupyter.folder, 'run.html'), 'utf8')).toContain('<span class="kt">number</span>')
  expect((await jupyter.run('pytest', '--nbval', '-p', 'no:cacheprovider', 'run.ipynb')).stdout).toContain('2 passed')
})

test('papermill passes parameters', async () => {
  jupyter.write('in.ipynb', 'warpbook', [
    '// parameters\nconst rate = 1, mode = "slow", sizes = [1], options = {}',
    'console.log(JSON.stringify([rate * 2, mode === "slow", mode, sizes, options]))',
  ])
  const mode = '"`$x\\ 😀'
  await jupyter.run(
    'papermill',
    'in.ipynb',
    'out.ipynb',
    '-p',
    'rate',
    '0.25',
    '-r',
    'mode',
    mode,
    '-y',
    '{ sizes: [2, 3], options: { a: true, b: null } }',
  )
  expect(JSON.parse(joined(jupyter.outputsOf('out.ipynb')[2][0].text))).toEqual([
    0.5,
    false,
    mode,
    [2, 3],
    { a: true, b: null },
  ])
})

test('jupyter console takes several lines, input and Ctrl-C', async () => {
  const dialogue = [
    ['In \\[', 'function f(x: number) {\r'],
    ['\\.\\.\\.:', 'return x * 111111 }\r'],
    ['In \\[.*2.*\\]', 'f(Number(prompt("how" + "many")))\r'],
    ['howmany', '7\r'],
    ['777777', ''],
    ['In \\[.*3.*\\]', 'console.log("spin" + "ning"); for (;;);\r'],
    ['spinning', '\x03'],
    ['InterruptError', ''],
    ['In \\[.*4.*\\]', '\x04'],
  ]
  const { stdout } = await jupyter.run('python', join(root, 'test/kernel/console.py'), ...dialogue.flat())
  expect(stdout).toMatch(/777777.*InterruptError/s)
})

test('warpbook lab installs the kernel and the extension, then hands over to JupyterLab', async () => {
  const env = { ...jupyter.env, JUPYTER_DATA_DIR: join(jupyter.folder, 'lab-data') }
  const output = execFileSync(process.execPath, [command, 'lab', '--version'], { env, encoding: 'utf8' })
  expect(output).toMatch(/lab-data\/kernels\/warpbook\n.*lab-data\/labextensions\/warpbook\n4\.\d+\.\d+\n$/)
  const { stdout, stderr } = await jupyter.run('jupyter-labextension', 'list')
  expect(stripVTControlCharacters(stdout + stderr)).toMatch(/warpbook v\S+ enabled\s+OK/)
})
