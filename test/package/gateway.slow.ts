// JupyterLab in one folder, and its kernel behind a real Kernel Gateway in another, both on loopback.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { installWheels, venv } from '../../kernel/setup/python.js'
import { Lab, notebookOf, PATIENCE } from '../browser/lab.js'
import { workspace } from '../cli/command.js'

const { folder, warpbook } = workspace()

async function startGateway(token) {
  installWheels(['gateway'])
  const env = { ...process.env, JUPYTER_DATA_DIR: join(folder, 'data'), KG_AUTH_TOKEN: token }
  await warpbook(['install', '--device', 'cpu'], env)
  const options = ['--ip=127.0.0.1', '--JupyterWebsocketPersonality.list_kernels=True']
  const gateway = spawn(join(venv, 'bin/jupyter-kernelgateway'), options, { cwd: folder, env })
  onTestFinished(async () => void (gateway.kill() && (await once(gateway, 'exit'))))
  let log = ''
  gateway.stderr.on('data', (text) => {
    log += text
  })
  return vi.waitFor(() => log.match(/is available at (http:\/\/127\.0\.0\.1:\d+)/)[1], PATIENCE)
}

test('a remote kernel runs cells on its chosen device, and serves the detail of a zoomed heatmap', async () => {
  const token = randomUUID()
  vi.stubEnv('JUPYTER_GATEWAY_URL', await startGateway(token))
  vi.stubEnv('JUPYTER_GATEWAY_AUTH_TOKEN', token)
  const lab = new Lab()
  onTestFinished(() => lab.stop())
  await lab.start()
  const notebook = notebookOf([
    'console.log(process.cwd(), process.env.WARPBOOK_DEVICE)',
    'const ramp = wb.arange(2048 * 2048).reshape([2048, 2048]); heatmap(ramp)',
  ])
  notebook.metadata.kernelspec.name = 'warpbook-cpu'
  await lab.open('remote.ipynb', notebook, { withKernel: true })
  await lab.command('notebook:run-all-cells')
  await expect.poll(() => lab.output(0).innerText(), PATIENCE).toContain(`${folder} cpu`)

  const readout = () => expect.poll(() => lab.output(1).locator('.warpbook-readout:visible').innerText(), PATIENCE)
  await lab.output(1).locator('canvas').focus()
  for (const key of ['ArrowDown', '+', '+', '+', '+']) await lab.page.keyboard.press(key)
  await readout().toBe('[0, 0] = 0')
  for (const key of ['ArrowDown', 'Shift+ArrowRight']) await lab.page.keyboard.press(key)
  await readout().toBe('[1, 10] = 2058')
  expect(lab.errors).toEqual([])
})
