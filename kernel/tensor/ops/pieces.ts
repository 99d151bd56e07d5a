// The gradient of a tensor that was cut into many slices. Padding each slice's gradient to full size and adding them
// up would cost slices times size, so slices that cannot overlap are written into one tensor.
import type { Variable } from '../variable.js'
import { fullLike } from './basic.js'
import { type Piece, placed, wholeOf } from './views.js'

/** Sorts pieces into layers within which none overlap. */
function layersOf(pieces: readonly Piece[]): Piece[][] {
  const layers: Piece[][] = []
  const banded = pieces.flatMap((piece) => (piece.region.band ? { piece, ...piece.region.band } : []))
  // A queue of the layers along the present axis, the one that ends first at its head.
  let open: Array<{ layer: Piece[]; axis: number; end: number }> = []
  let head = 0
  for (const { piece, axis, start, end } of banded.sort((a, b) => a.axis - b.axis || a.start - b.start)) {
    if (open[head]?.axis !== axis) [open, head] = [[], 0]
    const layer = open[head]?.end <= start ? open[head++].layer : layers[layers.push([]) - 1]
    layer.push(piece)
    open.push({ layer, axis, end })
  }
  return [...layers, ...pieces.filter(({ region }) => !region.band).map((piece) => [piece])]
}

/** Tensors of the shape of `like` whose sum has each piece in its region. */
export function spread(like: Variable, pieces: readonly Piece[]): Variable[] {
  return layersOf(pieces).map((layer) => {
    const isCovered = layer.reduce((size, { value }) => size + value.size, 0) === like.size
    const zeros = isCovered ? [] : [{ region: wholeOf(like.shape), value: fullLike(like, 0) }]
    return placed(like.shape, [...zeros, ...layer])
  })
}
