import {
  type Expression,
  findPrecedingToken,
  isCallExpression,
  isIdentifier,
  isNewExpression,
  isPropertyAccessExpression,
  isVariableDeclarationList,
  type Node,
  type SourceFile,
  SyntaxKind,
} from 'typescript/ast'
import {
  type Checker,
  CompletionItemKind,
  SignatureKind,
  SymbolFlags,
  type Type,
  TypeFormatFlags,
  type Symbol as TypeScriptSymbol,
} from 'typescript/sync'
import type { Completeness, Completions, Description } from '../compiled.js'
import { type Rewritten, toRewritten } from '../edits.js'
import { loadShadow, parseCell } from './check.js'
import type { CellProgram } from './program.js'
import type { Scope } from './scope.js'
import { isTopLevel, walk, wordBefore } from './syntax.js'

/** Each signature is a round trip to the checker, so a long list goes without them. */
const MOST_SIGNATURES = 16
const UNTERMINATED_TEMPLATE = 1160
const UNTERMINATED_COMMENT = 1010
const LOCAL_DECLARATIONS = [SyntaxKind.Parameter, SyntaxKind.VariableDeclaration, SyntaxKind.BindingElement]

/** The language service calls every alias a variable, and earlier cells' names are aliases. */
const ALIASED_KINDS = [
  [SymbolFlags.Function, 'function'],
  [SymbolFlags.Class, 'class'],
  [SymbolFlags.Enum, 'enum'],
  [SymbolFlags.Module, 'module'],
] as const

function withoutAlias(checker: Checker, symbol: TypeScriptSymbol): TypeScriptSymbol {
  return symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol
}

/** A cursor follows the character on its left, or the next one if an edit replaced that. */
function shadowCursor(shadow: Rewritten, cursor: number): number {
  const left = toRewritten(shadow, cursor - 1)
  return left === undefined ? (toRewritten(shadow, cursor) ?? shadow.text.length) : left + 1
}

function isOpenString(token: Node | undefined): boolean {
  return token?.kind === SyntaxKind.StringLiteral && !/^(.).*\1$/s.test(token.getText())
}

export function complete(program: CellProgram, scope: Scope, code: string, cursor: number): Completions {
  const cell = parseCell(program, code)
  const token = findPrecedingToken(cell.file, cursor)
  const inString = token?.kind === SyntaxKind.StringLiteral && (cursor < token.end || isOpenString(token))
  const prefix = inString ? (/[^'"/]*$/.exec(code.slice(0, cursor))?.[0] ?? '') : wordBefore(code, cursor)
  const start = cursor - prefix.length
  const isMember = inString || code[start - 1] === '.'
  // An operator that is still missing its right side would lose the cursor when it becomes a call.
  const sites = cell.sites.filter(
    ({ node }) => prefix !== '' || isMember || node.end < code.slice(0, cursor).trimEnd().length,
  )
  const shadow = loadShadow(program, scope, cell, {
    sites,
    extraNames: isMember && code[start - 2] !== '.' ? [] : scope.namesStartingWith(prefix),
  })

  const { languageService, checker } = shadow.project
  const position = shadowCursor(shadow, cursor)
  const folded = prefix.toLowerCase()
  const entries = (
    languageService.getCompletionsAtPosition(program.file, position, { includeSymbol: isMember })?.entries ?? []
  )
    // An optional property is listed as `name?`.
    .map((entry) => (inString ? entry : { ...entry, name: entry.name.replace(/\?$/, '') }))
    .filter(({ name }) => name.toLowerCase().startsWith(folded) && (!name.startsWith('__') || prefix.startsWith('__')))
    .filter(({ name, kind }) => kind === CompletionItemKind.Field || !scope.isInternal(name))
    .filter(({ name }) => inString || wordBefore(name, name.length) === name)
  // Case is ignored only when nothing matches as typed.
  const exact = entries.filter(({ name }) => name.startsWith(prefix))
  const chosen = (exact.length > 0 ? exact : entries).sort(
    (a, b) => (a.sortText ?? '').localeCompare(b.sortText ?? '') || a.name.localeCompare(b.name),
  )

  const location = { document: program.file, position }
  const matches = chosen.map(({ name, kind, symbol }) => {
    const match = { text: name, kind: CompletionItemKind[kind ?? CompletionItemKind.Text].toLowerCase() }
    if (chosen.length > MOST_SIGNATURES || inString) return match
    // A key in an object literal is not the variable of that name.
    if (!symbol && kind === CompletionItemKind.Field) return match
    const resolved = symbol ?? checker.resolveName(name, SymbolFlags.Value | SymbolFlags.Alias, location)
    if (!resolved) return match
    const target = withoutAlias(checker, resolved)
    const declaredKind = ALIASED_KINDS.find(([flag]) => target.flags & flag)?.[1]
    return {
      ...match,
      kind: declaredKind ?? match.kind,
      signature: checker.typeToString(checker.getTypeOfSymbol(target)),
    }
  })
  return { start, end: cursor, matches }
}

/** The name under the cursor, else that of the innermost call around it. */
function nameToDescribe(file: SourceFile, cursor: number): Node | undefined {
  let name: Node | undefined
  let callee: Expression | undefined
  walk(file, (node) => {
    if (node.pos > cursor) return false
    if (isIdentifier(node) && node.text !== '' && node.getStart() <= cursor && cursor <= node.end) name = node
    if ((isCallExpression(node) || isNewExpression(node)) && node.expression.end < cursor) {
      if (cursor <= node.end || file.text.slice(node.end, cursor).trim() === '') callee = node.expression
    }
    return true
  })
  return name ?? (callee && isPropertyAccessExpression(callee) ? callee.name : callee)
}

/** The names of `a.b.c` up to `name`, if `a` is no local variable of the cell. */
function pathTo(name: Node, file: SourceFile): string[] | undefined {
  const path: string[] = []
  let node = isPropertyAccessExpression(name.parent) && name.parent.name === name ? name.parent : name
  for (; isPropertyAccessExpression(node); node = node.expression) path.unshift(node.name.text)
  if (!isIdentifier(node)) return undefined
  const root = node.text
  let isLocal = false
  walk(file, (other) => {
    const declares = isIdentifier(other) && other.text === root && LOCAL_DECLARATIONS.includes(other.parent.kind)
    const isName = declares && (other.parent as Node & { name: Node }).name === other
    const list = other.parent?.parent
    isLocal ||= isName && !(isVariableDeclarationList(list) && isTopLevel(list, file))
    return true
  })
  return isLocal ? undefined : [root, ...path]
}

function signatureLines(checker: Checker, name: string, type: Type): string[] {
  const format = TypeFormatFlags.NoTruncation
  const calls = checker.getSignaturesOfType(type, SignatureKind.Call)
  const signatures = calls.length > 0 ? calls : checker.getSignaturesOfType(type, SignatureKind.Construct)
  if (signatures.length === 0) return [`${name}: ${checker.typeToString(type)}`]
  const label = calls.length > 0 ? name : `new ${name}`
  return signatures.map(
    (signature) => label + checker.signatureToString(signature, undefined, format).replace(/^new /, ''),
  )
}

function documentationOf(checker: Checker, symbol: TypeScriptSymbol): string {
  const target = withoutAlias(checker, symbol)
  const tags = checker.getJsDocTagsOfSymbol(target).map(({ name, text }) => `@${name} ${text ?? ''}`.trim())
  return [checker.getDocumentationCommentOfSymbol(target), ...tags].join('\n').trim()
}

export function describe(program: CellProgram, scope: Scope, code: string, cursor: number): Description | undefined {
  const cell = parseCell(program, code)
  const name = nameToDescribe(cell.file, cursor)
  if (!name || !isIdentifier(name)) return undefined
  const shadow = loadShadow(program, scope, cell, {})
  const { checker } = shadow.project
  const position = shadowCursor(shadow, name.getStart() + 1) - 1
  const symbol = checker.getSymbolAtPosition(program.file, position)
  const type = checker.getTypeAtPosition(program.file, position)
  if (!symbol || !type) return undefined

  const sections = [signatureLines(checker, name.text, type).join('\n'), documentationOf(checker, symbol)]
  const path = pathTo(name, cell.file)
  return { text: sections.join('\n\n').trim(), path: path && scope.has(path[0]) ? path : undefined }
}

/** Whether a console should run `code` or ask for another line. */
export function completeness(program: CellProgram, code: string): Completeness {
  const { diagnostics } = program.transpile(code)
  if (diagnostics.length === 0) return { status: 'complete' }
  const lastToken = findPrecedingToken(program.parse(code, 'ts'), code.length)
  const isAtEnd = diagnostics.every(
    ({ code: kind, pos }) =>
      kind === UNTERMINATED_TEMPLATE || kind === UNTERMINATED_COMMENT || pos >= (lastToken?.end ?? 0),
  )
  if (!isAtEnd || isOpenString(lastToken)) return { status: 'invalid' }
  const lastLine = code.slice(code.lastIndexOf('\n') + 1)
  const indent = lastLine.slice(0, lastLine.length - lastLine.trimStart().length)
  return { status: 'incomplete', indent: /[{[(]\s*$/.test(lastLine) ? `${indent}  ` : indent }
}
