/** A stretch of rewritten text: a copy of the original from `origin` on, or new text that stands at `origin`. */
export interface Piece {
  start: number
  origin: number
  copied: boolean
}

export interface Rewritten {
  text: string
  pieces: Piece[]
}

export interface Edit {
  start: number
  end: number
  text: string
  /** Whether the text belongs to the code on its left, as a closing bracket does. */
  closes: boolean
  /** Where the last `render` put the text. */
  renderedAt: number
}

export type Range = readonly [start: number, end: number]

/** Collects changes to a text and keeps offsets in both directions. Edit an outer node before the nodes inside it. */
export class Edits {
  private readonly openers: Edit[] = []
  private readonly closers: Edit[] = []

  constructor(private readonly original: string) {}

  replace(start: number, end: number, text: string): void {
    this.openers.push({ start, end, text, closes: false, renderedAt: -1 })
  }

  /** Puts text on both sides of a range, and returns the edit on its right. */
  wrap(start: number, end: number, before: string, after: string): Edit {
    const closer = { start: end, end, text: after, closes: true, renderedAt: -1 }
    this.replace(start, start, before)
    this.closers.push(closer)
    return closer
  }

  /** Writes `header`, each of `ranges` in the order given with its edits applied, and `footer`. */
  render(header = '', footer = '', ranges: readonly Range[] = [[0, this.original.length]]): Rewritten {
    // The sort is stable, so at one offset inner wraps close first and outer ones open first.
    const edits = [...this.closers.toReversed(), ...this.openers].sort((a, b) => a.start - b.start || a.end - b.end)
    const result: Rewritten = { text: '', pieces: [] }
    const write = (text: string, origin: number, copied: boolean): void => {
      if (text === '') return
      result.pieces.push({ start: result.text.length, origin, copied })
      result.text += text
    }

    write(header, 0, false)
    for (const [start, end] of ranges) {
      let done = start
      for (const edit of edits) {
        const owner = edit.closes ? edit.start - 1 : edit.start
        if (owner < start || owner >= end) continue
        write(this.original.slice(done, edit.start), done, true)
        edit.renderedAt = result.text.length
        write(edit.text, edit.start, false)
        done = edit.end
      }
      write(this.original.slice(done, end), done, true)
    }
    write(footer, this.original.length, false)
    return result
  }
}

export function pieceAt({ pieces }: Rewritten, offset: number): Piece | undefined {
  return pieces.findLast((piece) => piece.start <= offset)
}

export function toOriginal(rewritten: Rewritten, offset: number): number {
  const piece = pieceAt(rewritten, offset)
  if (!piece) return 0
  return piece.copied ? piece.origin + offset - piece.start : piece.origin
}

/** Where the original character at `offset` went, or undefined if an edit replaced it. */
export function toRewritten({ text, pieces }: Rewritten, offset: number): number | undefined {
  for (const [index, piece] of pieces.entries()) {
    const length = (pieces[index + 1]?.start ?? text.length) - piece.start
    const inside = offset - piece.origin
    if (piece.copied && inside >= 0 && inside < length) return piece.start + inside
  }
  return undefined
}
