import { join } from 'node:path'
import { isImportDeclaration, type SourceFile } from 'typescript/ast'
import { SymbolFlags } from 'typescript/sync'
import {
  type CompiledCell,
  type CompilerSettings,
  type Completeness,
  type Completions,
  type Description,
  RENAMED_PREFIX,
  type RunnableCell,
} from '../compiled.js'
import { Edits, toRewritten } from '../edits.js'
import { type CheckedCell, checkCell, type ParsedCell, parseCell, toProblem } from './check.js'
import { type Declared, importedNames, Meaning } from './declarations.js'
import { complete, completeness, describe } from './help.js'
import { isPlainJavaScript } from './javascript.js'
import { lowerOperators } from './operators.js'
import { CellProgram } from './program.js'
import { Scope } from './scope.js'
import { keepResult, toScript } from './script.js'
import { hasParseErrors } from './syntax.js'

const MODULE_COMMENT = /\/\*\*(?:(?!\*\/).)*@module\s+(\w+)/s
const MENTIONS_MODULE = /\b(?:import|require)\b/

/** A cell that is running, whose names are not yet known to exist. */
interface PendingCell {
  cell: ParsedCell
  shadowText: string
}

/** Checks and rewrites the cells of one notebook, and answers the editor's questions about them. */
export class Compiler {
  private readonly program: CellProgram
  private readonly scope: Scope
  private readonly reservedNames: Set<string>
  private readonly renamed = new Set<string>()
  private pending: PendingCell | undefined

  constructor(private readonly settings: CompilerSettings) {
    this.program = new CellProgram(settings.directory)
    this.scope = new Scope(this.program, settings.directory)
    this.reservedNames = new Set(settings.reservedNames)
  }

  /** Reads the standard library and the preloaded types before the first cell needs them. */
  warmUp(): void {
    this.program.warmUp(this.scope.prelude([], { declared: [], augmentations: [] }))
  }

  /** After a cell of kind `code`, call `commit` before anything else. */
  compile(code: string): CompiledCell {
    const { program } = this
    const cell = parseCell(program, code)
    const syntaxErrors = hasParseErrors(cell.file) ? program.transpile(code).diagnostics : []
    if (syntaxErrors.length > 0) return { kind: 'rejected', name: 'SyntaxError', problems: syntaxErrors.map(toProblem) }

    const moduleName = MODULE_COMMENT.exec(cell.heading)?.[1]
    if (moduleName !== undefined) {
      const path = join(this.settings.directory, `${moduleName}.ts`)
      program.setFile(path, code)
      return { kind: 'module', path }
    }

    if (MENTIONS_MODULE.test(code)) program.rereadDisk()
    const checked = checkCell(program, this.scope, cell)
    if (checked.kind === 'rejected') return checked
    this.pending = { cell, shadowText: checked.shadow.text }
    return this.lower(cell, checked)
  }

  /** Shows the pending cell's names to later cells, but for those whose globals the cell failed to assign. */
  commit(unassigned: string[]): void {
    if (!this.pending) return
    const { cell, shadowText } = this.pending
    const needsTypes = cell.augmentations.length > 0 || cell.declared.some(({ importText }) => importText === undefined)
    const declarations = needsTypes ? this.declarationFile(shadowText) : undefined
    this.pending = undefined
    if (!needsTypes && cell.declared.length === 0) return
    const kept = cell.declared.filter((entry) => !unassigned.includes(this.globalOf(entry.name, cell.declared)))
    this.scope.add(cell, kept, declarations)
    for (const entry of kept) if (this.needsRenaming(entry)) this.renamed.add(entry.name)
  }

  complete(code: string, cursor: number): Completions {
    return complete(this.program, this.scope, code, cursor)
  }

  describe(code: string, cursor: number): Description | undefined {
    const description = describe(this.program, this.scope, code, cursor)
    if (description?.path) description.path[0] = this.globalOf(description.path[0], [])
    return description
  }

  completeness(code: string): Completeness {
    return completeness(this.program, code)
  }

  /** Starts a new TypeScript process. The notebook's types are kept here, so none is lost. */
  restart(): void {
    this.program.restart()
  }

  joinLibraries(): void {
    this.program.joinLibraries()
  }

  tidy(): void {
    this.program.tidy()
  }

  private declarationFile(shadowText: string): SourceFile {
    const { program } = this
    const [output] = program.load(shadowText).program.getDeclarationEmit([program.file]).outputFiles.values()
    return program.parse(output.text, 'd.ts')
  }

  private needsRenaming({ name, meaning, ambient }: Declared): boolean {
    return this.reservedNames.has(name) && meaning !== Meaning.Type && !ambient
  }

  private globalOf(name: string, declared: Declared[]): string {
    if (!this.reservedNames.has(name)) return name
    const isRenamed =
      this.renamed.has(name) || declared.some((entry) => entry.name === name && this.needsRenaming(entry))
    return isRenamed ? RENAMED_PREFIX + name : name
  }

  private lower(cell: ParsedCell, checked: CheckedCell): RunnableCell {
    const edits = new Edits(cell.code)
    const isPlain = isPlainJavaScript(cell.file)
    // After the transpiler, the last statement may be another.
    if (!isPlain) keepResult(edits, cell.file)
    this.dropTypeImports(edits, cell, checked)
    const siteFunctions = lowerOperators(edits, cell.file, checked.tensorSites)
    const typescript = edits.render()

    const { text, sourceMap } = isPlain
      ? { text: typescript.text, sourceMap: undefined }
      : this.program.transpile(typescript.text)
    // Parsed as JavaScript, a comment such as `@typedef` would become a statement.
    const file = text === cell.code ? cell.file : this.program.parse(text, 'ts')
    const vars = cell.declared.filter(({ form, ambient }) => form.endsWith('var') && !ambient).map(({ name }) => name)
    const globalOf = (name: string): string => this.globalOf(name, cell.declared)
    const own = new Set(cell.declared.map(({ name }) => name))
    const { script, declared } = toScript(
      file,
      { own, vars: new Set(vars), globalOf },
      { preamble: siteFunctions, keepsResult: isPlain },
    )
    const stages = { typescript, javascript: { text, sourceMap }, script }
    return { kind: 'code', stages, declared, hoisted: vars.map(globalOf) }
  }

  /** An import of types alone may name a module that has no code. */
  private dropTypeImports(edits: Edits, cell: ParsedCell, { shadow }: CheckedCell): void {
    const { checker } = shadow.project
    for (const statement of cell.file.statements.filter(isImportDeclaration)) {
      const positions = importedNames(statement).map(({ position }) => toRewritten(shadow, position) ?? 0)
      if (positions.length === 0) continue
      const hasValue = checker
        .getSymbolAtPosition(this.program.file, positions)
        .some((symbol) => !symbol || checker.getSymbolFlags(symbol) & SymbolFlags.Value)
      if (!hasValue) edits.replace(statement.getStart(), statement.end, ';')
    }
  }
}
