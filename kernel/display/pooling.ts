// Downsampling on the tensor's device. Keeping both extremes of each block is what lets a lone NaN, infinity or
// spike survive: NaN spreads to the minimum and the maximum, and the others are one of the two.
import { readAll, type Tensor } from '../tensor/index.js'
import type { Floats } from './statistics.js'
import { countBlocks, product } from './view/geometry.js'
import type { Triple } from './view/payload.js'

export interface Extremes {
  lows: Floats
  highs: Floats
}

/** Part of the result, and the index of its first cell along each axis. */
interface Piece {
  low: Tensor
  high: Tensor
  corner: number[]
}

/** The whole blocks along `axis` make one piece and a shorter last block another, so nothing is padded or copied. */
function poolAxis(piece: Piece, axis: number, block: number): Piece[] {
  if (block === 1) return [piece]
  const { shape } = piece.low
  const whole = Math.floor(shape[axis] / block)
  const runs = [
    { first: 0, count: whole, size: block },
    { first: whole, count: 1, size: shape[axis] % block },
  ].filter(({ count, size }) => count * size > 0)
  return runs.map(({ first, count, size }) => {
    const range: [number, number] = [first * block, first * block + count * size]
    const grouped = (x: Tensor): Tensor =>
      x
        .slice(...shape.map((_, index) => (index === axis ? range : null)))
        .reshape(shape.toSpliced(axis, 1, count, size))
    // While both extremes still come from one tensor, sharing the view lets them share one pass over it.
    const low = grouped(piece.low)
    const high = piece.high === piece.low ? low : grouped(piece.high)
    return { low: low.min(axis + 1), high: high.max(axis + 1), corner: piece.corner.with(axis, first) }
  })
}

function paste(target: Floats, [, rows, columns]: Triple, values: Floats, { low: { shape }, corner }: Piece): void {
  for (let line = 0; line < shape[0] * shape[1]; line++) {
    const row = (corner[0] + Math.floor(line / shape[1])) * rows + corner[1] + (line % shape[1])
    target.set(values.subarray(line * shape[2], (line + 1) * shape[2]), row * columns + corner[2])
  }
}

/** The least and greatest element of each block of a float32 or float64 tensor of three axes, with one read. */
export function pool(x: Tensor, block: Triple): Extremes {
  if (product(block) === 1) {
    const values = x.data() as Floats
    return { lows: values, highs: values }
  }
  let pieces: Piece[] = [{ low: x, high: x, corner: [0, 0, 0] }]
  for (let axis = 0; axis < 3; axis++) pieces = pieces.flatMap((piece) => poolAxis(piece, axis, block[axis]))
  const arrays = readAll(pieces.flatMap(({ low, high }) => [low, high])) as Floats[]
  const cells = countBlocks(x.shape as Triple, block)
  const [lows, highs] = [0, 1].map((side) => {
    const values = new (x.dtype === 'float64' ? Float64Array : Float32Array)(product(cells))
    for (const [index, piece] of pieces.entries()) paste(values, cells, arrays[2 * index + side], piece)
    return values
  })
  return { lows, highs }
}
