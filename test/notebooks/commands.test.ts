import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { finished, workspace } from '../cli/command.js'
import { command, root } from '../kernel/client.js'
import { notebookWith, readJson } from './tutorial.js'

const { folder, warpbook } = workspace()

function write(name, cells, metadata = {}) {
  const path = join(folder, name)
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, JSON.stringify(notebookWith(cells, metadata)))
  return path
}

const stdout = (...text) => ({ output_type: 'stream', name: 'stdout', text })
const savedAs = (source, text, metadata = {}) => ({ source, metadata, execution_count: 1, outputs: [stdout(text)] })

describe('warpbook run', () => {
  test("saves what a front end would show, from the notebook's folder, and keeps all else", async () => {
    const kept = [
      { cell_type: 'markdown', source: '![](attachment:a)', attachments: { a: { 'image/png': 'AAAA' } } },
      savedAs("throw 'ran'", 'old', { tags: ['skip-execution'] }),
      savedAs("throw 'ran'", 'from a GPU', { tags: ['needs-gpu'] }),
    ]
    const cells = [
      "process.stdout.write('10%\\r'); console.log('done'); console.log(require('node:path').basename(process.cwd())); 6 * 7",
      "jupyter.show({ 'text/plain': 'first' }, { id: 'a' })",
      "jupyter.update('a', { 'text/plain': 'second' }); console.log('gone'); jupyter.clearOutput({ wait: true }); console.log('kept')",
      { source: "throw new RangeError('meant')", metadata: { tags: ['raises-exception'] } },
      '',
    ]
    const path = write('a & b/run.ipynb', [...cells, ...kept], { authors: [{ name: 'é' }] })
    expect(await warpbook(['run', path], { WARPBOOK_DEVICE: 'cpu' })).toMatchObject({ status: 0 })

    const saved = readJson(path)
    expect(saved.cells.slice(0, 5)).toMatchObject([
      { execution_count: 1, outputs: [stdout('done\n', 'a & b\n'), { data: { 'text/plain': ['42'] } }] },
      { execution_count: 2, outputs: [{ data: { 'text/plain': ['second'] } }] },
      { execution_count: 3, outputs: [stdout('kept\n')] },
      { execution_count: 4, outputs: [{ ename: 'RangeError', evalue: 'meant' }] },
      { execution_count: null, outputs: [] },
    ])
    expect(saved.cells.slice(5)).toMatchObject(kept)
    expect(saved.metadata).toMatchObject({ authors: [{ name: 'é' }], language_info: { name: 'typescript' } })
  })

  test('a failure leaves the notebook as it was, and --output shows how far it got', async () => {
    const path = write('fails.ipynb', ['1', "throw new Error('broken')", savedAs('2', 'stale')])
    const before = readFileSync(path, 'utf8')
    const runs = await Promise.all([warpbook(['run', path]), warpbook(['run', path, '-o', 'partial.ipynb'])])
    for (const run of runs)
      expect(run).toEqual({ status: 1, output: expect.stringMatching(/cell 2 failed\nError: broken/) })
    expect(readFileSync(path, 'utf8')).toBe(before)
    const { cells } = readJson(join(folder, 'partial.ipynb'))
    expect(cells.map(({ outputs }) => outputs[0]?.output_type)).toEqual(['execute_result', 'error', undefined])
  })

  test('a place that cannot be saved to is refused before any cell runs', async () => {
    const path = write('unsaved.ipynb', ["require('node:fs').writeFileSync('ran', '')"])
    expect((await warpbook(['run', path, '-o', 'absent/out.ipynb'])).output).toContain('cannot save absent/out.ipynb')
    expect(existsSync(join(folder, 'ran'))).toBe(false)
  })

  test('Ctrl-C ends the kernel and leaves no files', async () => {
    const path = write('endless.ipynb', ["require('node:fs').writeFileSync('pid', String(process.pid)); for (;;);"])
    const env = { ...process.env, TMPDIR: join(folder, 'tmp') }
    mkdirSync(env.TMPDIR)
    const run = spawn(process.execPath, [command, 'run', path], { env })
    const pid = await vi.waitUntil(() => existsSync(join(folder, 'pid')) && readJson(join(folder, 'pid')), 60_000)
    run.kill('SIGINT')
    expect(await once(run, 'exit')).toEqual([130, null])
    const isRunning = () => existsSync(`/proc/${pid}`) && !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z')
    await expect.poll(isRunning, { timeout: 60_000 }).toBe(false)
    expect(readdirSync(env.TMPDIR)).toEqual([])
  })
})

describe('warpbook test', () => {
  test('honours tolerances and marks, and reports each cell on the console and as JUnit', async () => {
    writeFileSync(join(folder, 'times.cfg'), 'regex: \\d+ ms\nreplace: TIME\n')
    const cells = [
      savedAs('console.log(1.005)', '1\n'),
      savedAs('console.log(1.4)', '1\n', { warpbook: { atol: 0.5 } }),
      savedAs("console.log('took 5 ms')", 'took 70 ms\n'),
      savedAs('// NBVAL_IGNORE_OUTPUT\nconsole.log(2)', '1\n'),
      "console.log('never saved')",
      savedAs("throw 'ran'", '', { tags: ['nbval-skip'] }),
      savedAs('console.log(1.2) // <b> & "\x07"', '1.1\n'),
      savedAs('console.log(3)', '1\n', { tags: ['nbval-ignore-output'], warpbook: { atol: 1 } }),
    ]
    write('suite/marks.ipynb', cells, { warpbook: { rtol: 0.01, sanitizeWith: '../times.cfg' } })
    write('suite/.ipynb_checkpoints/marks.ipynb', ["throw 'ran'"])
    const { status, output } = await warpbook(['test', 'suite', '--rtol', '0.5', '--junit', 'reports/junit.xml'])
    expect(output).toMatch(/cell 7: .*\n +stdout, line 1, column 1: saved 1.1, got 1.2\n +\(rtol 0.01, /)
    expect([status, output.trim().split('\n').at(-1)]).toEqual([1, '5 passed, 2 failed, 1 skipped'])
    const xml = readFileSync(join(folder, 'reports/junit.xml'), 'utf8')
    expect(xml).toContain('<testsuite name="suite/marks.ipynb" tests="8" failures="2" errors="0" skipped="1">')
    expect(xml).toMatch(/name="cell 7: console.log\(1.2\) \/\/ &lt;b(>|&gt;) &amp; &quot;\ufffd&quot;"/)
  })

  test('a timeout, a dead kernel or a bad file stops its own notebook and no other', async () => {
    write('slow.ipynb', [{ source: 'for (;;);', metadata: { warpbook: { timeout: 0.5 } } }, '1'])
    write('dies.ipynb', ['process.exit(3)', '1'])
    write('lax.ipynb', [savedAs('console.log(2)', '1\n')])
    const { status, output } = await warpbook([
      'test',
      '--lax',
      'slow.ipynb',
      'dies.ipynb',
      'absent.ipynb',
      'lax.ipynb',
    ])
    for (const text of ['still running after 0.5 s', 'kernel ended (exit code 3)', 'absent.ipynb: ENOENT'])
      expect(output).toContain(text)
    expect(output).toContain('\n1 passed, 2 failed, 2 skipped\n')
    expect(status).toBe(2)
  })

  test('--update saves only a notebook that differs and does not fail', async () => {
    const paths = [
      write('update/differs.ipynb', [savedAs('console.log(2)', '1\n')]),
      write('update/close.ipynb', [savedAs('console.log(1.00001)', '1\n')]),
      write('update/throws.ipynb', [savedAs('console.log(2)', '1\n'), "throw 'broken'"]),
    ]
    const runs = await Promise.all(paths.map((path) => warpbook(['test', '--update', path])))
    expect(runs.map(({ status }) => status)).toEqual([0, 0, 1])
    expect(paths.map((path) => readJson(path).cells[0].outputs[0].text)).toEqual([['2\n'], ['1\n'], ['1\n']])
  })

  test('--update leaves alone the cells that match or are not compared', async () => {
    const kept = [
      savedAs('console.log(1.00001)', '1\n'),
      savedAs('console.log(Date.now())', '1\n', { tags: ['nbval-ignore-output'] }),
    ]
    const path = write('update/some.ipynb', [...kept, savedAs('console.log(2)', '1\n'), 'console.log(3)'])
    expect((await warpbook(['test', '--update', path])).output).toContain('2 passed, 0 failed, 2 updated')
    expect(readJson(path).cells).toMatchObject([
      ...kept,
      { execution_count: 3, outputs: [stdout('2\n')] },
      { execution_count: 4, outputs: [stdout('3\n')] },
    ])
  })

  test('a bad option, or a folder with nothing to test, is not a pass', async () => {
    mkdirSync(join(folder, 'empty'))
    expect(await warpbook(['test', 'empty'])).toEqual({ status: 2, output: expect.stringContaining('no notebooks') })
    expect(await warpbook(['test', '--rtol', 'x', 'a'])).toEqual({
      status: 2,
      output: expect.stringContaining('a number'),
    })
  })
})

test('testNotebook gives vitest the verdict on each cell', async () => {
  const cells = [savedAs('console.log(1.05)', '1\n'), savedAs('console.log(2)', '1\n'), "throw Error('broken')", '4']
  const path = write('vitest/mixed.ipynb', cells)
  writeFileSync(
    join(folder, 'vitest/mixed.test.mjs'),
    `import { testNotebook } from ${JSON.stringify(join(root, 'dist/runner/vitest.js'))}
    testNotebook(${JSON.stringify(path)}, { rtol: 0.1 })`,
  )
  const args = [join(root, 'node_modules/vitest/vitest.mjs'), 'run', '--reporter=json', '--outputFile=report.json']
  expect(await finished(process.execPath, args, { cwd: dirname(path) })).toMatchObject({ status: 1 })
  expect(readJson(join(folder, 'vitest/report.json')).testResults[0].assertionResults).toMatchObject([
    { title: 'cell 1: console.log(1.05)', status: 'passed' },
    { status: 'failed', failureMessages: [expect.stringContaining('saved 1, got 2')] },
    { status: 'failed', failureMessages: [expect.stringContaining('Error: broken')] },
    { title: 'cell 4: 4', status: 'skipped' },
  ])
})
