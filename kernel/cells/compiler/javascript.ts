import {
  isConditionalExpression,
  isFunctionLikeDeclaration,
  isIdentifier,
  isModifier,
  isTypeNode,
  isVariableDeclarationList,
  type Node,
  NodeFlags,
  type SourceFile,
  SyntaxKind,
} from 'typescript/ast'
import { someNode } from './syntax.js'

/** Syntax that the transpiler rewrites, or that has too many forms for which it might. */
const TRANSPILED = new Set([
  SyntaxKind.TypeParameter,
  SyntaxKind.Decorator,
  SyntaxKind.NonNullExpression,
  SyntaxKind.ExclamationToken,
  SyntaxKind.ClassDeclaration,
  SyntaxKind.ClassExpression,
  SyntaxKind.InterfaceDeclaration,
  SyntaxKind.EnumDeclaration,
  SyntaxKind.ModuleDeclaration,
  SyntaxKind.ImportDeclaration,
  SyntaxKind.ImportEqualsDeclaration,
  SyntaxKind.ExportDeclaration,
  SyntaxKind.ExportAssignment,
  SyntaxKind.NamespaceExportDeclaration,
])

function needsTranspiling(node: Node): boolean {
  // A parameter named `this` is not one at run time.
  if (isIdentifier(node)) return node.text === 'this'
  if (node.kind === SyntaxKind.QuestionToken) return !isConditionalExpression(node.parent)
  if (isModifier(node)) return node.kind !== SyntaxKind.AsyncKeyword
  if (isFunctionLikeDeclaration(node)) return node.body === undefined
  if (isVariableDeclarationList(node)) return (node.flags & NodeFlags.Using) !== 0
  return TRANSPILED.has(node.kind) || isTypeNode(node)
}

/** Whether Node can run the cell's text as it is. */
export function isPlainJavaScript(file: SourceFile): boolean {
  return !someNode(file, needsTranspiling)
}
