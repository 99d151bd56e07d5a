// A user's project outside the checkout, with a Jupyter data folder of its own.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { expect, onTestFinished, vi } from 'vitest'
import { PATIENCE } from '../browser/lab.js'
import { finished, workspace } from '../cli/command.js'
import { root } from '../kernel/client.js'

export const TUTORIALS = 'node_modules/warpbook/notebooks'

export function project() {
  const { folder } = workspace()
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ type: 'module', private: true }))
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(VIRTUAL_ENV|CONDA_PREFIX|JUPYTER_|VITEST)/.test(name),
  )
  const env = {
    ...Object.fromEntries(inherited),
    PATH: process.env.PATH.split(delimiter)
      .filter((path) => !path.startsWith(root))
      .join(delimiter),
    NO_COLOR: '1',
    XDG_DATA_HOME: join(folder, 'user'),
    JUPYTER_CONFIG_DIR: join(folder, 'config'),
    JUPYTER_RUNTIME_DIR: join(folder, 'runtime'),
  }
  const attempt = (program, args, more = {}) => finished(program, args, { cwd: folder, env: { ...env, ...more } })

  async function run(program, ...args) {
    const { status, output } = await attempt(program, args)
    expect(status, output).toBe(0)
    return output
  }

  /** Does what `source bin/activate` would. */
  function activate(variable, prefix) {
    Object.assign(env, { [variable]: prefix, PATH: [join(prefix, 'bin'), env.PATH].join(delimiter) })
  }

  async function expectImportToCompute() {
    const script =
      "import * as wb from 'warpbook'; console.log(String(wb.ones([2, 3]).matmul(wb.ones([3, 4])).sum().item()))"
    expect(await run('node', '--input-type=module', '-e', script)).toBe('24\n')
  }

  async function expectLabToServeWarpbook() {
    const options = ['--no-browser', '--ip=127.0.0.1', '--port=0', ...(process.getuid() === 0 ? ['--allow-root'] : [])]
    const lab = spawn(join(folder, 'node_modules/.bin/warpbook'), ['lab', ...options], {
      cwd: folder,
      env,
      stdio: 'ignore',
    })
    onTestFinished(async () => void (lab.kill() && (await once(lab, 'exit'))))
    const serverInfo = () => {
      const name = readdirSync(env.JUPYTER_RUNTIME_DIR).find((file) => /^jpserver-\d+\.json$/.test(file))
      return JSON.parse(readFileSync(join(env.JUPYTER_RUNTIME_DIR, name), 'utf8'))
    }
    const { url, token } = await vi.waitFor(serverInfo, { timeout: 600_000, interval: 500 })
    const get = async (path) => (await fetch(url + path, { headers: { authorization: `token ${token}` } })).text()
    const { kernelspecs } = JSON.parse(await vi.waitFor(() => get('api/kernelspecs'), PATIENCE))
    expect(kernelspecs.warpbook.spec.argv[1]).toBe(join(folder, 'node_modules/warpbook/dist/jupyter/main.js'))
    expect(await get('lab')).toMatch(/"name": "warpbook"/)
  }

  return { folder, attempt, run, activate, expectImportToCompute, expectLabToServeWarpbook }
}
