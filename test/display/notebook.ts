// A host that keeps what a notebook would, and plays the extension's part in a comm.
import { decode } from 'fast-png'
import { afterEach, beforeEach } from 'vitest'
import { type Bundle, type Comm, finishCell, setDisplayHost, startCell } from '../../kernel/display/host.js'
import { MIME_TYPE } from '../../kernel/display/view/payload.js'

export class Output {
  readonly bundle: Bundle

  constructor(bundle: Bundle) {
    // Through JSON, as on the wire.
    this.bundle = JSON.parse(JSON.stringify(bundle))
  }

  // biome-ignore lint/suspicious/noExplicitAny: each test knows which kind of payload it made
  get payload(): any {
    return this.bundle.data[MIME_TYPE]
  }

  get details() {
    return this.bundle.metadata[MIME_TYPE] as { source?: string; seconds?: number; device?: string }
  }

  get text() {
    return this.bundle.data['text/plain'] as string
  }

  get html() {
    return this.bundle.data['text/html'] as string
  }

  get png() {
    return this.bundle.data['image/png'] as string
  }

  get picture() {
    return decode(Buffer.from(this.png, 'base64'))
  }

  /** A table's rows, keyed by column name. */
  get records() {
    const { columns, rows } = this.payload
    return rows.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index]])))
  }
}

export class Notebook {
  outputs: Output[] = []
  updates: Output[] = []
  private places = new Map<string | undefined, number>()
  private openComm?: (comm: Comm, data: unknown) => void

  show(bundle: Bundle, displayId?: string) {
    this.places.set(displayId, this.outputs.push(new Output(bundle)) - 1)
  }

  update(bundle: Bundle, displayId: string) {
    this.updates.push(new Output(bundle))
    this.outputs[this.places.get(displayId) as number] = new Output(bundle)
  }

  onComm(_target: string, open: (comm: Comm, data: unknown) => void) {
    this.openComm = open
  }

  /** Runs `code` as a cell and returns its last output. */
  run(code: () => unknown) {
    startCell()
    try {
      code()
    } finally {
      finishCell()
    }
    return this.outputs.at(-1) as Output
  }

  ask(request: object) {
    let answer: { error?: string; bundle?: Bundle; values?: number[] } = {}
    this.openComm?.(
      {
        send(data) {
          const { bits, tile } = data as { bits?: number; tile?: string }
          const Floats = bits === 64 ? Float64Array : Float32Array
          const values =
            tile === undefined ? undefined : [...new Floats(new Uint8Array(Buffer.from(tile, 'base64')).buffer)]
          answer = { ...(data as object), values }
        },
        onMessage: (handler) => handler({ id: 0, ...request }, []),
        onClose() {},
      },
      {},
    )
    return answer
  }

  tile(output: Output, start: number[], stop: number[], block = [1, 1], slice = 0) {
    return this.ask({ type: 'tile', source: output.details.source, window: { slice, start, stop, block } })
  }
}

/** Gives each test of the file a fresh notebook. */
export let notebook: Notebook

export function useNotebook() {
  beforeEach(() => {
    notebook = new Notebook()
    setDisplayHost(notebook)
  })
  afterEach(() => setDisplayHost(undefined))
}

export const SEEDED = { seed: 7, numRuns: 40 }

/** Repeatable numbers in [-1, 1) that owe nothing to the engine's generator. */
export function noise(length: number) {
  return Float32Array.from({ length }, (_, index) => ((Math.sin(index + 1) * 43758.5453) % 1) * 0.999)
}
