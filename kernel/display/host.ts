/** One output in every form it has: `data` and `metadata` are keyed by MIME type, as in Jupyter's messages. */
export interface Bundle {
  data: Record<string, unknown>
  metadata: Record<string, unknown>
}

/** The kernel's end of a channel that the browser opened. */
export interface Comm {
  send(data: unknown, buffers?: Uint8Array[]): void
  onMessage(handler: (data: unknown, buffers: Uint8Array[]) => void): void
  onClose(handler: () => void): void
}

/** What the displays need from a kernel. `show` and `update` must deliver during a synchronous loop too. */
export interface DisplayHost {
  show(bundle: Bundle, displayId?: string): void
  update(bundle: Bundle, displayId: string): void
  /** Calls `open` for each comm that a front end opens on `target`. A host without comms leaves this out. */
  onComm?(target: string, open: (comm: Comm, data: unknown) => void): void
}

let host: DisplayHost | undefined
const cellStartActions = new Set<() => void>()
const cellEndActions = new Set<() => void>()

/** Sends displays to `next` from now on. With no host they print their text form. */
export function setDisplayHost(next: DisplayHost | undefined): void {
  host = next
}

export function displayHost(): DisplayHost | undefined {
  return host
}

/** Runs `action` once, before the next cell. */
export function atCellStart(action: () => void): void {
  cellStartActions.add(action)
}

/** Runs `action` once, when the current cell ends. Returns a function that cancels this. */
export function atCellEnd(action: () => void): () => void {
  cellEndActions.add(action)
  return () => void cellEndActions.delete(action)
}

/** Lets go of the large tensor that the last cell's heatmap held for zooming. The kernel calls it before each cell. */
export function startCell(): void {
  runOnce(cellStartActions)
}

/** Makes live views send their last state. The kernel calls it at the end of each cell, a failed one too. */
export function finishCell(): void {
  runOnce(cellEndActions)
}

function runOnce(actions: Set<() => void>): void {
  const errors: unknown[] = []
  for (const action of actions) {
    actions.delete(action)
    try {
      action()
    } catch (error) {
      errors.push(error)
    }
  }
  if (errors.length > 0) throw errors[0]
}
