import { join } from 'node:path'
import {
  isExportAssignment,
  isExportDeclaration,
  isImportDeclaration,
  type SourceFile,
  type Statement,
  SyntaxKind,
} from 'typescript/ast'
import { DISPLAY_NAMES, OPERATORS } from '../compiled.js'
import { augmentationKey, type Declared, isAugmentation, Meaning } from './declarations.js'
import { type CellProgram, FETCH_TYPES, modulePath } from './program.js'

const CELL_NAMESPACE = /\b__cell\d+\b/g
const NESTED_VAR_PREFIX = '__var_'

/**
 * The checker looks into an `import * as` for every cell, and into this form only for a cell that uses it.
 * The `export` keeps it off the list of unused names.
 */
function importModule(name: string, path: string): string {
  return `export import ${name} = require(${JSON.stringify(path)});`
}

const PRELOADED_MODULES = new Map([
  ['__warpbook', 'warpbook'],
  ['__displays', modulePath('../display/index')],
  ['__frontEnd', modulePath('front-end')],
  // A type that a declaration file cannot name would reach later cells as `any`.
  ['__fetch', FETCH_TYPES],
])
const PRELOADED_IMPORTS = [
  ...Array.from(PRELOADED_MODULES, ([name, path]) => importModule(name, path)),
  `import { typedOperators as ${OPERATORS} } from ${JSON.stringify(modulePath('operator-types'))};`,
]

/** One meaning of a name, and the statement that makes it visible in a new cell. */
interface Binding {
  meaning: Meaning
  statement: string
}

export interface CellOutline {
  declared: Declared[]
  /** The `augmentationKey` of each `declare global` and `declare module`. */
  augmentations: string[]
}

function alias(name: string, namespace: string): string {
  return `import ${name} = ${namespace}.${name};`
}

/** The statement as a member of an ambient namespace, with its documentation. */
function asNamespaceMember(statement: Statement): string {
  const documentation = statement.getFullText().slice(0, statement.getLeadingTriviaWidth())
  const bare = statement.getText().replace(/^(?:(?:export|default|declare)\s+)+/, '')
  return `${documentation}export ${bare}`
}

/**
 * The types that earlier cells left. Each cell's declarations become an ambient namespace, and a new cell is checked
 * behind a prelude of just those that it mentions. So a redeclared class leaves old objects their old type, and the
 * cost of a check does not grow with the notebook.
 */
export class Scope {
  private readonly bindings = new Map<string, Binding[]>()
  private readonly namespaces = new Map<string, string>()
  private readonly augmentations = new Map<string, string>()
  /** The namespace that re-exports each import statement's names. */
  private readonly imports = new Map<string, string>()
  /** Every prelude has all of these, since a stable import list is what keeps a check fast. */
  private importLines = PRELOADED_IMPORTS.join(' ')

  constructor(
    private readonly program: CellProgram,
    private readonly directory: string,
  ) {
    const preload = (name: string, meaning: Meaning, statement: string): void => this.bind(name, { meaning, statement })
    preload('wb', Meaning.Both, 'import wb = __warpbook;')
    preload('Tensor', Meaning.Both, alias('Tensor', '__warpbook'))
    for (const name of DISPLAY_NAMES) preload(name, Meaning.Value, alias(name, '__displays'))
    for (const name of ['jupyter', 'prompt']) preload(name, Meaning.Value, alias(name, '__frontEnd'))
  }

  has(name: string): boolean {
    return this.bindings.has(name)
  }

  /** Whether a prelude declares this name for its own use. */
  isInternal(name: string): boolean {
    const isModule = PRELOADED_MODULES.has(name) || [...this.imports.values()].includes(name)
    return isModule || name === OPERATORS || this.namespaces.has(name)
  }

  namesStartingWith(prefix: string): string[] {
    const folded = prefix.toLowerCase()
    return [...this.bindings.keys()].filter((name) => name.toLowerCase().startsWith(folded))
  }

  /** The text to put before a cell that mentions `words`. */
  prelude(words: Iterable<string>, { declared, augmentations }: CellOutline): string {
    const redeclared = new Map<string, number>()
    for (const { name, meaning } of declared) redeclared.set(name, (redeclared.get(name) ?? 0) | meaning)

    const statements = new Set<string>()
    for (const word of words) {
      for (const { meaning, statement } of this.bindings.get(word) ?? []) {
        if ((meaning & (redeclared.get(word) ?? 0)) === 0) statements.add(statement)
      }
    }
    for (const [key, text] of this.augmentations) if (!augmentations.includes(key)) statements.add(text)
    // A set visits what is added to it meanwhile, so this follows references to any depth.
    for (const statement of statements) {
      for (const name of statement.match(CELL_NAMESPACE) ?? []) statements.add(this.namespaces.get(name) ?? '')
    }
    return `${this.importLines}\n${[...statements].join('\n')}\n;\n`
  }

  /** The text to put after a cell so that its declaration file describes every name that it declares. */
  epilogue({ declared }: CellOutline): string {
    const lines = new Set<string>()
    for (const { name, form, importText } of declared) {
      if (form === 'nested var') lines.add(`export let ${NESTED_VAR_PREFIX}${name} = ${name};`)
      else if (importText === undefined) lines.add(`export { ${name} as __kept_${name} };`)
    }
    return `\n;${[...lines].join(' ')}`
  }

  /** Makes the names in `kept` visible to later cells. `declarations` is the cell's declaration file, if it needs one. */
  add({ declared, augmentations }: CellOutline, kept: Declared[], declarations: SourceFile | undefined): void {
    const namespace = `__cell${this.namespaces.size}`
    const members: string[] = []
    for (const { name, importText } of declared) {
      if (importText !== undefined) members.push(`export ${alias(name, this.importNamespace(importText, declared))}`)
    }
    for (const statement of declarations?.statements ?? []) {
      if (isAugmentation(statement)) {
        const key = augmentationKey(statement)
        if (augmentations.includes(key)) this.augmentations.set(key, statement.getText())
      } else if (!this.isScaffolding(statement)) members.push(asNamespaceMember(statement))
    }
    this.namespaces.set(namespace, `declare namespace ${namespace} {\n${members.join('')}\n}`)

    for (const { name, meaning, form } of kept) {
      const member = form === 'nested var' ? NESTED_VAR_PREFIX + name : name
      // An alias cannot be assigned to, so a variable is declared anew.
      const statement =
        form === 'fixed' ? alias(name, namespace) : `declare let ${name}: typeof ${namespace}.${member};`
      this.bind(name, { meaning, statement })
    }
  }

  private bind(name: string, binding: Binding): void {
    const other = this.bindings.get(name)?.find(({ meaning }) => (meaning & binding.meaning) === 0)
    if (!other) {
      this.bindings.set(name, [binding])
      return
    }
    const [value, type] = binding.meaning === Meaning.Value ? [binding, other] : [other, binding]
    // Two aliases of one name would clash, so the value is declared anew.
    const statement = value.statement.replace(/^import (\S+) = /, 'declare const $1: typeof ')
    const isOneSymbol = value.statement === type.statement
    this.bindings.set(name, [isOneSymbol ? value : { ...value, statement }, type])
  }

  /** Imports cannot stand in a namespace, so each gets a file of its own. */
  private importNamespace(importText: string, declared: Declared[]): string {
    let namespace = this.imports.get(importText)
    if (namespace === undefined) {
      namespace = `__import${this.imports.size}`
      const names = declared.filter((entry) => entry.importText === importText).map((entry) => entry.name)
      this.program.setFile(join(this.directory, `${namespace}.d.ts`), `${importText}\nexport { ${names.join(', ')} }`)
      this.importLines += ` ${importModule(namespace, `./${namespace}`)}`
      this.imports.set(importText, namespace)
    }
    return namespace
  }

  /** Whether a statement of a declaration file is an import, an export list or a namespace of the prelude. */
  private isScaffolding(statement: Statement): boolean {
    if (isImportDeclaration(statement) || isExportDeclaration(statement) || isExportAssignment(statement)) return true
    if (statement.kind === SyntaxKind.ImportEqualsDeclaration) return /= require\(/.test(statement.getText())
    return statement.kind === SyntaxKind.ModuleDeclaration && /^declare namespace __cell\d+ /.test(statement.getText())
  }
}
