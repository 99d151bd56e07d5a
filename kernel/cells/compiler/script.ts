import {
  type Identifier,
  isAwaitExpression,
  isBindingElement,
  isCallExpression,
  isClassDeclaration,
  isExportAssignment,
  isExportDeclaration,
  isExpressionStatement,
  isForInStatement,
  isForOfStatement,
  isFunctionDeclaration,
  isIdentifier,
  isImportDeclaration,
  isMetaProperty,
  isObjectBindingPattern,
  isShorthandPropertyAssignment,
  type Node,
  type SourceFile,
  type Statement,
  SyntaxKind,
  type VariableDeclarationList,
} from 'typescript/ast'
import { CELL_PARAMETERS, LINK } from '../compiled.js'
import { Edits, type Range, type Rewritten } from '../edits.js'
import { importedNames } from './declarations.js'
import { cellVariableLists, isVar, lacksSemicolon, variableNames, walk } from './syntax.js'

/** Nodes whose `name` is a variable. Any other node's `name` is a property. */
const VARIABLE_DECLARATIONS = new Set([
  SyntaxKind.VariableDeclaration,
  SyntaxKind.Parameter,
  SyntaxKind.BindingElement,
  SyntaxKind.ShorthandPropertyAssignment,
  SyntaxKind.FunctionDeclaration,
  SyntaxKind.FunctionExpression,
  SyntaxKind.ClassDeclaration,
  SyntaxKind.ClassExpression,
])

export interface ScriptNames {
  /** What the cell declares, as opposed to the temporaries that the compiler added. */
  own: Set<string>
  /** Those of them that were written with `var`. */
  vars: Set<string>
  /** The global that holds a variable. */
  globalOf(name: string): string
}

export interface ScriptOptions {
  preamble: string
  /** Whether `keepResult` is still to be done. */
  keepsResult: boolean
}

export interface Script {
  script: Rewritten
  declared: string[]
}

/** Makes the last statement's value the cell's result. */
export function keepResult(edits: Edits, file: SourceFile): void {
  const last = file.statements.at(-1)
  if (last && isExpressionStatement(last)) edits.wrap(last.getStart(), last.expression.end, `${LINK}.result = (`, ')')
}

/**
 * Turns a cell's JavaScript module into one async function whose top-level declarations assign globals.
 * That is what lets cells share variables, redeclare them as any kind, and use `await` and `import` at the top.
 */
export function toScript(file: SourceFile, names: ScriptNames, options: ScriptOptions): Script {
  return new ScriptWriter(file, names).write(options)
}

class ScriptWriter {
  private readonly edits: Edits
  private readonly declared = new Set<string>()
  private readonly variableLists: Set<Node>

  constructor(
    private readonly file: SourceFile,
    private readonly names: ScriptNames,
  ) {
    this.edits = new Edits(file.text)
    this.variableLists = new Set(cellVariableLists(file))
  }

  write({ preamble, keepsResult }: ScriptOptions): Script {
    if (keepsResult) keepResult(this.edits, this.file)
    const imports: Range[] = []
    const functions: Range[] = []
    const rest: Range[] = []
    for (const statement of this.file.statements) {
      const range: Range = [statement.pos, statement.end]
      if (this.rewriteModuleStatement(statement)) {
        imports.push(range)
        continue
      }
      this.rewriteDeclaration(statement)
      walk(statement, (node) => this.rewriteNode(node))
      ;(isFunctionDeclaration(statement) ? functions : rest).push(range)
    }
    const header = `(async function (${CELL_PARAMETERS.join(', ')}) { 'use strict';\n${preamble}`
    const script = this.edits.render(header, '\n})', [...imports, ...functions, ...rest])
    return { script, declared: [...this.declared] }
  }

  private declare(name: string): string {
    const global = this.names.globalOf(name)
    if (!this.names.vars.has(name)) this.declared.add(global)
    return global
  }

  /** Replaces an import or an export list, and says whether the statement was one. */
  private rewriteModuleStatement(statement: Statement): boolean {
    if (!isImportDeclaration(statement) && !isExportDeclaration(statement)) return false
    const imported = isImportDeclaration(statement) ? importedNames(statement) : []
    const pairs = JSON.stringify(imported.map(({ local, exported }) => [this.declare(local), exported]))
    const specifier = statement.moduleSpecifier?.getText()
    const call = specifier ? `${LINK}.bind(await ${LINK}.import(${specifier}), ${pairs});` : ''
    this.edits.replace(statement.getStart(), statement.end, call)
    return true
  }

  private rewriteDeclaration(statement: Statement): void {
    const start = statement.getStart()
    if (isFunctionDeclaration(statement) || isClassDeclaration(statement)) {
      this.edits.wrap(start, statement.end, statement.name ? `${this.declare(statement.name.text)} = ` : 'void ', ';')
    }
    if (isExportAssignment(statement)) this.edits.replace(start, statement.expression.getStart(), '0, ')
    for (const modifier of statement.getModifiers() ?? []) {
      if (modifier.kind !== SyntaxKind.AsyncKeyword) this.edits.replace(modifier.getStart(), modifier.end, '')
    }
  }

  private rewriteNode(node: Node): undefined {
    const { edits } = this
    if (isIdentifier(node)) this.rename(node)
    else if (lacksSemicolon(node, this.file)) this.terminate(node)
    else if (this.variableLists.has(node)) this.assignInsteadOfDeclaring(node as VariableDeclarationList)
    else if (isAwaitExpression(node)) {
      edits.wrap(node.getStart(), node.end, `${LINK}.resume(`, ')')
      edits.wrap(node.expression.getStart(), node.end, ` ${LINK}.suspend(`, ')')
    } else if (isForOfStatement(node) && node.awaitModifier) {
      edits.wrap(node.statement.getStart(), node.statement.end, `{ ${LINK}.resume(); `, ' }')
    } else if (isCallExpression(node) && node.expression.kind === SyntaxKind.ImportKeyword) {
      edits.replace(node.getStart(), node.expression.end, `${LINK}.import`)
    } else if (isMetaProperty(node) && node.keywordToken === SyntaxKind.ImportKeyword) {
      edits.replace(node.getStart(), node.end, `${LINK}.meta`)
    }
  }

  private terminate(statement: Node): void {
    const isLast = statement.end === this.file.statements.at(-1)?.end
    if (!isLast) this.edits.wrap(statement.getStart(), statement.end, '', ';')
  }

  private assignInsteadOfDeclaring(list: VariableDeclarationList): void {
    const names = variableNames(list)
    if (!names.some((name) => this.names.own.has(name))) return
    for (const name of names) this.declare(name)

    const start = list.getStart()
    const isLoopTarget = isForInStatement(list.parent) || isForOfStatement(list.parent)
    this.edits.replace(start, list.declarations[0].getStart(), '')
    if (isLoopTarget) return
    this.edits.wrap(start, list.end, 'void (', ')')
    for (const declaration of list.declarations) {
      // `var x` keeps its value, but the `var` that the compiler writes for an enum or a namespace starts it anew.
      const keepsValue = isVar(list) && this.names.vars.has(declaration.name.getText())
      if (!declaration.initializer && !keepsValue) {
        this.edits.wrap(declaration.getStart(), declaration.end, '', ' = void 0')
      }
    }
  }

  /** Renames a variable in every scope of the cell alike, which keeps the meaning without resolving anything. */
  private rename(identifier: Identifier): void {
    const global = this.names.globalOf(identifier.text)
    if (global === identifier.text) return
    const parent: Node & { name?: Node; label?: Node; propertyName?: Node } = identifier.parent
    const isName = parent.name === identifier
    if (parent.label === identifier || parent.propertyName === identifier) return
    if (isName && (!VARIABLE_DECLARATIONS.has(parent.kind) || parent.parent === this.file)) return
    const isShorthand =
      isShorthandPropertyAssignment(parent) ||
      (isBindingElement(parent) &&
        isObjectBindingPattern(parent.parent) &&
        !parent.propertyName &&
        !parent.dotDotDotToken)
    this.edits.replace(
      identifier.getStart(),
      identifier.end,
      isName && isShorthand ? `${identifier.text}: ${global}` : global,
    )
  }
}
