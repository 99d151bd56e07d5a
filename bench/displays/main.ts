// Times the displays against their targets, from the call to the JSON that leaves the kernel.
import * as wb from 'warpbook'
import type { Bundle, Comm } from '../../dist/display/host.js'
import { median } from '../median.js'

/** Loads a module of the package that it does not export. */
const load = (path: string): Promise<unknown> => import(new URL(path, import.meta.resolve('warpbook')).href)
const displays = (await load('display/index.js')) as typeof import('../../dist/display/index.js')
const { finishCell, setDisplayHost } = (await load('display/host.js')) as typeof import('../../dist/display/host.js')
const { MIME_TYPE } = (await load('display/view/payload.js')) as typeof import('../../dist/display/view/payload.js')
const { synchronizeDevices } = (await load('engine/devices.js')) as typeof import('../../dist/engine/devices.js')

const RUNS = 11
const LOOP_PAIRS = 5
const LOOP_SECONDS = 3

const device = wb.zeros([]).device
const isCpu = device === 'cpu'
const results: Record<string, Record<string, string | number>> = {}

let lastBundle: Bundle
let lastBytes = 0
let openComm: (comm: Comm, data: unknown) => void

function send(bundle: Bundle): void {
  lastBundle = bundle
  lastBytes = Buffer.byteLength(JSON.stringify(bundle))
}

setDisplayHost({
  show: send,
  update: send,
  onComm(_target, open) {
    openComm = open
  },
})

function milliseconds(run: () => void): number {
  wb.synchronize()
  const start = performance.now()
  run()
  // As at the end of a cell, which does not wait for compiles.
  synchronizeDevices()
  return performance.now() - start
}

function measure(name: string, target: string, run: () => void): void {
  const first = milliseconds(run)
  const later = median(Array.from({ length: RUNS }, () => milliseconds(run)))
  results[name] = {
    first: `${first.toFixed(0)} ms`,
    median: `${later.toFixed(1)} ms`,
    KB: Math.round(lastBytes / 1000),
    target,
  }
}

function requestTile(source: unknown, span: number): void {
  const window = { slice: 0, start: [span, span], stop: [2 * span, 2 * span], block: [span / 256, span / 256] }
  const comm: Comm = {
    send(reply) {
      if (!(reply as { tile?: string }).tile) throw new Error(JSON.stringify(reply))
      lastBytes = JSON.stringify(reply).length
    },
    onMessage: (handler) => handler({ id: 0, type: 'tile', source, window }, []),
    onClose() {},
  }
  openComm(comm, {})
}

function measurePictures(): void {
  const side = isCpu ? 4096 : 32768
  const x = wb.randn([side, side])
  wb.eval(x)
  measure(`heatmap ${side}×${side}`, isCpu ? '100 ms' : '30 ms, 200 KB', () => displays.heatmap(x))
  const { source } = lastBundle.metadata[MIME_TYPE] as { source: string }
  measure('tile at 2× zoom', '', () => requestTile(source, side / 2))
  measure('tile of exact values', '', () => requestTile(source, 256))
  measure(`summary ${side}×${side}`, '', () => displays.display(x))
  measure(`histogram ${side}×${side}`, '', () => displays.histogram(x))
}

/** The parameters of a transformer of 25 blocks. */
function measureGradTable(): void {
  const width = isCpu ? 128 : 768
  const matrices = [
    [width, 3 * width],
    [width, width],
    [width, 4 * width],
    [4 * width, width],
  ]
  const block = [...matrices, ...matrices.map(([, columns]) => [columns]), ...Array(4).fill([width])]
  const parameters = Array.from({ length: 300 }, (_, index) => wb.parameter(wb.randn(block[index % block.length])))
  for (const parameter of parameters) parameter.square().sum().backward()
  wb.eval(...parameters.flatMap(({ grad }) => grad ?? []))
  measure(`gradTable, 300 parameters of width ${width}`, isCpu ? '' : '30 ms', () => displays.gradTable(parameters))
}

function measureLiveViews(): void {
  const model = wb.nn.sequential(wb.nn.linear(784, 256), wb.nn.relu(), wb.nn.linear(256, 10))
  const adam = wb.optim.adam(model.parameters(), { lr: 1e-4 })
  const [pixels, labels] = [wb.rand([8192, 784]), wb.randint(0, 10, [8192])]
  const step = (): wb.Tensor => {
    const rows = wb.randint(0, 8192, [256])
    const loss = wb.crossEntropy(model.forward(pixels.take(rows)), labels.take(rows))
    adam.zeroGrad()
    loss.backward()
    adam.step()
    return loss
  }
  const plain = (steps: number) => (): void => {
    for (let index = 0; index < steps; index++) step()
  }
  const sharesInViews: number[] = []
  const watched = (steps: number) => (): void => {
    const start = performance.now()
    let inSteps = 0
    const curve = displays.plot.live()
    for (const _ of displays.progress(steps)) {
      inSteps -= performance.now()
      const loss = step()
      inSteps += performance.now()
      curve.add(loss)
    }
    finishCell()
    sharesInViews.push(1 - inSteps / (performance.now() - start))
  }
  watched(200)()
  const steps = Math.ceil((LOOP_SECONDS * 1000 * 200) / milliseconds(plain(200)))
  const pairs = Array.from({ length: LOOP_PAIRS }, () => [milliseconds(plain(steps)), milliseconds(watched(steps))])
  // The fastest of each, because other load on the machine swamps a difference of a few percent.
  const [without, withViews] = [0, 1].map((side) => Math.min(...pairs.map((pair) => pair[side])))
  const name = `live plot and progress, ${((without / steps) * 1000).toFixed(0)} µs training step`
  results[name] = { median: `${((withViews / without - 1) * 100).toFixed(1)}% slower`, target: '5%' }
  // Steadier, but on a GPU an upper bound: it includes waiting for steps that were queued.
  results['share of that loop spent in the views'] = { median: `${(median(sharesInViews) * 100).toFixed(1)}%` }
}

/** What the live views cost with no training around them: 10,000 points, so a millisecond is 0.1 µs a point. */
function measureLivePoints(): void {
  const losses = Array.from({ length: 10_000 }, () => wb.rand([2]).sum())
  wb.eval(...losses)
  measure('live plot and progress, 10,000 points alone', '', () => {
    const curve = displays.plot.live()
    for (const loss of displays.progress(losses)) curve.add(loss)
    finishCell()
  })
}

measurePictures()
measureGradTable()
measureLiveViews()
measureLivePoints()
console.log(`Displays on ${device}: the first call, then the median of ${RUNS}`)
console.table(results)
