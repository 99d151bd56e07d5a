// Reads a product's operands in place wherever BLAS can: transposed, sliced or repeated over the batch.
import type { Node } from '../graph.js'
import { split } from '../layout.js'
import type { Matrix } from '../work.js'

export interface Operand {
  /** The node to read from memory. */
  readonly source: Node
  readonly matrix: Matrix
}

const MAX_LEADING = 2 ** 31 - 1

function matrixOfView(node: Node, batch: number, rows: number, columns: number): Matrix | null {
  const parts = split(node.layouts[0], [batch, rows, columns])
  if (!parts || parts.some(({ dims }) => dims.length > 1)) return null
  const [batchStride = 0, down, across] = parts.map(({ strides }): number | undefined => strides[0])
  const transposed = (across ?? 1) !== 1
  const [step = 1, leading, least] = transposed ? [down, across, rows] : [across, down, columns]
  if (step !== 1 || batchStride < 0 || (leading ?? least) < least || (leading ?? least) > MAX_LEADING) return null
  return { transposed, leading: leading ?? least, batchStride, byteOffset: node.layouts[0].offset * node.traits.bytes }
}

function operandOf(node: Node, batch: number, rows: number, columns: number): Operand {
  const inPlace = node.base === node ? null : matrixOfView(node, batch, rows, columns)
  if (inPlace) return { source: node.base, matrix: inPlace }
  const batchStride = batch === 1 ? 0 : rows * columns
  return { source: node, matrix: { transposed: false, leading: columns, batchStride, byteOffset: 0 } }
}

export function matricesOf(product: Node): [Operand, Operand] {
  const [batch, rows, depth, columns] = product.settings
  return [operandOf(product.inputs[0], batch, rows, depth), operandOf(product.inputs[1], batch, depth, columns)]
}
