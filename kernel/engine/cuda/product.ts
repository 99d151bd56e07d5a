// Matrix products: small float32 ones by cuda/product.h, and the rest by cuBLASLt.
import { ceilDiv, clamp } from '../arithmetic.js'
import { loadFirst } from '../libraries.js'
import { blockBytes } from '../memory.js'
import { addon } from '../native.js'
import type { Matrix, Product, Routine } from '../work.js'
import { addressOf, type Commands, divisorWords, type Word } from './commands.js'
import { cudaLibrary, type Target } from './driver.js'
import type { Stream } from './stream.js'

/** What cuBLAS recommends for Hopper. */
const WORKSPACE_BYTES = 32 * 2 ** 20
/** As in cuda/product.h. */
const TILE_ROWS = 16
const TILE_COLUMNS = 32
const STEP = 16
const WARP_BYTES = 4 * STEP * (TILE_ROWS + TILE_COLUMNS + 4)
const MAX_WARPS = 16
/** Of the depth, for each multiprocessor. With more work than this, the larger tiles of cuBLAS win. */
const MAX_STEPS = 80

const SOURCE = `#include "product.h"
extern "C" __global__ void __launch_bounds__(${32 * MAX_WARPS}) product(const __grid_constant__ wb::ProductJob job) { wb::multiply(job); }
`

let hasCublas = false

export function loadCublas(): void {
  if (hasCublas) return
  loadFirst(
    cudaLibrary('libcublasLt.so.13'),
    addon().cublasLoad,
    'Matrix products on the GPU need cuBLAS 13: run `npx warpbook install`, or set CUDA_HOME to a CUDA 13 toolkit.',
  )
  hasCublas = true
}

const linesOf = (slot: number, count: number, matrix: Matrix, isDepthAdjacent: boolean): Word[] => [
  addressOf(slot, matrix.byteOffset),
  count,
  matrix.leading,
  matrix.batchStride,
  Number(isDepthAdjacent),
]

/** Null if the product is one for cuBLAS. The choice, like the order of the sums, follows from the shape alone. */
export function productCommands(product: Product, target: Target): Commands | null {
  const { dtype, tf32, batch, rows, depth, columns, left, right } = product
  const [down, across, steps] = [ceilDiv(rows, TILE_ROWS), ceilDiv(columns, TILE_COLUMNS), ceilDiv(depth, STEP)]
  const tiles = batch * down * across
  const tilesEach = ceilDiv(tiles, target.multiprocessors)
  // Writing a tile out costs about as much as a step.
  if (dtype !== 'float32' || tf32 || tilesEach * (steps + 1) > MAX_STEPS) return null
  const turns = ceilDiv(steps, clamp(Math.floor(MAX_WARPS / tilesEach), 1, MAX_WARPS))
  const warps = ceilDiv(steps, turns)
  const words = [
    ...linesOf(0, rows, left, !left.transposed),
    ...linesOf(1, columns, right, right.transposed),
    ...[addressOf(2), depth, ...divisorWords(across), ...divisorWords(down)],
  ]
  const shape = { grid: [tiles], block: [32, warps], sharedBytes: warps * WARP_BYTES }
  return { commands: [{ source: SOURCE, entry: 'product', ...shape, words }], scratchBytes: 0 }
}

export function cublasRoutine(product: Product, stream: Stream): Routine {
  loadCublas()
  const [left, right] = [product.left.byteOffset, product.right.byteOffset]
  const alignmentOf = (bytes: number): number => (bytes | 16) & -(bytes | 16)
  const limits = {
    workspaceBytes: WORKSPACE_BYTES,
    leftAlignment: alignmentOf(left),
    rightAlignment: alignmentOf(right),
  }
  const { plan, workspaceBytes } = addon().cublasPlan(product, limits)
  return {
    scratchBytes: workspaceBytes && blockBytes(workspaceBytes),
    run: (args) => stream.forWriting().cublasRun(plan, args[0] + left, args[1] + right, args[2], args[3]),
  }
}
