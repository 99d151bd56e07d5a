import { currentFrontEnd, type FrontEnd, type TwoWayComm } from './run.js'

export function requireFrontEnd(): FrontEnd {
  const frontEnd = currentFrontEnd()
  if (!frontEnd) throw new Error('There is no front end until a cell has run')
  return frontEnd
}

/** Asks the user for a line of text and waits for it. With `password`, the front end hides what is typed. */
export function prompt(message = '', options: { password?: boolean } = {}): string {
  return requireFrontEnd().prompt(String(message), Boolean(options.password))
}

/** Direct access to the Jupyter front end. */
export const jupyter = {
  /** Shows an output given by MIME type. With an `id`, `update` can replace it later. */
  show(data: Record<string, unknown>, options: { id?: string; metadata?: Record<string, unknown> } = {}): void {
    requireFrontEnd().show({ data, metadata: options.metadata ?? {} }, options.id)
  },

  /** Replaces every output that was shown with this `id`. */
  update(id: string, data: Record<string, unknown>, options: { metadata?: Record<string, unknown> } = {}): void {
    requireFrontEnd().update({ data, metadata: options.metadata ?? {} }, id)
  },

  /** Clears the cell's output. With `wait`, the old output stays until there is new. */
  clearOutput(options: { wait?: boolean } = {}): void {
    requireFrontEnd().clear(Boolean(options.wait))
  },

  /** Opens a comm to a target that the front end has registered. */
  openComm(target: string, data: unknown = {}): TwoWayComm {
    return requireFrontEnd().openComm(target, data)
  },

  /** Calls `open` for each comm that a front end opens on `target`. */
  onComm(target: string, open: (comm: TwoWayComm, data: unknown) => void): void {
    requireFrontEnd().onComm(target, open)
  },
}
