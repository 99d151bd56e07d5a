// Times Warpbook and the installed peers on the same data, checks that they agree, and prints a table.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import type { Tensor } from 'warpbook'
import * as wb from 'warpbook'
import { families } from './families.js'
import { type Measured, type Row, tableOf } from './table.js'
import { type Data, large, shaped, small, type Workload } from './workloads.js'

const SUITES: Record<string, readonly Workload[]> = { large, small, families }
const SAMPLES = 257
const CPU_SHRINK = 8

const { values: options } = parseArgs({
  options: {
    suites: { type: 'string', default: 'large,small' },
    only: { type: 'string', default: '' },
    peers: { type: 'string', default: 'eager,compile,jax' },
    python: { type: 'string', default: 'python3' },
    json: { type: 'string' },
  },
})

const info = wb.deviceInfo()
const shrink = info.device === 'cpu' ? CPU_SHRINK : 1

function shapeOf({ shape }: Workload): number[] {
  const isLarge = shape.reduce((size, dim) => size * dim, 1) >= 2 ** 22
  return [isLarge ? Math.ceil(shape[0] / shrink) : shape[0], ...shape.slice(1)]
}

/** Evenly spaced elements, as bench/peers.py takes them. */
function sampleOf(result: Tensor): number[] {
  const step = Math.ceil(result.size / SAMPLES)
  return result.flatten().slice([0, null, step]).cast('float64').toArray()
}

function measure(workload: Workload, data: Data): Measured {
  const run = workload.prepare(shaped(data.normal, shapeOf(workload), workload.dtype), data)
  const samples = run().map(sampleOf)
  return { microseconds: wb.timeit(() => wb.eval(...run())).median, samples }
}

/** Bytes read and written each second by a plain copy. */
function copyBandwidth({ normal }: Data): number {
  return (2e6 * 4 * normal.size) / wb.timeit(() => wb.eval(normal.neg())).median
}

interface PeerReport {
  readonly versions: Record<string, string>
  readonly bandwidth: number
  readonly results: Record<string, Record<string, Measured>>
}

function runPeers(workloads: readonly Workload[], data: Data): PeerReport {
  const folder = mkdtempSync(join(tmpdir(), 'warpbook-bench-'))
  try {
    for (const [name, values] of Object.entries(data)) wb.save(join(folder, `${name}.npy`), values)
    const jobs = workloads.map((workload) => ({
      name: workload.name,
      shape: shapeOf(workload),
      dtype: workload.dtype ?? 'float32',
    }))
    const script = fileURLToPath(new URL('../../bench/peers.py', import.meta.url))
    const input = JSON.stringify({ folder, device: info.device, peers: options.peers.split(','), jobs })
    const { stdout, status, error } = spawnSync(options.python, [script], { input, stdio: ['pipe', 'pipe', 'inherit'] })
    if (status !== 0) throw error ?? new Error('the peers failed')
    return JSON.parse(stdout.toString())
  } finally {
    rmSync(folder, { recursive: true })
  }
}

const workloads = options.suites
  .split(',')
  .flatMap((suite) => (SUITES[suite] ?? []).map((workload) => ({ family: suite, ...workload })))
  .filter(({ name }) => new RegExp(options.only).test(name))
if (workloads.length === 0) throw new Error(`No workload matches; the suites are ${Object.keys(SUITES).join(', ')}`)

wb.seed(1)
const size = 2 ** 27 / shrink
const data = { normal: wb.randn([size]), unit: wb.rand([size]), whole: wb.randint(0, 2 ** 20, [size / 8]) }
wb.eval(...Object.values(data))

const ours = workloads.map((workload) => measure(workload, data))
const peers = options.peers ? runPeers(workloads, data) : { versions: {}, bandwidth: 0, results: {} }
const bandwidth = Math.max(copyBandwidth(data), peers.bandwidth)
const rows = workloads.map((workload, i): Row => {
  const shape = shapeOf(workload)
  const bytes = workload.bytes(
    shape.reduce((product, dim) => product * dim, 1),
    shape[0],
  )
  const { name, family, dtype } = workload
  return {
    name,
    family,
    shape,
    dtype,
    floor: (1e6 * bytes) / bandwidth,
    ours: ours[i],
    peers: peers.results[name] ?? {},
  }
})

const versions = Object.entries(peers.versions).map(([name, version]) => `, ${name} ${version}`)
console.log(
  `${info.name} (${info.processors} × ${info.architecture}), copy ${(bandwidth / 1e9).toFixed(0)} GB/s${versions.join('')}`,
)
const { text, disagreements } = tableOf(rows)
console.log(`Microseconds a call\n\n${text}`)
if (options.json) writeFileSync(options.json, JSON.stringify({ info, bandwidth, versions: peers.versions, rows }))
for (const disagreement of disagreements) console.error(disagreement)
process.exitCode = disagreements.length > 0 ? 1 : 0
