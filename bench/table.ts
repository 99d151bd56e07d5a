export interface Measured {
  readonly microseconds: number
  /** Some elements of each result. */
  readonly samples: readonly number[][]
}

export interface Row {
  readonly name: string
  readonly family: string
  readonly shape: readonly number[]
  readonly dtype?: string
  /** 0 where memory is not the limit. */
  readonly floor: number
  readonly ours: Measured
  readonly inCell?: Measured
  readonly peers: Readonly<Record<string, Measured>>
}

export const TITLES: Record<string, string> = { eager: 'PyTorch eager', compile: 'torch.compile', jax: 'JAX jit' }

const rounded = (value: number): string => (value < 100 ? value.toFixed(1) : value.toFixed(0))
const geometricMean = (values: number[]): number =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length)

/** Loose, since PyTorch's own float32 3-norm is half a per cent out, and it rounds log-probabilities to bfloat16. */
function agrees({ ours, dtype }: Row, peer: Measured): boolean {
  const tolerance = dtype === 'bfloat16' ? 1e-1 : 1e-2
  return ours.samples.every((values, result) => {
    const scale = values.reduce((sum, value) => sum + Math.abs(value), 0) / values.length
    return values.every(
      (value, i) => Math.abs(value - peer.samples[result]?.[i]) <= tolerance * (Math.abs(value) + scale),
    )
  })
}

const markdownOf = (lines: readonly string[][]): string => lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')

function speedupOf(rows: readonly Row[], peer: string): string {
  const ratios = rows.flatMap((row) => (row.peers[peer] ? [row.peers[peer].microseconds / row.ours.microseconds] : []))
  return ratios.length > 0 ? `${geometricMean(ratios).toFixed(2)} (${Math.min(...ratios).toFixed(2)})` : ''
}

export function tableOf(rows: readonly Row[]): { text: string; disagreements: string[] } {
  const peers = Object.keys(TITLES).filter((peer) => rows.some((row) => peer in row.peers))
  const inCell = (text: string): string[] => (rows[0].inCell ? [text] : [])
  const lines = [
    ['Workload', 'Shape', 'Floor', 'Warpbook', '× floor', ...inCell('In a cell'), ...peers.map((peer) => TITLES[peer])],
    ['---', '---', '---:', '---:', '---:', ...inCell('---:'), ...peers.map(() => '---:')],
    ...rows.map(({ name, shape, floor, ours, inCell: cell, peers: theirs }) => [
      name,
      shape.join('×'),
      floor ? rounded(floor) : '',
      rounded(ours.microseconds),
      floor ? (ours.microseconds / floor).toFixed(2) : '',
      ...inCell(rounded(cell?.microseconds ?? 0)),
      ...peers.map((peer) => (theirs[peer] ? rounded(theirs[peer].microseconds) : '')),
    ]),
  ]
  const speedups = [
    ['Times as fast, by geometric mean (and at worst)', ...peers.map((peer) => TITLES[peer])],
    ['---', ...peers.map(() => '---:')],
    ...[...new Set(rows.map((row) => row.family))].map((family) => [
      family,
      ...peers.map((peer) =>
        speedupOf(
          rows.filter((row) => row.family === family),
          peer,
        ),
      ),
    ]),
  ]
  const disagreements = rows.flatMap((row) =>
    Object.entries(row.peers).flatMap(([peer, measured]) =>
      agrees(row, measured) ? [] : [`${row.name}: the result differs from ${TITLES[peer]}'s`],
    ),
  )
  return { text: (peers.length > 0 ? [lines, speedups] : [lines]).map(markdownOf).join('\n\n'), disagreements }
}
