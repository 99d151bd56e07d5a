import {
  type BinaryExpression,
  type Expression,
  isArrowFunction,
  isBinaryExpression,
  isCallExpression,
  isConditionalExpression,
  isDoStatement,
  isElementAccessExpression,
  isEnumDeclaration,
  isForStatement,
  isFunctionLike,
  isIdentifier,
  isIfStatement,
  isPrefixUnaryExpression,
  isPropertyAccessExpression,
  isReturnStatement,
  isWhileStatement,
  type Node,
  type PrefixUnaryExpression,
  type SourceFile,
  SyntaxKind,
  skipTrivia,
} from 'typescript/ast'
import { OPERATORS, SITE_PREFIX } from '../compiled.js'
import type { Edit, Edits } from '../edits.js'
import { lacksSemicolon, walk } from './syntax.js'

const ARITHMETIC = new Map([
  ['+', 'add'],
  ['-', 'sub'],
  ['*', 'mul'],
  ['/', 'div'],
  ['%', 'mod'],
  ['**', 'pow'],
])
const COMPARISONS = new Map([
  ['<', 'lt'],
  ['<=', 'le'],
  ['>', 'gt'],
  ['>=', 'ge'],
])
/** Tensor methods whose result looks like a condition, but is an object and so always true. */
const PREDICATE_METHODS = new Set('eq ne lt le gt ge and or not all any isNaN isFinite'.split(' '))
/** Array methods that ask whether their callback's result is true. */
const SEARCH_METHODS = new Set('filter find findIndex findLast findLastIndex some every'.split(' '))

/** The first characters of whatever can go on from a call. */
const CONTINUATIONS = new Set('([`+-*/<')

const WRAPPERS = new Set([
  SyntaxKind.ParenthesizedExpression,
  SyntaxKind.NonNullExpression,
  SyntaxKind.AsExpression,
  SyntaxKind.SatisfiesExpression,
])
const TEXTS = new Set([
  SyntaxKind.StringLiteral,
  SyntaxKind.NoSubstitutionTemplateLiteral,
  SyntaxKind.TemplateExpression,
  SyntaxKind.TypeOfExpression,
])
const OTHER_PRIMITIVES = new Set([
  SyntaxKind.NumericLiteral,
  SyntaxKind.BigIntLiteral,
  SyntaxKind.TrueKeyword,
  SyntaxKind.FalseKeyword,
  SyntaxKind.NullKeyword,
  SyntaxKind.PostfixUnaryExpression,
])

/** An operator that would call `method` if an operand were a tensor. */
export interface OperatorSite {
  node: BinaryExpression | PrefixUnaryExpression
  symbol: string
  method: string
  assigns: boolean
}

function unwrap(node: Expression): Expression {
  return WRAPPERS.has(node.kind) ? unwrap((node as Expression & { expression: Expression }).expression) : node
}

/** The site that `node` is, unless its text alone shows that no tensor takes part. */
function siteOf(node: Node): OperatorSite | undefined {
  if (isPrefixUnaryExpression(node)) {
    if (node.operator !== SyntaxKind.MinusToken || isPrimitive(node.operand)) return undefined
    return { node, symbol: '-', method: 'neg', assigns: false }
  }
  if (!isBinaryExpression(node)) return undefined
  const symbol = node.operatorToken.getText()
  const direct = ARITHMETIC.get(symbol) ?? COMPARISONS.get(symbol)
  const method = direct ?? (symbol.endsWith('=') ? ARITHMETIC.get(symbol.slice(0, -1)) : undefined)
  const operands = [node.right, node.left]
  if (!method || operands.some((operand) => TEXTS.has(operand.kind)) || operands.every(isPrimitive)) return undefined
  return { node, symbol, method, assigns: direct === undefined }
}

function isPrimitive(wrapped: Expression): boolean {
  const node = unwrap(wrapped)
  if (isPrefixUnaryExpression(node)) return siteOf(node) === undefined
  if (isBinaryExpression(node)) return ARITHMETIC.has(node.operatorToken.getText()) && siteOf(node) === undefined
  return TEXTS.has(node.kind) || OTHER_PRIMITIVES.has(node.kind) || (isIdentifier(node) && node.text === 'undefined')
}

/** Enum members must stay constant expressions. */
function walkExpressions(file: SourceFile, visit: (node: Node) => void): void {
  walk(file, (node) => {
    visit(node)
    return !isEnumDeclaration(node)
  })
}

/** The cell's operator sites, outer ones first. */
export function findOperatorSites(file: SourceFile): OperatorSite[] {
  const sites: OperatorSite[] = []
  walkExpressions(file, (node) => {
    const site = siteOf(node)
    if (site) sites.push(site)
  })
  return sites
}

/** Nothing can go on from `a + b++`, so it needs no semicolon, but the call that it becomes does. */
export function keepLinesApart(edits: Edits, file: SourceFile): void {
  walkExpressions(file, (node) => {
    if (lacksSemicolon(node, file) && CONTINUATIONS.has(file.text[skipTrivia(file.text, node.end)])) {
      edits.wrap(node.getStart(), node.end, '', ';')
    }
  })
}

function callWithOperands(edits: Edits, node: BinaryExpression, callee: string, suffix: string): Edit {
  edits.replace(node.operatorToken.getStart(), node.operatorToken.end, ',')
  // The space keeps `return(a) * b` apart from the inserted name.
  return edits.wrap(node.getStart(), node.end, ` ${callee}(`, `)${suffix}`)
}

/** Turns a site into a call of `callee`, then `suffix`. `readTarget` gives the text that reads an assignment's target. */
function callOperator(
  edits: Edits,
  { node, assigns }: OperatorSite,
  callee: string,
  suffix: string,
  readTarget: (target: Expression) => string,
): Edit {
  const start = node.getStart()
  if (isPrefixUnaryExpression(node)) {
    edits.replace(start, start + 1, '')
    return edits.wrap(start, node.end, ` ${callee}(`, `)${suffix}`)
  }
  if (!assigns) return callWithOperands(edits, node, callee, suffix)
  const { operatorToken, left } = node
  edits.replace(operatorToken.getStart(), operatorToken.end, `= ${callee}(${readTarget(left)},`)
  return edits.wrap(start, node.end, '', `)${suffix}`)
}

/**
 * Rewrites a site for the checker only, as an overloaded call. The returned edit ends in a property name
 * that has the type of the result.
 */
export function shadowOperator(edits: Edits, site: OperatorSite): Edit {
  return callOperator(edits, site, `${OPERATORS}.${site.method}`, '.result.value', (target) => target.getText())
}

function isStable(node: Expression): boolean {
  const { kind } = unwrap(node)
  return [
    SyntaxKind.Identifier,
    SyntaxKind.ThisKeyword,
    SyntaxKind.SuperKeyword,
    SyntaxKind.NumericLiteral,
    SyntaxKind.StringLiteral,
  ].includes(kind)
}

/** Returns text that reads an assignment's target again without evaluating its object or key twice. */
function holdTarget(edits: Edits, wrapped: Expression): string {
  const target = unwrap(wrapped)
  if (isPropertyAccessExpression(target) && !isStable(target.expression)) {
    edits.wrap(target.expression.getStart(), target.expression.end, ` ${OPERATORS}.hold(`, ')')
    return `${OPERATORS}.object.${target.name.getText()}`
  }
  if (isElementAccessExpression(target) && !(isStable(target.expression) && isStable(target.argumentExpression))) {
    const { expression, argumentExpression } = target
    edits.wrap(expression.getStart(), target.end, ` ${OPERATORS}.hold(`, `[${OPERATORS}.key]`)
    edits.replace(expression.end, argumentExpression.getStart(), ',(')
    edits.replace(argumentExpression.end, target.end, '))')
    return `${OPERATORS}.object[${OPERATORS}.key]`
  }
  return target.getText()
}

/** Whether the function that `node` is, or stands in, is the callback of a method such as `filter`. */
function isInSearchCallback(node: Node): boolean {
  const { parent } = node
  if (!parent) return false
  if (!isFunctionLike(node)) return isInSearchCallback(parent)
  if (!isCallExpression(parent) || !isPropertyAccessExpression(parent.expression)) return false
  return SEARCH_METHODS.has(parent.expression.name.text)
}

/** Whether the language will ask if `node` is true. */
function isCondition(node: Node): boolean {
  const { parent } = node
  if (WRAPPERS.has(parent.kind)) return isCondition(parent)
  if (isIfStatement(parent) || isWhileStatement(parent) || isDoStatement(parent)) return parent.expression === node
  if (isForStatement(parent) || isConditionalExpression(parent)) return parent.condition === node
  if (isPrefixUnaryExpression(parent)) return parent.operator === SyntaxKind.ExclamationToken
  if (isReturnStatement(parent) || (isArrowFunction(parent) && parent.body === node)) return isInSearchCallback(parent)
  const isLogical = isBinaryExpression(parent) && ['&&', '||'].includes(parent.operatorToken.getText())
  return isLogical && (parent.left === node || isCondition(parent))
}

function isPredicateCall(node: Node): boolean {
  if (!isCallExpression(node) || !isPropertyAccessExpression(node.expression)) return false
  const { expression: receiver, name } = node.expression
  return PREDICATE_METHODS.has(name.text) && receiver.getText() !== 'Number'
}

function isLooseEquality(node: Node): node is BinaryExpression {
  if (!isBinaryExpression(node) || !['==', '!='].includes(node.operatorToken.getText())) return false
  return !isPrimitive(node.left) && !isPrimitive(node.right)
}

function dispatch({ symbol, method, assigns }: OperatorSite): string {
  if (method === 'neg') return `typeof a === 'object' && ${OPERATORS}.takesTensor(a) ? a.neg() : -a`
  const isTensorCase = `(typeof a !== 'number' || typeof b !== 'number') && ${OPERATORS}.takesTensor(a, b)`
  return `${isTensorCase} ? ${OPERATORS}.tensors().${method}(a, b) : a ${assigns ? symbol.slice(0, -1) : symbol} b`
}

/**
 * Rewrites `sites` into calls that work on tensors, and guards the tests that a tensor would silently get wrong.
 * Returns the functions that the calls need. Each site gets its own, so that V8 learns its operand types apart from
 * the others' and inlines untyped arithmetic on numbers.
 */
export function lowerOperators(edits: Edits, file: SourceFile, sites: readonly OperatorSite[]): string {
  const sitesByNode = new Map<Node, OperatorSite>(sites.map((site) => [site.node, site]))
  const functions: string[] = []
  const define = (body: string): string => {
    const name = SITE_PREFIX + functions.length
    functions.push(`var ${name} = (a, b) => ${body};\n`)
    return name
  }
  keepLinesApart(edits, file)
  walkExpressions(file, (node) => {
    const site = sitesByNode.get(node)
    if ((site ? COMPARISONS.has(site.symbol) : isPredicateCall(node)) && isCondition(node)) {
      edits.wrap(node.getStart(), node.end, ` ${OPERATORS}.condition(`, ')')
    }
    if (site) callOperator(edits, site, define(dispatch(site)), '', (target) => holdTarget(edits, target))
    else if (isLooseEquality(node)) {
      const symbol = node.operatorToken.getText()
      const body = `(typeof a === 'object' && ${OPERATORS}.refuseTensors(a, b, '${symbol}'), a ${symbol} b)`
      callWithOperands(edits, node, define(body), '')
    }
  })
  return functions.join('')
}
