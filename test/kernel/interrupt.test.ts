import { beforeAll, expect, test } from 'vitest'
import { scratchFolder } from '../io/scratch.js'
import { sharedKernel } from './client.js'

const kernel = sharedKernel()
const inScratch = scratchFolder()

beforeAll(() =>
  kernel.value(
    'let count = 0; const nap = (ms = 1) => require("timers/promises").setTimeout(ms); const go = () => console.log("go")',
  ),
)

async function interruptOnceRunning(code) {
  const id = kernel.submit(code)
  await kernel.printed(id, 'go')
  expect(await kernel.interrupt()).toEqual({ status: 'ok' })
  return kernel.finished(id)
}

test.each([
  'go(); while (true) count++',
  'await 0; go(); while (true) count++',
  'await nap(); go(); while (true) try { count++ } catch {}',
  'go(); while (true) { await 0; count++ }',
  'go(); while (true) { await nap(); count++ }',
  'go(); while (true) { await (nap()); count++ }',
  'go(); while (true) { await [nap()][0]; count++ }',
  'go(); while (true) try { await nap() } catch {} finally { count++ }',
  'go(); for await (const _ of require("timers/promises").setInterval(1)) count++',
  'go(); await new Promise(() => setInterval(() => count++, 1))',
  'go(); await new Promise(function again() { count++; setImmediate(again) })',
  'await new Promise(() => setTimeout(() => { go(); while (true) count++ }))',
  'await new Promise(() => require("fs").stat(".", () => { go(); while (true) count++ }))',
  'go(); while (true) console.log(count++)',
  'go(); /(a+)+b/.test("a".repeat(99))',
  'go(); prompt()',
  'require("child_process").execSync("echo go; sleep 999", { stdio: "inherit" })',
  '({ [Symbol.for("nodejs.util.inspect.custom")]() { go(); while (true) count++ } })',
])('%s stops for good, and variables remain', async (code) => {
  const cell = await interruptOnceRunning(
    `const before = "kept"; ${code}; const after = 1`.replace(/(\}\)); const after = 1$/, '$1'),
  )
  expect(cell).toMatchObject({ status: 'error', ename: 'InterruptError', stderr: '' })
  const check = await kernel.run('await nap(20); const seen = count; await nap(20); console.log(before); count - seen')
  expect(check).toMatchObject({ result: '0', stdout: 'kept\n' })
  expect((await kernel.run('after')).ename).toBe('TypeCheckError')
})

test('the traceback shows where the cell was', async () => {
  const { traceback } = await interruptOnceRunning('function spin() {\n  go(); for (;;);\n}\nspin()')
  expect(traceback).toMatch(
    /^InterruptError: The cell was interrupted\nCell In\[\d+\], line \d, in spin\n.*\n.*\nCell In\[\d+\], line 4\n.*\n.*$/,
  )
})

test('heartbeat, control, output and display updates work during a busy loop', async () => {
  const id = kernel.submit(
    'jupyter.show({}, { id: "live" }); jupyter.update("live", { "text/plain": "now" }); go(); for (;;);',
  )
  await kernel.waitFor(({ parent, type }) => parent === id && type === 'update_display_data')
  await kernel.sockets.hb.send(['', 'ping'])
  expect((await kernel.sockets.hb.receive()).map(String)).toEqual(['', 'ping'])
  expect(await kernel.request('kernel_info_request', {}, { channel: 'control' })).toMatchObject({
    protocol_version: '5.4',
  })
  const queued = kernel.submit('1')
  await kernel.interrupt()
  expect((await kernel.finished(queued)).status).toBe('aborted')
})

test("an idle kernel ignores an interrupt, and earlier cells' timers outlive a later cell's", async () => {
  await kernel.value('let ticks = 0; const ticker = setInterval(() => ticks++, 5)')
  await kernel.interrupt()
  await interruptOnceRunning('go(); for (;;);')
  expect(
    await kernel.value('const from = ticks; while (ticks === from) await nap(); clearInterval(ticker); "ticks"'),
  ).toBe("'ticks'")
})

test.each(['', 'wb.ones([4]).sum().item()'])(
  "an interrupt spares an earlier cell's running timer: %s",
  async (work) => {
    await kernel.value(
      `${work}; let beats = 0; const beater = setInterval(() => { for (const end = performance.now() + 1; performance.now() < end; ); ${work}; beats++ })`,
    )
    for (let round = 0; round < 5; round++) {
      await kernel.interrupt()
      expect(await kernel.value('const from = beats; await nap(5); await nap(5); beats > from')).toBe('true')
    }
    await kernel.value('clearInterval(beater)')
  },
)

test.each(['', 'wb.randn([200, 200]).exp().sum().item()'])(
  'a loop left behind by a finished cell can be stopped: %s',
  async (work) => {
    const { id } = await kernel.run(`setTimeout(() => { go(); for (;;) { ${work} } }, 200); 0`)
    await kernel.printed(id, 'go')
    await kernel.interrupt()
    expect(await kernel.value('1')).toBe('1')
  },
)

test("an interrupt spares an earlier cell's async loop of tensor work", async () => {
  const { id } = await kernel.run(
    'let isOn = true; const turns = (async () => { while (isOn) { wb.ones([4]).sum().item(); await new Promise((go) => setImmediate(go)) } return "ended" })()',
  )
  for (let round = 0; round < 10; round++) {
    await kernel.interrupt()
    await kernel.value('await nap()')
  }
  expect(await kernel.value('isOn = false; await turns')).toBe("'ended'")
  expect(kernel.text(id, 'stderr')).toBe('')
})

test('interrupts at any moment leave every request answered', async () => {
  for (let round = 0; round < 30; round++) {
    const id = kernel.submit(`const round${round % 3} = ${round}; await nap(${round % 4}); console.log(1)`)
    await new Promise((done) => setTimeout(done, round % 8))
    await kernel.interrupt()
    const { status, ename } = await kernel.finished(id)
    expect(status === 'ok' ? 'InterruptError' : ename).toBe('InterruptError')
    expect(await kernel.value(`${round}`)).toBe(`${round}`)
  }
})

test('SIGINT to the process group interrupts a waiting cell, and the types survive it', async () => {
  await kernel.value('const typed = "text"')
  const id = kernel.submit('go(); await new Promise(() => {})')
  await kernel.printed(id, 'go')
  process.kill(-kernel.process.pid, 'SIGINT')
  expect((await kernel.finished(id)).ename).toBe('InterruptError')
  expect((await kernel.run('typed.nope')).ename).toBe('TypeCheckError')
  expect(await kernel.value('typed.length')).toBe('4')
})

test("once the type checker's process has died, nothing meant for it reaches a file that is opened later", async () => {
  await kernel.value(`
    import * as fs from 'node:fs'
    const childrenOf = (task: string) => fs.readFileSync(\`/proc/self/task/\${task}/children\`, 'utf8').split(' ').filter(Boolean)
    const threads = fs.readdirSync('/proc/self/task').filter((task) => +task !== process.pid)
    const checkers = [...new Set(threads.flatMap(childrenOf))]
    for (const checker of checkers) process.kill(+checker, 'SIGKILL')
    while (checkers.some((checker) => fs.existsSync(\`/proc/\${checker}\`))) await nap()
    await nap(20)
    const opened = Array.from({ length: 40 }, (_, i) => fs.openSync(${JSON.stringify(inScratch('file'))} + i, 'w+'))`)
  expect(await kernel.value('[checkers.length, opened.filter((file) => fs.fstatSync(file).size > 0)]')).toBe(
    '[ 1, [] ]',
  )
})
