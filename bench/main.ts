// Times Warpbook and the installed peers on the same data, checks that they agree, and writes a table and a chart.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import * as wb from 'warpbook'
import { comparisonOf } from './comparison.js'
import { copyBandwidth, jobsOf, makeData, measure } from './measure.js'
import { runInCell, startPeers } from './others.js'
import { type Row, tableOf } from './table.js'

const { values: options } = parseArgs({
  options: {
    suites: { type: 'string', default: 'large,small' },
    only: { type: 'string', default: '' },
    peers: { type: 'string', default: 'eager,compile,jax' },
    python: { type: 'string', default: 'python3' },
    cell: { type: 'boolean', default: false },
    out: { type: 'string', default: 'build/speed' },
  },
})

const info = wb.deviceInfo()
const jobs = jobsOf(options)
const data = makeData()
const peers = await startPeers(options.python, options.peers.split(',').filter(Boolean), data)
const results: Array<Pick<Row, 'ours' | 'peers'>> = []
for (const job of jobs) {
  const ready = await peers.prepare(job)
  const [ours, ...theirs] = await measure(job, data, [...ready.values()])
  results.push({ ours, peers: Object.fromEntries([...ready.keys()].map((peer, i) => [peer, theirs[i]])) })
}
const bandwidth = await copyBandwidth(data, [...(await peers.prepare()).values()])
await peers.close()
const inCell = options.cell ? await runInCell(options) : []

const rows = jobs.map(({ name, family, shape, dtype, bytes }, i): Row => {
  const elements = shape.reduce((product, dim) => product * dim, 1)
  const floor = (1e6 * bytes(elements, shape[0])) / bandwidth
  return { name, family, shape, dtype, floor, ...results[i], inCell: inCell[i] }
})
const versions = Object.entries(peers.versions).map(([name, version]) => `, ${name} ${version}`)
const title = `${info.name} (${info.processors} × ${info.architecture}), copy ${(bandwidth / 1e9).toFixed(0)} GB/s${versions.join('')}`
const { text, disagreements } = tableOf(rows)
const table = `${title}\n\nMicroseconds a call\n\n${text}\n`

mkdirSync(options.out, { recursive: true })
writeFileSync(join(options.out, 'table.md'), table)
writeFileSync(join(options.out, 'chart.svg'), comparisonOf(rows))
writeFileSync(join(options.out, 'results.json'), JSON.stringify({ info, bandwidth, versions: peers.versions, rows }))
console.log(`${table}\nThe table, a chart and the figures as JSON are in ${options.out}`)
for (const disagreement of disagreements) console.error(disagreement)
process.exitCode = disagreements.length > 0 ? 1 : 0
