import {
  type BindingName,
  isBindingElement,
  isClassStaticBlockDeclaration,
  isFunctionLike,
  isIdentifier,
  isModuleDeclaration,
  isVariableDeclarationList,
  isVariableStatement,
  type Node,
  NodeFlags,
  type SourceFile,
  SyntaxKind,
  type VariableDeclarationList,
} from 'typescript/ast'

const OPEN_ENDED = new Set([
  SyntaxKind.ExpressionStatement,
  SyntaxKind.VariableStatement,
  SyntaxKind.ReturnStatement,
  SyntaxKind.ThrowStatement,
  SyntaxKind.ExportAssignment,
  SyntaxKind.PropertyDeclaration,
])

/** Whether `node` may end in an expression with no semicolon, so that a rewrite could join it to the next line. */
export function lacksSemicolon(node: Node, file: SourceFile): boolean {
  return OPEN_ENDED.has(node.kind) && file.text[node.end - 1] !== ';'
}

/** Visits `node` and then its descendants, skipping the inside of any node for which `visit` returns false. */
export function walk(node: Node, visit: (node: Node) => boolean | undefined): void {
  if (visit(node) === false) return
  node.forEachChild((child) => walk(child, visit))
}

/** Whether `node` or any of its descendants passes `test`. */
export function someNode(node: Node, test: (node: Node) => boolean): boolean {
  return test(node) || (node.forEachChild((child) => someNode(child, test)) ?? false)
}

/** Whether the parser had to guess anywhere. */
export function hasParseErrors(file: SourceFile): boolean {
  return someNode(file, (node) => (node.flags & NodeFlags.ThisNodeHasError) !== 0)
}

function namesInPattern(name: BindingName): string[] {
  if (isIdentifier(name)) return [name.text]
  return name.elements.flatMap((element) =>
    isBindingElement(element) && element.name ? namesInPattern(element.name) : [],
  )
}

export function variableNames(list: VariableDeclarationList): string[] {
  return list.declarations.flatMap((declaration) => namesInPattern(declaration.name))
}

export function isVar(list: VariableDeclarationList): boolean {
  return (list.flags & NodeFlags.BlockScoped) === 0
}

export function isTopLevel(list: VariableDeclarationList, file: SourceFile): boolean {
  return isVariableStatement(list.parent) && list.parent.parent === file
}

/** The variable lists that belong to the cell itself: those at its top, and `var`s in its blocks and loops. */
export function cellVariableLists(file: SourceFile): VariableDeclarationList[] {
  const lists: VariableDeclarationList[] = []
  walk(file, (node) => {
    if (isVariableDeclarationList(node) && (isVar(node) || isTopLevel(node, file))) lists.push(node)
    return !(isFunctionLike(node) || isClassStaticBlockDeclaration(node) || isModuleDeclaration(node))
  })
  return lists
}

const IDENTIFIER_PART = String.raw`[\p{ID_Continue}$]`
const WORD = new RegExp(`${IDENTIFIER_PART}+`, 'gu')
const LAST_WORD = new RegExp(`(?<!${IDENTIFIER_PART})#?${IDENTIFIER_PART}*$`, 'u')

/** Everything in `text` that could be a name, strings and comments included. */
export function wordsIn(text: string): Set<string> {
  return new Set(text.match(WORD))
}

export function wordBefore(text: string, offset: number): string {
  return LAST_WORD.exec(text.slice(0, offset))?.[0] ?? ''
}
