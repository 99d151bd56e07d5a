const CELLS_A_BLOCK = 2 ** 16

/**
 * A table's cells, packed by column into long strings.
 * A string for each cell would take several times the memory, and slow every collection that frees tensors.
 */
export class PackedCells {
  /** Each row's number in the file, counted from 1. */
  readonly rowNumbers: number[] = []
  readonly #blocks: string[][]
  #unpacked: string[][] = []

  constructor(width: number) {
    this.#blocks = Array.from({ length: width }, () => [])
  }

  addRow(cells: string[], rowNumber: number): void {
    this.rowNumbers.push(rowNumber)
    this.#unpacked.push(cells)
    if (this.#unpacked.length >= Math.max(16, CELLS_A_BLOCK / this.#blocks.length)) this.#pack()
  }

  column(index: number): string[] {
    if (this.#unpacked.length > 0) this.#pack()
    const cells: string[] = []
    for (const block of this.#blocks[index]) for (const cell of JSON.parse(block)) cells.push(cell)
    return cells
  }

  #pack(): void {
    for (const [index, blocks] of this.#blocks.entries()) {
      blocks.push(JSON.stringify(this.#unpacked.map((cells) => cells[index]?.trim() ?? '')))
    }
    this.#unpacked = []
  }
}
