import { spawn, spawnSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { command, Kernel, root, temporaryFolder, writeConnectionFile } from './client.js'

function livingMembersOfGroup(group) {
  return readdirSync('/proc').filter((pid) => {
    try {
      const [state, , pgid] = readFileSync(`/proc/${pid}/stat`, 'utf8').replace(/.*\) /s, '').split(' ')
      return Number(pgid) === group && state !== 'Z'
    } catch {
      return false
    }
  })
}

function folderForTest() {
  const folder = temporaryFolder()
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

async function kernelWithChildren() {
  const kernel = await new Kernel().start()
  onTestFinished(() => kernel.stop())
  kernel.write({ 'local.ts': 'export {}' })
  await kernel.value(`
    import "./local"
    require("child_process").spawn("sh", ["-c", "trap '' INT TERM; sleep 999"])
    require("child_process").execSync("sleep 999 &", { stdio: "ignore" })`)
  expect(livingMembersOfGroup(kernel.process.pid).length).toBeGreaterThan(3)
  return kernel
}

test.each([
  ['idle', ''],
  ['in a busy loop', 'for (;;);'],
])('a kernel that is %s shuts down, and no process outlives it', async (_, code) => {
  const kernel = await kernelWithChildren()
  await kernel.printed(kernel.submit(`console.log("go"); ${code}`), 'go')
  expect(await kernel.request('shutdown_request', { restart: true }, { channel: 'control' })).toEqual({
    status: 'ok',
    restart: true,
  })
  expect(await kernel.exited).toEqual([0, null])
  await expect.poll(() => livingMembersOfGroup(kernel.process.pid), { timeout: 10_000 }).toEqual([])
})

test('process.exit in a cell ends the kernel and its processes', async () => {
  const kernel = await kernelWithChildren()
  kernel.submit('process.exit(3)')
  expect(await kernel.exited).toEqual([3, null])
  await expect.poll(() => livingMembersOfGroup(kernel.process.pid), { timeout: 10_000 }).toEqual([])
})

test('the kernel ends when the Jupyter that started it is gone', async () => {
  const folder = folderForTest()
  const parent = spawn(
    'sh',
    [
      '-c',
      'JPY_PARENT_PID=$$ "$@" & wait',
      'sh',
      process.execPath,
      command,
      'kernel',
      writeConnectionFile(folder).path,
    ],
    {
      detached: true,
      stdio: 'ignore',
    },
  )
  await expect.poll(() => existsSync(join(folder, 'socket-5')), { timeout: 30_000 }).toBe(true)
  parent.kill('SIGKILL')
  await expect.poll(() => livingMembersOfGroup(parent.pid), { timeout: 30_000 }).toEqual([])
})

test.each([
  [{ shell_port: undefined }, 'shell_port is undefined, not a port number'],
  [{ key: undefined }, 'key is missing'],
  [{ signature_scheme: 'hmac-none' }, 'signature_scheme hmac-none is unknown'],
  [{ ip: 'no/such/folder/socket' }, 'cannot listen on ipc://no/such/folder/socket-1'],
])('a connection file with %j is refused', (fields, message) => {
  const folder = folderForTest()
  const { path } = writeConnectionFile(folder, fields)
  const { status } = spawnSync('sh', ['-c', '"$@" 2>log', 'sh', process.execPath, command, 'kernel', path], {
    cwd: folder,
  })
  expect(readFileSync(join(folder, 'log'), 'utf8')).toContain(message)
  expect(status).toBe(1)
})

test.each([
  [{ JUPYTER_DATA_DIR: 'data', VIRTUAL_ENV: 'venv' }, [], 'data'],
  [{ VIRTUAL_ENV: 'venv', CONDA_PREFIX: 'conda' }, [], 'venv/share/jupyter'],
  [{ CONDA_PREFIX: 'conda' }, [], 'conda/share/jupyter'],
  [{ VIRTUAL_ENV: 'venv' }, ['--user'], '.local/share/jupyter'],
  [{ XDG_DATA_HOME: 'xdg' }, [], 'xdg/jupyter'],
  [{ JUPYTER_DATA_DIR: 'data' }, ['--prefix', 'a b'], 'a b/share/jupyter'],
])('install with %j and %j uses %s', (env, options, expected) => {
  const folder = folderForTest()
  const { status } = spawnSync(process.execPath, [command, 'install', '--no-download', ...options], {
    cwd: folder,
    env: { HOME: folder, ...env },
  })
  expect(status).toBe(0)
  const kernelspec = JSON.parse(readFileSync(join(folder, expected, 'kernels/warpbook/kernel.json'), 'utf8'))
  expect(kernelspec).toMatchObject({
    argv: [process.execPath, join(root, 'dist/jupyter/main.js'), '{connection_file}'],
    language: 'typescript',
  })
})
