import { createRequire, isBuiltin, register } from 'node:module'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { MessageChannel } from 'node:worker_threads'
import type { HookSettings, ModuleSource } from './import-hooks.js'
import { withoutInterrupts } from './interrupt.js'
import { loadTensors } from './libraries.js'

export type Namespace = Record<string, unknown>

/** Packages that mean the kernel's own copy, whatever is installed beside the notebook. */
const OWN_MODULES: Record<string, string> = {
  warpbook: new URL('../index.js', import.meta.url).href,
  'warpbook/tslab': new URL('../tslab/index.js', import.meta.url).href,
  tslab: new URL('./tslab-api.js', import.meta.url).href,
}

/** Loads modules for cells as if they were a file in the notebook's folder. */
export class Importer {
  readonly require: NodeJS.Require
  readonly meta: Pick<ImportMeta, 'url' | 'dirname' | 'filename' | 'resolve'>
  private readonly moduleSources = new MessageChannel()
  private hasHooks = false

  constructor(directory: string) {
    const filename = join(directory, 'notebook.ipynb')
    this.meta = {
      filename,
      dirname: directory,
      url: pathToFileURL(filename).href,
      resolve: (name) => this.resolve(name),
    }
    this.require = new Proxy(createRequire(filename), {
      apply: (require, _this, [specifier]: [string]) => {
        this.expectTensorsFrom(specifier)
        return require(Object.hasOwn(OWN_MODULES, specifier) ? fileURLToPath(OWN_MODULES[specifier]) : specifier)
      },
    })
  }

  async import(specifier: string, options?: ImportCallOptions): Promise<Namespace> {
    this.expectTensorsFrom(specifier)
    const url = this.resolve(specifier)
    const namespace: Namespace = await import(url, options)
    // Node finds only some of a CommonJS or JSON module's names, but its types promise them all.
    const exports = url.startsWith('file:') ? this.require.cache[fileURLToPath(url)]?.exports : undefined
    const whole = /\.json(?:\?|$)/.test(url) ? namespace.default : exports
    if (Object(whole) !== whole || whole !== namespace.default) return namespace
    return { ...whole, default: whole.__esModule && 'default' in whole ? whole.default : whole }
  }

  /** Makes `path` importable although it is not on disk. */
  addModule(path: string, source: string): void {
    this.moduleSources.port1.postMessage({ path, source } satisfies ModuleSource)
  }

  /** Operators and the end of a cell look for tensors only once their module is known to be loaded. */
  private expectTensorsFrom(specifier: string): void {
    if (!isBuiltin(specifier) && specifier !== 'tslab') loadTensors()
  }

  private resolve(specifier: string): string {
    if (Object.hasOwn(OWN_MODULES, specifier)) return OWN_MODULES[specifier]
    // Both of these wait for the hooks' thread, in an exchange that must not be cut short.
    return withoutInterrupts(() => {
      if (!isBuiltin(specifier)) this.registerHooks()
      return import.meta.resolve(String(specifier))
    })
  }

  /** Hooks need a thread, so they wait for the first import that is not one of Node's. */
  private registerHooks(): void {
    if (this.hasHooks) return
    this.hasHooks = true
    const sources = this.moduleSources.port2
    const data: HookSettings = { importerUrl: import.meta.url, notebookUrl: this.meta.url, own: OWN_MODULES, sources }
    process.setSourceMapsEnabled(true)
    register(new URL('./import-hooks.js', import.meta.url), { data, transferList: [sources] })
  }
}
