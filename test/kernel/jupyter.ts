// Jupyter's own programs, with Warpbook and tslab registered in a temporary folder.
import { execFile, execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { afterAll } from 'vitest'
import { command, root, temporaryFolder } from './client.js'

export function jupyterFolder() {
  const folder = temporaryFolder()
  afterAll(() => rmSync(folder, { recursive: true }))
  const env = {
    ...process.env,
    JUPYTER_PREFER_ENV_PATH: '0',
    JUPYTER_DATA_DIR: join(folder, 'data'),
    JUPYTER_CONFIG_DIR: join(folder, 'config'),
  }
  execFileSync(process.execPath, [command, 'install'], { env })
  const argv = [
    process.execPath,
    join(root, 'node_modules/tslab/bin/tslab'),
    'kernel',
    '--config-path',
    '{connection_file}',
  ]
  mkdirSync(join(folder, 'data/kernels/tslab'))
  writeFileSync(
    join(folder, 'data/kernels/tslab/kernel.json'),
    JSON.stringify({ argv, display_name: 'tslab', language: 'typescript' }),
  )

  const run = (program, ...args) => promisify(execFile)(join(root, '.venv/bin', program), args, { cwd: folder, env })
  const outputsOf = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8')).cells.map((cell) => cell.outputs)

  /** Writes a notebook. A cell that starts with `// parameters` gets papermill's tag. */
  function write(name, kernel, sources) {
    const cells = sources.map((source, index) => {
      const metadata = { tags: source.startsWith('// parameters') ? ['parameters'] : [] }
      return { cell_type: 'code', id: `cell-${index}`, source, metadata, execution_count: null, outputs: [] }
    })
    const kernelspec = { name: kernel, display_name: kernel, language: 'typescript' }
    writeFileSync(
      join(folder, name),
      JSON.stringify({ nbformat: 4, nbformat_minor: 5, metadata: { kernelspec }, cells }),
    )
  }

  /** Runs a notebook through nbconvert, and returns each cell's outputs. */
  async function execute(name, kernel, sources) {
    write(name, kernel, sources)
    await run('jupyter-nbconvert', '--execute', '--inplace', name)
    return outputsOf(name)
  }

  return { folder, env, run, write, execute, outputsOf }
}

/** A notebook file may split any text into lines. */
export function joined(text) {
  return [text].flat().join('')
}
