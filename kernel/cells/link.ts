import type { CELL_PARAMETERS } from './compiled.js'
import type { Importer, Namespace } from './importer.js'
import { Interrupted } from './interrupt.js'
import { operators } from './operators.js'
import { executingRun } from './run.js'
import { bindImport } from './variables.js'

/** What a rewritten cell calls in place of the syntax that only a module may use, and around each `await`. */
export class CellLink {
  /** The value of the cell's last statement. */
  result: unknown
  readonly meta: Importer['meta']

  constructor(private readonly importer: Importer) {
    this.meta = importer.meta
  }

  takeResult(): unknown {
    const { result } = this
    this.result = undefined
    return result
  }

  async import(specifier: string, options?: ImportCallOptions): Promise<Namespace> {
    return this.resume(await this.importer.import(specifier, options))
  }

  bind(namespace: Namespace, names: [global: string, exported: string][]): void {
    for (const [global, exported] of names)
      bindImport(global, () => (exported === '*' ? namespace : namespace[exported]))
  }

  /** Code of an interrupted run that swallowed the error from `resume` stops for good at its next `await`. */
  suspend(awaited: unknown): unknown {
    return executingRun()?.interrupted ? new Promise(() => {}) : awaited
  }

  resume<T>(value: T): T {
    if (executingRun()?.interrupted) throw new Interrupted()
    return value
  }
}

type Schedule = (callback: (...args: unknown[]) => void, ...rest: never[]) => NodeJS.Timeout | NodeJS.Immediate

/** A timer function whose callbacks stop with the run that set them. Libraries keep Node's own. */
function endingWithRun(schedule: Schedule): Schedule {
  return new Proxy(schedule, {
    apply(target, _this, [callback, ...rest]: Parameters<Schedule>) {
      if (typeof callback !== 'function') return target(callback, ...rest)
      const run = executingRun()
      return target(
        function (this: NodeJS.Timeout, ...args: unknown[]): void {
          if (run?.interrupted) clearInterval(this)
          else callback.apply(this, args)
        },
        ...rest,
      )
    },
  })
}

const timers = {
  setTimeout: endingWithRun(setTimeout),
  setInterval: endingWithRun(setInterval),
  setImmediate: endingWithRun(setImmediate),
}

export function cellArguments(link: CellLink, importer: Importer): Record<(typeof CELL_PARAMETERS)[number], unknown> {
  return { __cell: link, __op: operators, require: importer.require, __dirname: importer.meta.dirname, ...timers }
}
