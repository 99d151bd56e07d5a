import type { ChildProcess } from 'node:child_process'
import { createRequire } from 'node:module'
import { basename, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { isExportDeclaration, isIdentifier, type SourceFile } from 'typescript/ast'
import type { RawCompilerOptions } from 'typescript/proto'
import {
  API,
  type Diagnostic,
  ModuleDetectionKind,
  ModuleKind,
  ModuleResolutionKind,
  type Project,
  ScriptTarget,
  type Snapshot,
} from 'typescript/sync'
import { joinLibrary } from './library.js'
import { hasParseErrors, someNode } from './syntax.js'

/** The path of one of this package's modules, given as seen from `cells/`. */
export function modulePath(module: string, extension: 'js' | 'd.ts' = 'js'): string {
  return fileURLToPath(new URL(`../${module}.${extension}`, import.meta.url))
}

const EMIT_OPTIONS: RawCompilerOptions = {
  target: ScriptTarget.ES2023,
  module: ModuleKind.Preserve,
  moduleDetection: ModuleDetectionKind.Force,
}

const NODE_TYPES = dirname(createRequire(import.meta.url).resolve('@types/node/package.json'))
/** The package in which Node's types keep `Response`, `Headers` and the like. */
export const FETCH_TYPES: string = dirname(createRequire(`${NODE_TYPES}/`).resolve('undici-types/package.json'))
const LIBRARY = 'lib.es2023.d.ts'

const CHECK_OPTIONS: RawCompilerOptions = {
  ...EMIT_OPTIONS,
  moduleResolution: ModuleResolutionKind.Bundler,
  lib: [LIBRARY, 'lib.esnext.disposable.d.ts'],
  types: ['node'],
  typeRoots: [dirname(NODE_TYPES)],
  paths: {
    warpbook: [modulePath('../index', 'd.ts')],
    'warpbook/tslab': [modulePath('../tslab/index', 'd.ts')],
    tslab: [modulePath('tslab-api', 'd.ts')],
  },
  strict: true,
  strictNullChecks: false,
  // A parameter, `this` and a caught error may all go without a type.
  noImplicitAny: false,
  noImplicitThis: false,
  useUnknownInCatchVariables: false,
  allowJs: true,
  allowImportingTsExtensions: true,
  resolveJsonModule: true,
  skipLibCheck: true,
  declaration: true,
}

const NUMBER = /(?<![\w$.'"])(?:0x[\da-f_]+|(?:\d[\d_]*\.?|\.\d)[\d_]*(?:e[+-]?[\d_]+)?)(?![\w$])/gi
/** No number is longer than this when written out. */
const LONGEST_NUMBER = 25

/**
 * TypeScript 7.1 panics on sending a tree in which a number, written out, is longer than the text up to its end, as in
 * `1e9 / n` or `.5`. This puts a harmless number of the same length in its place.
 */
function maskEarlyNumbers(text: string): string {
  const head = text.slice(0, 2 * LONGEST_NUMBER).replace(NUMBER, (number, start: number) => {
    const fits = String(Number(number.replaceAll('_', ''))).length <= start + number.length
    return fits ? number : '1.'.padEnd(number.length, '0')
  })
  return head + text.slice(head.length)
}

/** The API's connection to its process. Closing this, unlike closing the API, sends nothing. */
const clientOf = (api: API): { channel: { child: ChildProcess }; close(): void } => Reflect.get(api, 'client')

function startTypeScript(directory: string): API {
  const api = new API({ cwd: directory })
  const client = clientOf(api)
  // Node closes the pipes of a process that has ended. The API would go on using their numbers, which other files take.
  client.channel.child.once('exit', () => client.close())
  return api
}

export interface Transpiled {
  text: string
  sourceMap: string
  diagnostics: readonly Diagnostic[]
}

/**
 * The TypeScript process, holding a program of one changing file. A change that keeps the file's imports costs a
 * tenth of one that alters them, because only the latter resolves every module again.
 */
export class CellProgram {
  readonly file: string
  private readonly memoryFiles = new Map<string, string>()
  private unsentFiles: Record<string, string> = {}
  private api: API
  private snapshot: Snapshot | undefined
  private loadedText: string | undefined
  private diskChanged = false
  /** The program's files before any cell added to them. */
  private firstFiles: readonly string[] = []
  private spent: { dispose(): void }[] = []

  constructor(private readonly directory: string) {
    this.file = join(directory, '__cell.ts')
    this.api = startTypeScript(directory)
  }

  /** Loads the first `text`, which must not name a library. */
  warmUp(text: string): void {
    this.firstFiles = this.load(text).program.getSourceFileNames()
  }

  /** Adds or replaces a file that exists only in memory. */
  setFile(path: string, text: string): void {
    this.memoryFiles.set(path, text)
    this.unsentFiles[path] = text
  }

  /** Makes the next `load` read edited files and newly installed packages. */
  rereadDisk(): void {
    this.diskChanged = true
  }

  /** Makes `text` the content of `file`. The project is valid until the next call. */
  load(text: string): Project {
    const previous = this.snapshot
    const isCurrent = text === this.loadedText && !this.diskChanged && Object.keys(this.unsentFiles).length === 0
    if (previous && isCurrent) return previous.getProjects()[0]
    const fileSystem = { kind: 'layer', files: { ...this.unsentFiles, [this.file]: text } } as const
    const fileNotifications = this.diskChanged ? { invalidateAll: true } : undefined
    this.snapshot = previous
      ? previous.update({ fileSystem, fileNotifications, ensurePrograms: true })
      : this.api.createSnapshot({
          fileSystem,
          userPreferences: { includeCompletionsForModuleExports: false, includeCompletionsForImportStatements: false },
          createPrograms: [{ rootFiles: [this.file], compilerOptions: CHECK_OPTIONS }],
        })
    if (previous) this.spent.push(previous)
    this.loadedText = text
    this.unsentFiles = {}
    this.diskChanged = false
    return this.snapshot.getProjects()[0]
  }

  /** Parses `text` alone. The tree has no symbols or types. */
  parse(text: string, extension: 'ts' | 'd.ts'): SourceFile {
    const parseWith = (ending: string): SourceFile => {
      const path = join(this.directory, `__parsed.${extension}`)
      const lease = this.api.createSourceFile(path, maskEarlyNumbers(text) + ending)
      this.spent.push(lease)
      return Object.defineProperty(lease.sourceFile, 'text', { value: text, configurable: true })
    }
    const file = parseWith('')
    // Only in a module does `await (x)` or `await [x][0]` wait, and only an import or an export makes one.
    if (!text.includes('await') || !someNode(file, (node) => isIdentifier(node) && node.text === 'await')) return file
    const module = parseWith('\nexport {}')
    const statements = [...module.statements]
    const added = statements.pop()
    // Unfinished text, such as `if (x)`, takes the export for its own end.
    if (hasParseErrors(module) || !added || !isExportDeclaration(added) || added.modifiers) return file
    return Object.defineProperty(module, 'statements', { value: statements, configurable: true })
  }

  /** Strips types, keeping unused imports since later cells may use them. */
  transpile(text: string): Transpiled {
    const output = this.api.transpileModule(text, {
      compilerOptions: { ...EMIT_OPTIONS, sourceMap: true, verbatimModuleSyntax: true },
      reportDiagnostics: true,
    })
    return { text: output.outputText, sourceMap: output.sourceMapText ?? '', diagnostics: output.diagnostics ?? [] }
  }

  /** Makes the standard library one file and Node's types another, after which every check is faster. */
  joinLibraries(): void {
    const isRoot = (path: string): boolean => basename(path) === LIBRARY || path === join(NODE_TYPES, 'index.d.ts')
    for (const root of this.firstFiles.filter(isRoot)) {
      for (const [path, text] of joinLibrary(this.firstFiles, root)) this.setFile(path, text)
    }
    this.load(this.loadedText ?? '')
    this.tidy()
  }

  /** Frees what earlier calls left in the process. Each is a round trip, so this waits until nobody else does. */
  tidy(): void {
    for (const resource of this.spent.splice(0)) resource.dispose()
  }

  /** Replaces the process, which may have died, with one that knows the same files. */
  restart(): void {
    clientOf(this.api).close()
    this.api = startTypeScript(this.directory)
    this.snapshot = undefined
    this.spent = []
    this.unsentFiles = Object.fromEntries(this.memoryFiles)
  }
}
