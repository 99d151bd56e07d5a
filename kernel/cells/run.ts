import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks'
import type { Bundle, Comm } from '../display/host.js'

export type StreamName = 'stdout' | 'stderr'

/** The front end, as seen by the code that one request started. */
export interface FrontEnd {
  write(stream: StreamName, text: string): void
  show(bundle: Bundle, displayId?: string): void
  update(bundle: Bundle, displayId: string): void
  clear(wait: boolean): void
  prompt(message: string, password: boolean): string
  openComm(target: string, data: unknown): TwoWayComm
  onComm(target: string, open: (comm: TwoWayComm, data: unknown) => void): void
}

export interface TwoWayComm extends Comm {
  close(data?: unknown): void
}

/** One execution of user code, together with every timer, promise and callback that it sets going. */
export interface Run {
  frontEnd: FrontEnd
  interrupted: boolean
}

const BOOKKEEPING = /^(?:kResourceStore|(?:trigger_)?async_id_symbol|asyncId|triggerId)$/

const runs = new AsyncLocalStorage<Run>()
let latest: Run | undefined

/** The run that the executing code descends from. The kernel's own code has none. */
export function executingRun(): Run | undefined {
  return runs.getStore()
}

/** Makes `run` the owner of output that cannot be traced to a run. */
export function setLatestRun(run: Run): void {
  latest = run
}

export function currentFrontEnd(): FrontEnd | undefined {
  return (executingRun() ?? latest)?.frontEnd
}

export function enterRun<T>(run: Run, action: () => T): T {
  // A terminated `action` never restores the store, so the store goes on a resource that nothing else uses.
  return new AsyncResource('WarpbookRun').runInAsyncScope(() => runs.run(run, action))
}

/** Node 20 keeps a promise's or a timer's run on the object itself, where printing it would show the kernel's insides. */
export function hideRun(value: unknown): void {
  if (typeof value !== 'object' || value === null) return
  for (const key of Object.getOwnPropertySymbols(value)) {
    if (BOOKKEEPING.test(key.description ?? '')) Reflect.defineProperty(value, key, { enumerable: false })
  }
}
