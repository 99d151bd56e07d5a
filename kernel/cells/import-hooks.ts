// Node's module hooks for a notebook: TypeScript's way of naming files, `.ts` sources, and reloading after an edit.
import { readFileSync, realpathSync, statSync } from 'node:fs'
import type { InitializeHook, LoadHook, ResolveHook } from 'node:module'
import { isAbsolute, relative } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads'

export interface HookSettings {
  /** Imports made by this module are the cells'. */
  importerUrl: string
  notebookUrl: string
  own: Record<string, string>
  /** Delivers `ModuleSource`s. */
  sources: MessagePort
}

export interface ModuleSource {
  path: string
  source: string
}

interface LocalFile {
  /** Goes into the URL, because Node loads each URL only once. */
  version: number
  stamp: string | undefined
  importers: Set<string>
}

const TYPESCRIPT = /\.m?tsx?$/
const OWN_CODE = new URL('..', import.meta.url).href

let settings: HookSettings
const memorySources = new Map<string, string>()
const localFiles = new Map<string, LocalFile>()

/** Something that changes whenever the file does, or undefined if there is no such file. */
function stampOf(path: string): string | undefined {
  const stats = memorySources.has(path) ? undefined : statSync(path, { throwIfNoEntry: false })
  return stats?.isFile() ? `${stats.mtimeMs} ${stats.size}` : memorySources.get(path)
}

/** Gives a new version to each edited file, and to all that import it. */
function noticeEdits(): void {
  for (let next = receiveMessageOnPort(settings.sources); next; next = receiveMessageOnPort(settings.sources)) {
    const { path, source }: ModuleSource = next.message
    memorySources.set(path, source)
  }
  const stale = new Set([...localFiles].filter(([path, file]) => file.stamp !== stampOf(path)).map(([path]) => path))
  for (const path of stale) {
    const file = localFiles.get(path)
    if (!file) continue
    file.version += 1
    file.stamp = stampOf(path)
    for (const importer of file.importers) stale.add(importer)
  }
}

function findLocalFile(specifier: string, parentUrl: string): string | undefined {
  const path = fileURLToPath(new URL(specifier, parentUrl))
  const suffixes = ['.ts', '.tsx', '.js', '/index.ts', '/index.js']
  const candidates = [path.replace(/\.(m?)js$/, '.$1ts'), path, ...suffixes.map((suffix) => path + suffix)]
  const found = candidates.find((candidate) => stampOf(candidate) !== undefined)
  return found === undefined || memorySources.has(found) ? found : realpathSync(found)
}

function versionedUrl(path: string, importerUrl: string): string {
  const file = localFiles.get(path) ?? { version: 0, stamp: stampOf(path), importers: new Set() }
  localFiles.set(path, file)
  file.importers.add(fileURLToPath(importerUrl))
  return pathToFileURL(path).href + (file.version > 0 ? `?version=${file.version}` : '')
}

function isUsersOwn(url: string): boolean {
  if (!url.startsWith('file:') || url.startsWith(OWN_CODE)) return false
  // The notebook itself may lie inside a package.
  return !relative(fileURLToPath(settings.notebookUrl), fileURLToPath(url)).includes('/node_modules/')
}

export const initialize: InitializeHook<HookSettings> = (data) => {
  settings = data
}

export const resolve: ResolveHook = async (specifier, context, next) => {
  const isFromCell = context.parentURL === settings.importerUrl
  const parentURL = (isFromCell ? settings.notebookUrl : context.parentURL) ?? ''
  if (isFromCell) noticeEdits()
  if (Object.hasOwn(settings.own, specifier)) return { url: settings.own[specifier], shortCircuit: true }

  const namesFile = /^\.\.?(?:\/|$)|^file:/.test(specifier) || isAbsolute(specifier)
  const path = namesFile && isUsersOwn(parentURL) ? findLocalFile(specifier, parentURL) : undefined
  if (path !== undefined && isUsersOwn(pathToFileURL(path).href)) {
    return { url: versionedUrl(path, parentURL), shortCircuit: true }
  }
  return next(specifier, { ...context, parentURL: parentURL || undefined })
}

export const load: LoadHook = async (url, context, next) => {
  const path = url.startsWith('file:') ? fileURLToPath(url) : ''
  if (path.endsWith('.json') && context.importAttributes.type !== 'json') {
    // Node's own loader demands an import attribute, which TypeScript does not.
    const source = `export default JSON.parse(${JSON.stringify(readFileSync(path, 'utf8'))})`
    return { format: 'module', source, shortCircuit: true }
  }
  if (!TYPESCRIPT.test(path)) return next(url, context)
  const { transform } = await import('esbuild')
  const { code } = await transform(memorySources.get(path) ?? readFileSync(path, 'utf8'), {
    loader: path.endsWith('x') ? 'tsx' : 'ts',
    format: 'esm',
    target: `node${process.versions.node}`,
    sourcefile: path,
    sourcemap: 'inline',
  })
  return { format: 'module', source: code, shortCircuit: true }
}
