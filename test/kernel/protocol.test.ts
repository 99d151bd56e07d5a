import { describe, expect, onTestFinished, test } from 'vitest'
import { Kernel, sharedKernel } from './client.js'

const kernel = sharedKernel()

describe('requests', () => {
  test('a cell is framed by busy and idle, with its input and result between', async () => {
    const { id, execution_count } = await kernel.run('console.log("a"); 1')
    const published = kernel.messages.filter(({ parent, channel }) => parent === id && channel === 'iopub')
    expect(published.map(({ type, content }) => [type, content])).toEqual([
      ['status', { execution_state: 'busy' }],
      ['execute_input', { code: 'console.log("a"); 1', execution_count }],
      ['stream', { name: 'stdout', text: 'a\n' }],
      ['execute_result', { execution_count, data: { 'text/plain': '1' }, metadata: {} }],
      ['status', { execution_state: 'idle' }],
    ])
  })

  test('wrongly signed and malformed messages are dropped', async () => {
    const forged = kernel.send('execute_request', { code: 'var forged = 1' }, { key: 'another key' })
    await kernel.sockets.shell.send(['no delimiter'])
    const parts = ['{', '{}', '{}', '{}']
    await kernel.sockets.shell.send(['<IDS|MSG>', kernel.sign(parts), ...parts])
    expect(await kernel.value('"forged" in globalThis')).toBe('false')
    expect(kernel.messages.filter(({ parent }) => parent === forged)).toEqual([])
  })

  test('a request that is unknown or lacks its code gets an error', async () => {
    expect(await kernel.request('unheard_of_request')).toMatchObject({ status: 'error' })
    expect(await kernel.request('debug_request', {}, { channel: 'control' })).toMatchObject({ status: 'error' })
    expect(await kernel.request('execute_request')).toMatchObject({
      status: 'error',
      evalue: 'the request has no code',
    })
  })

  test('a silent cell runs, but shows and counts nothing', async () => {
    const before = await kernel.run('')
    const silent = await kernel.run('const quiet = 1; console.log(1); 2', { silent: true })
    expect(silent).toMatchObject({
      status: 'ok',
      execution_count: before.execution_count,
      stdout: '',
      result: undefined,
    })
    expect(await kernel.value('quiet')).toBe('1')
  })

  test('user expressions are evaluated after the cell, each on its own', async () => {
    const cell = await kernel.run('const base = 2', { user_expressions: { bad: 'nothing', good: '{ base }' } })
    expect(cell.user_expressions).toMatchObject({
      bad: { status: 'error', ename: 'TypeCheckError' },
      good: { status: 'ok', data: { 'text/plain': '{ base: 2 }' } },
    })
  })

  test.each([
    [true, 'aborted'],
    [false, 'ok'],
  ])('with stop_on_error %s, the cell behind a failing one is %s', async (stop_on_error, status) => {
    kernel.submit('await new Promise((done) => setTimeout(done, 100)); throw 1', { stop_on_error })
    expect((await kernel.run('1')).status).toBe(status)
    expect(await kernel.value('2')).toBe('2')
  })

  test('history is found by tail, range and pattern', async () => {
    const { execution_count: line } = await kernel.run('"past" + 1')
    await kernel.value('"past" + 2', '"past" + 1')
    const history = async (fields) => (await kernel.request('history_request', fields)).history
    expect(await history({ hist_access_type: 'tail', n: 1, output: true })).toEqual([
      [1, line + 2, ['"past" + 1', "'past1'"]],
    ])
    expect(await history({ hist_access_type: 'range', session: 0, start: line, stop: line + 1 })).toEqual([
      [1, line, '"past" + 1'],
    ])
    const found = await history({ hist_access_type: 'search', pattern: '"p*" + ?', unique: true })
    expect(found.map((entry) => entry[1])).toEqual([line + 1, line + 2])
  })

  test('prompt asks the front end, if it takes input', async () => {
    const id = kernel.submit('console.log("before"); prompt("Name? ", { password: true }).toUpperCase()')
    const asked = await kernel.waitFor(({ type, parent }) => type === 'input_request' && parent === id)
    expect(asked.content).toEqual({ prompt: 'Name? ', password: true })
    await kernel.printed(id, 'before')
    kernel.send('input_reply', { value: 'é' }, { channel: 'stdin' })
    expect((await kernel.finished(id)).result).toBe("'É'")
    expect((await kernel.run('prompt()', { allow_stdin: false })).evalue).toContain('does not take input')
  })
})

describe('output', () => {
  test.each([600, 100_000])('%i lines all arrive, in few messages', async (count) => {
    const cell = await kernel.run(`for (let i = 0; i < ${count}; i++) { console.log(i); if (i % 2) console.error(i) }`)
    const lines = Array.from({ length: count }, (_, index) => `${index}\n`)
    expect(cell.stdout).toBe(lines.join(''))
    expect(cell.stderr).toBe(lines.filter((_, index) => index % 2).join(''))
    expect(kernel.outputs(cell.id, 'stream').length).toBeLessThan(count / 4)
  })

  test('bytes may split a character, and streams may be piped in', async () => {
    const cell = await kernel.run(`
      for (const byte of Buffer.from("😀")) process.stdout.write(Uint8Array.of(byte))
      await require("stream/promises").pipeline(["piped"], process.stdout, { end: false })`)
    expect(cell.stdout).toBe('😀piped')
  })

  test.each([
    ['a timer', 'const timer = setInterval(() => globalThis["go"] && (clearInterval(timer), console.log("late")), 5)'],
    ['a promise', 'void new Promise((done) => { globalThis["release"] = done }).then(() => console.log("late"))'],
    [
      'a child',
      'const child = require("child_process").spawn("sh", ["-c", "read x; echo late"], { stdio: ["pipe", "inherit", 2] }); globalThis["release"] = () => child.stdin.end(); 0',
    ],
  ])('late output from %s goes to the cell that started it', async (_, code) => {
    const first = await kernel.run(`globalThis["go"] = false; globalThis["release"] = () => {}; ${code}`)
    const second = await kernel.run('globalThis["go"] = true; globalThis["release"](); console.log("own")')
    await kernel.printed(first.id, 'late')
    expect(kernel.text(second.id)).toBe('own\n')
  })

  test('a write to a descriptor may be larger than a pipe', async () => {
    const fresh = await new Kernel().start()
    onTestFinished(() => fresh.stop())
    const cell = await fresh.run('for (const fd of [1, 2]) require("fs").writeSync(fd, "x".repeat(300_000))')
    expect([cell.stdout.length, cell.stderr.length]).toEqual([300_000, 300_000])
  })

  test('text written straight to the descriptors arrives before the cell ends', async () => {
    const cell = await kernel.run(
      'require("child_process").execSync("seq 30000; echo bad >&2", { stdio: "inherit" }); require("fs").writeSync(1, "end")',
    )
    expect(cell.stdout).toBe(`${Array.from({ length: 30000 }, (_, index) => `${index + 1}\n`).join('')}end`)
    expect(cell.stderr).toBe('bad\n')
  })

  test.each([
    'setTimeout(() => { throw new Error("stray") }, 30); 0',
    'setTimeout(() => { Promise.reject(new Error("stray")) }, 30); 0',
    'Promise.reject(new Error("stray")); 0',
  ])('%s is reported to its cell, and the kernel goes on', async (code) => {
    const { id } = await kernel.run(code)
    await kernel.value('')
    await kernel.printed(id, 'Uncaught Error: stray', 'stderr')
    expect(await kernel.value('1 + 1')).toBe('2')
  })

  test('a flood of display updates ends on the last, and output can be cleared', async () => {
    const { id } = await kernel.run(`
      jupyter.show({ "text/plain": "start" }, { id: "d" })
      for (let i = 1; i <= 5000; i++) jupyter.update("d", { "text/plain": String(i) })
      jupyter.clearOutput({ wait: true })`)
    expect(kernel.outputs(id, 'display_data')[0].content.transient).toEqual({ display_id: 'd' })
    const updates = kernel.outputs(id, 'update_display_data')
    expect(updates.at(-1).content).toEqual({
      data: { 'text/plain': '5000' },
      metadata: {},
      transient: { display_id: 'd' },
    })
    expect(updates.length).toBeLessThan(1000)
    expect(kernel.outputs(id, 'clear_output')[0].content).toEqual({ wait: true })
  })

  test('output that is no JSON fails in its cell', async () => {
    expect((await kernel.run('jupyter.show({ "application/json": 1n })')).traceback).toMatch(/BigInt.*line 1/s)
  })

  test('an object displays itself', async () => {
    const { id } = await kernel.run('({ [Symbol.for("Jupyter.display")]: () => ({ "text/html": "<b>x</b>" }) })')
    expect(kernel.outputs(id, 'execute_result')[0].content.data['text/html']).toBe('<b>x</b>')
  })
})

describe('comms', () => {
  async function tell(type, content, buffers) {
    const id = kernel.send(type, content, { buffers })
    await kernel.idle(id)
    return id
  }

  test('a front end opens one, exchanges data and buffers, and closes it', async () => {
    await kernel.value(`
      let isClosed = false
      jupyter.onComm("echo", (comm, greeting) => {
        comm.onMessage((data, buffers) => comm.send({ greeting, data }, [buffers[0].subarray(1)]))
        comm.onClose(() => { isClosed = true })
      })`)
    await tell('comm_open', { comm_id: 'c', target_name: 'echo', data: { hello: 1 } })
    expect((await kernel.request('comm_info_request', { target_name: 'echo' })).comms).toEqual({
      c: { target_name: 'echo' },
    })
    const [echo] = kernel.outputs(
      await tell('comm_msg', { comm_id: 'c', data: { n: 2 } }, [Buffer.of(1, 2, 3)]),
      'comm_msg',
    )
    expect(echo.content).toEqual({ comm_id: 'c', data: { greeting: { hello: 1 }, data: { n: 2 } } })
    expect([...echo.buffers[0]]).toEqual([2, 3])
    expect(kernel.text(await tell('comm_msg', { comm_id: 'c', data: {} }), 'stderr')).toContain('TypeError')
    await tell('comm_close', { comm_id: 'c', data: {} })
    expect(await kernel.value('isClosed')).toBe('true')
    expect((await kernel.request('comm_info_request')).comms).toEqual({})
  })

  test('one for an unknown target is closed', async () => {
    const id = await tell('comm_open', { comm_id: 'lost', target_name: 'nowhere', data: {} })
    expect(kernel.outputs(id, 'comm_close')[0].content.comm_id).toBe('lost')
  })

  test('a cell opens one', async () => {
    const { id } = await kernel.run(
      'const mine = jupyter.openComm("front", { a: 1 }); mine.send({ b: 2 }); mine.close()',
    )
    const [opened] = kernel.outputs(id, 'comm_open')
    expect(opened.content).toMatchObject({ target_name: 'front', data: { a: 1 } })
    expect(kernel.outputs(id, 'comm_msg')[0].content).toEqual({ comm_id: opened.content.comm_id, data: { b: 2 } })
    expect(kernel.outputs(id, 'comm_close')).toHaveLength(1)
  })
})
