import { inspect, types } from 'node:util'
import { originalPositionFor, TraceMap } from '@jridgewell/trace-mapping'
import { type CellStages, RENAMED_PREFIX, type RejectedCell, SITE_PREFIX } from './compiled.js'
import { toOriginal } from './edits.js'

/** An error as Jupyter shows it. */
export interface Failure {
  name: string
  message: string
  traceback: string[]
}

const CELL_POSITION = /\b((?:In|Unnumbered)\[\d+\]):(\d+):(\d+)/
const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/g
const OWN_CODE = new URL('..', import.meta.url).href
const CELL_MACHINERY = new URL('.', import.meta.url).href
const HIDDEN_FRAME = /[ (]node:|\((?:<anonymous>|index \d+)\)$|^\s*at (?:eval \()?<anonymous>|^\s*at :\d+/
const MOST_PROBLEMS = 20
/** Enough to reach the cell from the depths of a library. */
const STACK_FRAMES = 40

interface Cell {
  readonly source: string
  readonly stages: CellStages
  /** A loop whose labels are checked on the device takes the same stack at every step. */
  readonly mapped: Map<string, string>
}

const cells = new Map<string, Cell>()

function lineStarts(text: string): number[] {
  return [0, ...Array.from(text.matchAll(LINE_BREAK), (match) => match.index + match[0].length)]
}

/** Lines count from 1 and columns from 0, as in source maps. */
function offsetOf(text: string, line: number, column: number): number {
  return (lineStarts(text)[line - 1] ?? text.length) + column
}

function positionOf(text: string, offset: number): { line: number; column: number } {
  const starts = lineStarts(text)
  const index = starts.findLastIndex((start) => start <= offset)
  return { line: index + 1, column: offset - starts[index] }
}

function toCellPosition(whole: string, label: string, line: string, column: string): string {
  const cell = cells.get(label)
  if (!cell) return whole
  const position = cell.mapped.get(whole) ?? typedPosition(cell, label, line, column)
  cell.mapped.set(whole, position)
  return position
}

function typedPosition(cell: Cell, label: string, line: string, column: string): string {
  const { script, javascript, typescript } = cell.stages
  const inJavaScript = toOriginal(script, offsetOf(script.text, Number(line), Number(column) - 1))
  const generated = positionOf(javascript.text, inJavaScript)
  const mapped =
    javascript.sourceMap === undefined ? generated : originalPositionFor(new TraceMap(javascript.sourceMap), generated)
  if (mapped.line === null) return label
  const position = positionOf(
    cell.source,
    toOriginal(typescript, offsetOf(typescript.text, mapped.line, mapped.column)),
  )
  return `${label}:${position.line}:${position.column + 1}`
}

/** Records how the script named `label` came from `source`. */
export function rememberCell(label: string, source: string, stages: CellStages): void {
  cells.set(label, { source, stages, mapped: new Map() })
}

/** Makes every `error.stack` give positions in the cell as it was typed. */
export function mapStacksToCells(): void {
  const format = Error.prepareStackTrace as NonNullable<typeof Error.prepareStackTrace>
  const everyPosition = new RegExp(CELL_POSITION, 'g')
  Error.stackTraceLimit = STACK_FRAMES
  Error.prepareStackTrace = (error, frames) =>
    (format(error, frames) as string)
      .split('\n')
      .filter((line) => !(isFrame(line) && (line.includes(`at ${SITE_PREFIX}`) || line.includes(CELL_MACHINERY))))
      .map((line) => (isFrame(line) ? line.replace(everyPosition, toCellPosition) : line))
      .join('\n')
}

function isFrame(line: string): boolean {
  return line.startsWith('    at ')
}

const red = (text: string): string => `\x1b[31m${text}\x1b[39m`
const cyan = (text: string): string => `\x1b[36m${text}\x1b[39m`

/** The cell's line at `start`, with a mark under the stretch up to `end`. */
function excerpt(label: string, source: string, start: number, end: number, suffix = ''): string {
  const { line, column } = positionOf(source, start)
  const text = source.split(LINE_BREAK)[line - 1]
  const margin = [...text.slice(0, column)].map((character) => (character === '\t' ? character : ' ')).join('')
  const mark = '^'.repeat(Math.max(1, Math.min(end - start, text.length - column)))
  return `${cyan(`Cell ${label}, line ${line}`)}${suffix}\n    ${text}\n    ${margin}${red(mark)}`
}

function describeFrame(frame: string): string {
  const [, label, line, column] = CELL_POSITION.exec(frame) ?? []
  const source = cells.get(label)?.source
  if (source === undefined) return frame.trim()
  const start = offsetOf(source, Number(line), Number(column) - 1)
  const caller = /at (?:async )?(.+) \(/.exec(frame)?.[1]
  return excerpt(label, source, start, start, caller && !caller.endsWith('<anonymous>') ? `, in ${caller}` : '')
}

function userFrames(stack: string): string[] {
  const frames = stack
    .split('\n')
    .filter((line) => isFrame(line) && !line.includes(OWN_CODE) && !HIDDEN_FRAME.test(line))
  // Runaway recursion repeats one frame.
  return frames.filter((frame, index) => frame !== frames[index - 1]).map(describeFrame)
}

function describe(thrown: unknown, seen: Set<unknown>): Failure {
  const isError = types.isNativeError(thrown) || thrown instanceof Error
  const plain = (text: unknown): string => String(text).replaceAll(RENAMED_PREFIX, '')
  const name = isError ? plain(thrown.name) : 'Uncaught'
  const message = isError ? plain(thrown.message) : inspect(thrown)
  const traceback = [`${red(name)}: ${message}`]
  if (!isError) return { name, message, traceback }

  traceback.push(...userFrames(plain(thrown.stack)))
  seen.add(thrown)
  const causes = thrown instanceof AggregateError ? [thrown.cause, ...thrown.errors] : [thrown.cause]
  for (const cause of causes) {
    if (cause !== undefined && !seen.has(cause)) traceback.push('', 'Caused by:', ...describe(cause, seen).traceback)
  }
  return { name, message, traceback }
}

/** Describes anything that was thrown, without the kernel's and Node's own frames. */
export function failureOf(thrown: unknown): Failure {
  try {
    return describe(thrown, new Set())
  } catch {
    const message = 'a value that throws when it is read'
    return { name: 'Uncaught', message, traceback: [`${red('Uncaught')}: ${message}`] }
  }
}

export function rejectionOf({ name, problems }: RejectedCell, label: string, source: string): Failure {
  const traceback = problems
    .slice(0, MOST_PROBLEMS)
    .flatMap(({ message, start, end }) => [`${red(name)}: ${message}`, excerpt(label, source, start, end)])
  if (problems.length > MOST_PROBLEMS) traceback.push(`and ${problems.length - MOST_PROBLEMS} more`)
  return { name, message: problems[0].message, traceback }
}
