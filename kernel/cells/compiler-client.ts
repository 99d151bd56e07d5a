import { Worker } from 'node:worker_threads'
import type { CompilerSettings } from './compiled.js'
import type { Compiler } from './compiler/compiler.js'
import { reservedGlobalNames } from './variables.js'

export interface CompilerCall {
  method: keyof Compiler
  args: unknown[]
}

export type CompilerReply = { result: unknown } | { error: string }

/** Calls the `Compiler` on its own thread. Calls are answered in the order they were made. */
export class CompilerClient {
  private readonly thread: Worker
  private readonly waiting: ((reply: CompilerReply) => void)[] = []
  private failure: CompilerReply | undefined

  /** Create it before the notebook in `directory` has any variable. */
  constructor(directory: string) {
    const settings: CompilerSettings = { directory, reservedNames: reservedGlobalNames() }
    this.thread = new Worker(new URL('./compiler/thread.js', import.meta.url), { workerData: settings })
    this.thread.on('message', (reply: CompilerReply) => this.waiting.shift()?.(reply))
    this.thread.on('error', (error) => {
      this.failure = { error: `The type checker stopped, so the kernel needs a restart: ${error.message}` }
      for (const resolve of this.waiting.splice(0)) resolve(this.failure)
    })
  }

  async call<Method extends keyof Compiler>(
    method: Method,
    ...args: Parameters<Compiler[Method]>
  ): Promise<ReturnType<Compiler[Method]>> {
    const reply =
      this.failure ??
      (await new Promise<CompilerReply>((resolve) => {
        this.waiting.push(resolve)
        this.thread.postMessage({ method, args } satisfies CompilerCall)
      }))
    if ('error' in reply) throw new Error(reply.error)
    return reply.result as ReturnType<Compiler[Method]>
  }
}
