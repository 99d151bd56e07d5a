// Runs the same jobs elsewhere: in Python for the peers, and in a cell of Warpbook's own kernel.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import * as wb from 'warpbook'
import type { Choice, Job } from './measure.js'
import type { Measured } from './table.js'
import type { Data } from './workloads.js'

export interface PeerReport {
  readonly versions: Record<string, string>
  readonly bandwidth: number
  readonly results: Record<string, Record<string, Measured>>
}

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url))

function inScratch<T>(work: (folder: string) => T): T {
  const folder = mkdtempSync(join(tmpdir(), 'warpbook-bench-'))
  try {
    return work(folder)
  } finally {
    rmSync(folder, { recursive: true })
  }
}

export function runPeers(python: string, peers: readonly string[], all: readonly Job[], data: Data): PeerReport {
  if (peers.length === 0) return { versions: {}, bandwidth: 0, results: {} }
  return inScratch((folder) => {
    for (const [name, values] of Object.entries(data)) wb.save(join(folder, `${name}.npy`), values)
    const jobs = all.map(({ name, shape, dtype = 'float32', batches }) => ({ name, shape, dtype, batches }))
    const input = JSON.stringify({ folder, device: wb.deviceInfo().device, peers, jobs })
    const options = { input, encoding: 'utf8', maxBuffer: 2 ** 28 } as const
    return JSON.parse(execFileSync(python, [pathOf('../../bench/peers.py')], options))
  })
}

export function runInCell({ suites, only }: Choice): Measured[] {
  return inScratch((folder) => {
    const [notebook, results] = [join(folder, 'bench.ipynb'), join(folder, 'results.json')]
    const source = `
      import { writeFileSync } from 'node:fs'
      const { jobsOf, makeData, measure } = await import(String(${JSON.stringify(pathOf('measure.js'))}))
      const data = makeData()
      const measured = jobsOf(${JSON.stringify({ suites, only })}).map((job) => measure(job, data))
      writeFileSync(${JSON.stringify(results)}, JSON.stringify(measured))`
    const cells = [{ cell_type: 'code', id: 'bench', source, metadata: {}, outputs: [], execution_count: null }]
    writeFileSync(notebook, JSON.stringify({ nbformat: 4, nbformat_minor: 5, metadata: {}, cells }))
    execFileSync(process.execPath, [pathOf('../../dist/cli/main.js'), 'run', notebook])
    return JSON.parse(readFileSync(results, 'utf8'))
  })
}
