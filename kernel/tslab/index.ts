// `warpbook/tslab`: the tensors and displays for notebooks that run in the stock tslab kernel.
import { type Bundle, setDisplayHost } from '../display/host.js'

export { display, gradTable, heatmap, histogram, images, plot, progress } from '../display/index.js'
export * as wb from '../index.js'
export { Tensor } from '../index.js'

interface TslabDisplay {
  raw(mimeType: string, content: string): void
}

interface TslabApi {
  display: TslabDisplay
  newDisplay(): TslabDisplay
}

/** tslab sends one MIME type an output, so each display goes as the first of these that it has. */
const PREFERRED_TYPES = ['text/html', 'image/png', 'image/svg+xml', 'text/markdown', 'text/plain']

function send(target: TslabDisplay, { data }: Bundle): void {
  const type = PREFERRED_TYPES.find((candidate) => candidate in data) ?? Object.keys(data)[0]
  if (type !== undefined) target.raw(type, data[type] as string)
}

function displayThrough(tslab: TslabApi): void {
  const live = new Map<string, TslabDisplay>()
  const liveDisplay = (id: string): TslabDisplay => {
    const target = live.get(id) ?? tslab.newDisplay()
    live.set(id, target)
    return target
  }
  setDisplayHost({
    show: (bundle, id) => send(id === undefined ? tslab.display : liveDisplay(id), bundle),
    update: (bundle, id) => send(liveDisplay(id), bundle),
  })
}

// Only the `require` that tslab gives its cells leads to the copy of tslab that is running. In any other
// process, Warpbook's kernel included, the displays keep the host they have.
const { __tslab__: cells } = globalThis as { __tslab__?: { require(name: 'tslab'): TslabApi } }
if (cells) displayThrough(cells.require('tslab'))
