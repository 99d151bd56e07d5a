// Runs the same jobs elsewhere: in Python for the peers, and in a cell of Warpbook's own kernel.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import * as wb from 'warpbook'
import type { Choice, Job } from './measure.js'
import type { Measured } from './table.js'
import type { Contender } from './timing.js'
import type { Data } from './workloads.js'

export interface Peers {
  readonly versions: Record<string, string>
  /** Gets ready each peer that has the job, in place of its last. With no job, it is a plain copy of the data. */
  prepare(job?: Job): Promise<Map<string, Contender>>
  close(): Promise<void>
}

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url))

async function inScratch<T>(work: (folder: string) => T | Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'warpbook-bench-'))
  try {
    return await work(folder)
  } finally {
    rmSync(folder, { recursive: true })
  }
}

export async function startPeers(python: string, names: readonly string[], data: Data): Promise<Peers> {
  if (names.length === 0) return { versions: {}, prepare: async () => new Map(), async close() {} }
  const child = spawn(python, [pathOf('../../bench/peers.py')], { stdio: ['pipe', 'pipe', 'inherit'] })
  const replies = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  async function ask<T>(method: string, ...args: unknown[]): Promise<T> {
    child.stdin.write(`${JSON.stringify([method, ...args])}\n`)
    const { done, value } = await replies.next()
    if (done) throw new Error(`${python} stopped during ${method} ${JSON.stringify(args)}`)
    return JSON.parse(value)
  }
  const versions = await inScratch((folder) => {
    for (const [name, values] of Object.entries(data)) wb.save(join(folder, `${name}.npy`), values)
    return ask<Peers['versions']>('open', names, folder, wb.deviceInfo().device)
  })
  return {
    versions,
    async prepare(job) {
      type Samples = Record<string, Measured['samples']>
      const ready = await (job
        ? ask<Samples>('prepare', job.name, job.shape, job.dtype ?? 'float32')
        : ask<Samples>('prepare_copy'))
      return new Map(
        Object.entries(ready).map(([peer, samples]) => [
          peer,
          { samples, millisecondsFor: (calls) => ask('milliseconds_for', peer, calls) },
        ]),
      )
    },
    async close() {
      child.stdin.end()
      await once(child, 'close')
    },
  }
}

export function runInCell({ suites, only }: Choice): Promise<Measured[]> {
  return inScratch((folder) => {
    const [notebook, results] = [join(folder, 'bench.ipynb'), join(folder, 'results.json')]
    const source = `
      import { writeFileSync } from 'node:fs'
      const { jobsOf, makeData, measure } = await import(String(${JSON.stringify(pathOf('measure.js'))}))
      const data = makeData()
      const measured = []
      for (const job of jobsOf(${JSON.stringify({ suites, only })})) measured.push(...(await measure(job, data)))
      writeFileSync(${JSON.stringify(results)}, JSON.stringify(measured))`
    const cells = [{ cell_type: 'code', id: 'bench', source, metadata: {}, outputs: [], execution_count: null }]
    writeFileSync(notebook, JSON.stringify({ nbformat: 4, nbformat_minor: 5, metadata: {}, cells }))
    execFileSync(process.execPath, [pathOf('../../dist/cli/main.js'), 'run', notebook])
    return JSON.parse(readFileSync(results, 'utf8'))
  })
}
