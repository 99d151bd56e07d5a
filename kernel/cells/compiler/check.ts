import type { SourceFile } from 'typescript/ast'
import { type Diagnostic, type Project, TypeFlags } from 'typescript/sync'
import type { Problem, RejectedCell } from '../compiled.js'
import { Edits, pieceAt, type Rewritten, toOriginal } from '../edits.js'
import { augmentationKey, declarationsOf, isAugmentation } from './declarations.js'
import { findOperatorSites, keepLinesApart, type OperatorSite, shadowOperator } from './operators.js'
import type { CellProgram } from './program.js'
import type { CellOutline, Scope } from './scope.js'
import { wordsIn } from './syntax.js'

const PRIMITIVE = TypeFlags.NumberLike | TypeFlags.StringLike | TypeFlags.BigIntLike | TypeFlags.BooleanLike
/** See `operator-types.ts` for the types that stand for these two verdicts. */
const LEFT_TO_TYPESCRIPT = TypeFlags.ESSymbol | TypeFlags.Conditional
const MISUSED_TENSOR = TypeFlags.Void
const NO_CHECK = /^\s*\/\/\s*@ts-nocheck\b/m

export interface ParsedCell extends CellOutline {
  code: string
  file: SourceFile
  sites: OperatorSite[]
  /** The comments before the first statement. */
  heading: string
}

/** The copy of a cell that the checker sees, with operators as calls and earlier cells' types before it. */
export interface Shadow extends Rewritten {
  project: Project
  /** For each shadowed site, an offset whose type is the operator's result. */
  probes: number[]
}

export interface CheckedCell {
  kind: 'checked'
  shadow: Shadow
  /** The sites where a tensor may take part. */
  tensorSites: OperatorSite[]
}

export function parseCell(program: CellProgram, code: string): ParsedCell {
  const file = program.parse(code, 'ts')
  const augmentations = file.statements.filter(isAugmentation).map(augmentationKey)
  const heading = code.slice(0, file.statements[0]?.getStart())
  return { code, file, heading, augmentations, declared: declarationsOf(file), sites: findOperatorSites(file) }
}

export function loadShadow(
  program: CellProgram,
  scope: Scope,
  cell: ParsedCell,
  { sites = cell.sites, extraNames = [] as string[], epilogue = '' },
): Shadow {
  const edits = new Edits(cell.code)
  if (sites.length > 0) keepLinesApart(edits, cell.file)
  const closers = sites.map((site) => shadowOperator(edits, site))
  // The directive counts only at the top of the file.
  const directive = NO_CHECK.test(cell.heading) ? '// @ts-nocheck\n' : ''
  const rewritten = edits.render(directive + scope.prelude([...wordsIn(cell.code), ...extraNames], cell), epilogue)
  const probes = closers.map((closer) => closer.renderedAt + closer.text.length - 1)
  return { ...rewritten, probes, project: program.load(rewritten.text) }
}

function messageOf({ text, messageChain = [] }: Diagnostic, indent = ''): string {
  const details = messageChain.map((detail) => messageOf(detail, `${indent}  `))
  return [indent + text, ...details].join('\n')
}

export function toProblem(diagnostic: Diagnostic): Problem {
  const message = messageOf(diagnostic)
    .replace(/\b__(?:cell|import)\d+\./g, '')
    // Earlier cells' constants, functions and classes reach the checker as aliases.
    .replace('because it is an import.', 'because it was not declared with let or var.')
  return { message, start: diagnostic.pos, end: diagnostic.end }
}

function problemsIn(shadow: Shadow, file: string, codeLength: number): Problem[] {
  const { program } = shadow.project
  const problems = new Map<string, Problem>()
  for (const diagnostic of program.getSemanticDiagnostics(file)) {
    const first = pieceAt(shadow, diagnostic.pos)
    const last = pieceAt(shadow, Math.max(diagnostic.pos, diagnostic.end - 1))
    // What lies wholly in added text is about the prelude, the epilogue or the second copy of an assignment's target.
    if (first === last && !first?.copied) continue
    const start = toOriginal(shadow, diagnostic.pos)
    const end = Math.min(toOriginal(shadow, diagnostic.end - 1) + (last?.copied ? 1 : 0), codeLength)
    const problem = { ...toProblem(diagnostic), start, end }
    problems.set(`${start} ${problem.message}`, problem)
  }
  return [...problems.values()]
}

/**
 * The sites where a tensor may take part, if the marks of `operator-types.ts` settle them all. Asking for types instead
 * starts a second checker. In a loop, a site may be checked before its operands' types are final, and get both marks.
 */
function markedTensorSites(
  { project, probes }: Shadow,
  file: string,
  sites: OperatorSite[],
): OperatorSite[] | undefined {
  if (sites.length === 0) return []
  const marks = project.program.getSuggestionDiagnostics(file).filter(({ reportsDeprecated }) => reportsDeprecated)
  const marked = new Set(marks.map(({ end }) => end - 1))
  const isSettled = probes.every((probe) => marked.has(probe) !== marked.has(probe - '.value'.length))
  return isSettled ? sites.filter((_, index) => marked.has(probes[index])) : undefined
}

/** Checks a cell that has no syntax errors, and finds which of its operators may meet a tensor. */
export function checkCell(program: CellProgram, scope: Scope, cell: ParsedCell): CheckedCell | RejectedCell {
  const epilogue = scope.epilogue(cell)
  let shadow = loadShadow(program, scope, cell, { epilogue })
  let problems = problemsIn(shadow, program.file, cell.code.length)
  const marked = problems.length === 0 ? markedTensorSites(shadow, program.file, cell.sites) : undefined
  if (marked) return { kind: 'checked', shadow, tensorSites: marked }

  const results = cell.sites.length > 0 ? shadow.project.checker.getTypeAtPosition(program.file, shadow.probes) : []
  const sitesWhere = (test: (flags: number) => boolean): OperatorSite[] =>
    cell.sites.filter((_, index) => test(results[index]?.flags ?? TypeFlags.Any))

  const misuses = sitesWhere((flags) => (flags & MISUSED_TENSOR) !== 0).map(({ node, symbol }) => ({
    message: `Operator '${symbol}' takes a tensor with another tensor or a number.`,
    start: node.getStart(),
    end: node.end,
  }))
  if (misuses.length > 0) return { kind: 'rejected', name: 'TypeCheckError', problems: misuses }

  const tensorSites = sitesWhere((flags) => (flags & (PRIMITIVE | LEFT_TO_TYPESCRIPT)) === 0)
  const undecided = sitesWhere((flags) => (flags & LEFT_TO_TYPESCRIPT) !== 0)
  if (undecided.length > 0 || (problems.length > 0 && tensorSites.length < cell.sites.length)) {
    // Plain operators get TypeScript's own rules and messages.
    shadow = loadShadow(program, scope, cell, { sites: tensorSites, epilogue })
    problems = problemsIn(shadow, program.file, cell.code.length)
  }
  if (problems.length > 0) return { kind: 'rejected', name: 'TypeCheckError', problems }
  return { kind: 'checked', shadow, tensorSites }
}
