import type { Content } from './wire.js'

/** History is not saved, so every kernel is the first session. */
const SESSION = 1

interface Entry {
  line: number
  input: string
  output: string | null
}

function globToRegExp(pattern: string): RegExp {
  const escaped = pattern.replace(/[\\^$.+()[\]{}|]/g, '\\$&')
  return new RegExp(`^${escaped.replace(/\*+/g, '.*').replaceAll('?', '.')}$`, 'su')
}

/** The cells that this kernel has run, with the text of their results. */
export class History {
  private readonly entries: Entry[] = []

  add(line: number, input: string, output: unknown): void {
    this.entries.push({ line, input, output: typeof output === 'string' ? output : null })
  }

  /** The `history` of the reply to a `history_request`. */
  find(request: Content): unknown[] {
    return this.select(request).map(({ line, input, output }) => [
      SESSION,
      line,
      request.output ? [input, output] : input,
    ])
  }

  private select({ hist_access_type, session, start, stop, n, pattern, unique }: Content): Entry[] {
    if (hist_access_type === 'range') {
      if (session && session !== SESSION) return []
      return this.entries.filter(({ line }) => line >= Number(start ?? 0) && line < Number(stop ?? Infinity))
    }
    let found = this.entries
    if (hist_access_type === 'search') {
      const matcher = globToRegExp(String(pattern ?? '*'))
      found = found.filter(({ input }) => matcher.test(input))
      const latest = new Map(found.map((entry) => [entry.input, entry]))
      if (unique) found = found.filter((entry) => latest.get(entry.input) === entry)
    }
    return typeof n === 'number' ? found.slice(Math.max(0, found.length - n)) : found
  }
}
