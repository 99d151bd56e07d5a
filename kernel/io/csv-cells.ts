const CELLS_A_BLOCK = 2 ** 14

/** Some of a column's cells, end to end. */
interface Block {
  readonly text: string
  readonly lengths: Uint32Array
}

/**
 * A table's cells, packed by column into long strings.
 * A string for each cell would take several times the memory, and slow every collection that frees tensors.
 */
export class PackedCells {
  /** Each row's number in the file, counted from 1. */
  readonly rowNumbers: number[] = []
  readonly #columns: Block[][]
  #unpacked: string[][] = []

  constructor(width: number) {
    this.#columns = Array.from({ length: width }, () => [])
  }

  addRow(cells: string[], rowNumber: number): void {
    this.rowNumbers.push(rowNumber)
    this.#unpacked.push(cells)
    if (this.#unpacked.length >= Math.max(256, CELLS_A_BLOCK / this.#columns.length)) this.#pack()
  }

  column(index: number): string[] {
    this.#pack()
    const cells: string[] = []
    for (const { text, lengths } of this.#columns[index]) {
      let start = 0
      for (const length of lengths) {
        cells.push(text.slice(start, start + length))
        start += length
      }
    }
    return cells
  }

  isColumnEmpty(index: number): boolean {
    this.#pack()
    return this.#columns[index].every(({ text }) => text === '')
  }

  #pack(): void {
    if (this.#unpacked.length === 0) return
    for (const [index, blocks] of this.#columns.entries()) {
      const cells = this.#unpacked.map((row) => row[index]?.trim() ?? '')
      blocks.push({ text: cells.join(''), lengths: new Uint32Array(cells.map((cell) => cell.length)) })
    }
    this.#unpacked = []
  }
}
