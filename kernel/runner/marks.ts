// What a cell's tags and comments ask of a runner. The names and their precedence are nbval's.
import { type CodeCell, joinLines } from './notebook-file.js'

export interface Marks {
  /** Whether its output is compared; undefined leaves that to the run. */
  isCompared?: boolean
  mayThrow?: boolean
  isSkippedInTests?: boolean
  isNeverRun?: boolean
  needsGpu?: boolean
}

const MARKS = new Map<string, Marks>([
  ['nbval-ignore-output', { isCompared: false }],
  ['pytest-validate-ignore-output', { isCompared: false }],
  ['nbval-check-output', { isCompared: true }],
  ['nbval-raises-exception', { mayThrow: true }],
  ['raises-exception', { mayThrow: true }],
  ['nbval-skip', { isSkippedInTests: true }],
  ['skip-execution', { isNeverRun: true }],
  ['needs-gpu', { needsGpu: true }],
])

/** nbval looks for `#`, which TypeScript allows only inside a block comment. */
const MARKER = /^[ \t]*(?:\/\/|#)+[ \t]*((?:NBVAL|PYTEST)_[A-Z_]+)[ \t]*$/gm

export function marksOf({ source, metadata }: CodeCell): Marks {
  const comments = [...joinLines(source).matchAll(MARKER)].map(([, name]) => name.toLowerCase().replaceAll('_', '-'))
  return Object.assign({}, ...[...(metadata.tags ?? []), ...comments].map((name) => MARKS.get(name)))
}
