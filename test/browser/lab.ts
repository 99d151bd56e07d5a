// A real JupyterLab on loopback, with Warpbook installed into temporary directories, driven by headless Chromium.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type Browser, chromium, type Page } from 'playwright-core'
import { vi } from 'vitest'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const PATIENCE = { timeout: 90_000, interval: 50 }

export const CHROMIUM = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync)

const SETTINGS = {
  'apputils-extension/notification': { fetchNews: 'false', checkForUpdates: false },
  // Every cell must be in the page for a test to find it.
  'notebook-extension/tracker': { windowingMode: 'none' },
}

export function notebookOf(sources: string[]) {
  return {
    nbformat: 4,
    nbformat_minor: 5,
    metadata: { kernelspec: { name: 'warpbook', display_name: 'Warpbook (TypeScript)', language: 'typescript' } },
    cells: sources.map((source, index) => ({
      cell_type: 'code',
      id: `cell-${index}`,
      metadata: {},
      source,
      execution_count: null,
      outputs: [],
    })),
  }
}

export class Lab {
  readonly folder = mkdtempSync(join(tmpdir(), 'warpbook-lab-'))
  /** Uncaught errors that came from the extension. */
  readonly errors: string[] = []
  page!: Page
  private server?: ChildProcess
  private browser?: Browser
  private readonly env = {
    ...process.env,
    JUPYTER_PREFER_ENV_PATH: '0',
    JUPYTER_CONFIG_DIR: join(this.folder, 'config'),
    JUPYTER_DATA_DIR: join(this.folder, 'data'),
    JUPYTER_RUNTIME_DIR: join(this.folder, 'runtime'),
  }

  async start() {
    if (!CHROMIUM) throw new Error('The browser tests need Chromium on the PATH.')
    execFileSync(process.execPath, [join(ROOT, 'dist/cli/main.js'), 'install'], { env: this.env })
    for (const [plugin, settings] of Object.entries(SETTINGS)) {
      this.write(`config/lab/user-settings/@jupyterlab/${plugin}.jupyterlab-settings`, settings)
    }
    const options = [
      '--no-browser',
      '--ip=127.0.0.1',
      '--port=0',
      '--expose-app-in-browser',
      '--JupyterNotebookApp.expose_app_in_browser=True',
      '--LabApp.extension_manager=readonly',
    ]
    if (process.getuid?.() === 0) options.push('--allow-root')
    this.server = spawn(join(ROOT, '.venv/bin/jupyter-lab'), options, {
      cwd: this.folder,
      env: this.env,
      stdio: 'ignore',
    })
    this.browser = await chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu', '--disable-quic'] })
    const { url, token } = await vi.waitFor(() => this.serverInfo(), PATIENCE)
    const context = await this.browser.newContext({
      viewport: { width: 1200, height: 1000 },
      permissions: ['clipboard-read', 'clipboard-write'],
    })
    this.page = await context.newPage()
    this.page.setDefaultTimeout(PATIENCE.timeout)
    this.page.on('pageerror', ({ stack = '' }) => stack.includes('/warpbook/') && this.errors.push(stack))
    await vi.waitFor(() => this.page.goto(`${url}lab?token=${token}`), PATIENCE)
    await this.page.waitForFunction('window.jupyterapp?.restored.then(() => true)')
    await this.page.evaluate('jupyterapp.shell.collapseLeft()')
  }

  async stop() {
    await this.browser?.close()
    if (this.server?.kill()) await once(this.server, 'exit')
    rmSync(this.folder, { recursive: true, force: true })
  }

  private serverInfo() {
    const name = readdirSync(this.env.JUPYTER_RUNTIME_DIR).find((file) => /^jpserver-\d+\.json$/.test(file))
    return this.read(`runtime/${name}`)
  }

  write(path: string, json: object) {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true })
    writeFileSync(join(this.folder, path), JSON.stringify(json))
  }

  read(path: string) {
    return JSON.parse(readFileSync(join(this.folder, path), 'utf8'))
  }

  jupyter(...args: string[]) {
    execFileSync(join(ROOT, '.venv/bin/jupyter'), args, { cwd: this.folder, env: this.env, stdio: 'pipe' })
  }

  async command(name: string, args = {}) {
    await this.page.evaluate(
      `jupyterapp.commands.execute(${JSON.stringify(name)}, ${JSON.stringify(args)}).then(() => {})`,
    )
  }

  /** Opens a notebook in place of the one that is open. */
  async open(path: string, notebook: object, { withKernel }: { withKernel: boolean }) {
    this.write(path, notebook)
    await this.page.evaluate(
      `[...jupyterapp.shell.widgets('main')].forEach((widget) => widget.context && widget.dispose())`,
    )
    await this.command('docmanager:open', { path, kernelPreference: { shouldStart: withKernel, canStart: withKernel } })
    await this.page.waitForFunction(`jupyterapp.shell.currentWidget?.context?.path === ${JSON.stringify(path)}`)
    await this.page.evaluate('jupyterapp.shell.currentWidget.revealed')
    if (withKernel) await this.kernelIsIdle()
  }

  async kernelIsIdle() {
    await this.page.waitForFunction(
      `window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'`,
    )
  }

  async setTheme(theme: 'Light' | 'Dark') {
    await this.command('apputils:change-theme', { theme: `JupyterLab ${theme}` })
    await this.page.waitForSelector(`body[data-jp-theme-name="JupyterLab ${theme}"]`, { state: 'attached' })
    await this.page.waitForSelector('#jupyterlab-splash', { state: 'detached' })
  }

  /** The outputs of a cell of the open notebook. */
  output(cell: number) {
    return this.page.locator('.jp-Notebook .jp-CodeCell').nth(cell).locator('.jp-OutputArea')
  }
}
