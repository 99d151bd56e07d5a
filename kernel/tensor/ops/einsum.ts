// Einstein summation, as views, sums and matrix products of two operands at a time.
import { product } from '../../engine/arithmetic.js'
import { denseStrides } from '../../engine/layout.js'
import { promote } from '../promotion.js'
import { show, showShape, sizeOf } from '../shape.js'
import { commonDevice, type Variable } from '../variable.js'
import { broadcastTo, cast, reshape } from './basic.js'
import { matmul } from './products.js'
import { sum } from './reductions.js'
import { permute, readRegion } from './views.js'

interface Labelled {
  readonly value: Variable
  /** A letter, or for an axis under the ellipsis its distance from the last of them. */
  readonly labels: readonly string[]
}

/** Choosing the order of the products takes the cube of this. */
const MAX_OPERANDS = 64
const TERM = /^([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)$/

const ellipsisLabels = (count: number): string[] => Array.from({ length: count }, (_, i) => String(count - i))
const isLetter = (label: string): boolean => /[a-zA-Z]/.test(label)

function labelsOf(term: string, ellipsisRank: (letters: number) => number): string[] {
  const match = TERM.exec(term)
  if (!match) throw new RangeError(`einsum: a term has letters and at most one '...', not ${show(term)}`)
  const [, before, dots, after] = match
  return [...before, ...ellipsisLabels(dots ? ellipsisRank(before.length + after.length) : 0), ...after]
}

/** A label that one operand has twice picks its diagonal. */
function labelled(term: string, x: Variable): Labelled {
  const all = labelsOf(term, (letters) => x.shape.length - letters)
  if (all.length !== x.shape.length)
    throw new RangeError(`einsum: term ${show(term)} does not fit shape ${showShape(x.shape)}`)
  if (all.some((label, axis) => x.shape[axis] !== x.shape[all.indexOf(label)]))
    throw new RangeError(
      `einsum: term ${show(term)} repeats a label on axes of different sizes in ${showShape(x.shape)}`,
    )
  const labels = [...new Set(all)]
  if (labels.length === all.length) return { value: x, labels }
  const dense = denseStrides(x.shape)
  const strides = labels.map((label) =>
    all.reduce((total, other, axis) => total + (other === label ? dense[axis] : 0), 0),
  )
  return {
    value: readRegion(x, { shape: labels.map((label) => x.shape[all.indexOf(label)]), strides, offset: 0 }),
    labels,
  }
}

function sizesOf(operands: readonly Labelled[]): Map<string, number> {
  const sizes = new Map<string, number>()
  for (const { value, labels } of operands) {
    labels.forEach((label, axis) => {
      const [known, own] = [sizes.get(label) ?? 1, value.shape[axis]]
      if (known !== own && known !== 1 && own !== 1)
        throw new RangeError(`einsum: label '${isLetter(label) ? label : '...'}' has two sizes: ${known} and ${own}`)
      sizes.set(label, own === 1 ? known : own)
    })
  }
  return sizes
}

function outputOf(term: string | undefined, written: string, sizes: ReadonlyMap<string, number>): string[] {
  const known = [...sizes.keys()]
  const underDots = known.filter((label) => !isLetter(label)).length
  if (term === undefined) {
    const once = known.filter((label) => isLetter(label) && written.indexOf(label) === written.lastIndexOf(label))
    return [...ellipsisLabels(underDots), ...once.sort()]
  }
  const output = labelsOf(term, () => underDots)
  const odd = output.find((label, i) => !sizes.has(label) || output.indexOf(label) !== i)
  if (odd) throw new RangeError(`einsum: output label '${odd}' must appear once there, and in some operand`)
  return output
}

/** Sums over the labels that are not wanted, and orders the rest as they are. */
function arranged({ value, labels }: Labelled, wanted: readonly string[]): Variable {
  const dropped = labels.flatMap((label, axis) => (wanted.includes(label) ? [] : [axis]))
  const order = wanted.map((label) => labels.indexOf(label))
  const summed = permute(cast(sum(value, dropped), value.dtype), [...order, ...dropped])
  return reshape(summed, summed.shape.slice(0, order.length))
}

function contract(a: Labelled, b: Labelled, needed: ReadonlySet<string>, sizes: ReadonlyMap<string, number>): Labelled {
  const shared = a.labels.filter((label) => b.labels.includes(label))
  const batch = shared.filter((label) => needed.has(label))
  const depth = shared.filter((label) => !needed.has(label))
  const [rows, columns] = [a, b].map(({ labels }) =>
    labels.filter((label) => needed.has(label) && !shared.includes(label)),
  )
  const shapeOf = (labels: string[]): number[] => labels.map((label) => sizes.get(label) as number)
  const matrices = (x: Labelled, ...groups: string[][]): Variable =>
    reshape(
      arranged(x, groups.flat()),
      groups.map((group) => product(shapeOf(group))),
    )
  const labels = [...batch, ...rows, ...columns]
  const value = matmul('einsum', matrices(a, batch, rows, depth), matrices(b, batch, depth, columns))
  return { value: reshape(value, shapeOf(labels)), labels }
}

export function einsum(equation: string, inputs: readonly Variable[]): Variable {
  const [written, outputTerm, extra] = equation.replace(/\s/g, '').split('->')
  const terms = written.split(',')
  if (inputs.length > MAX_OPERANDS)
    throw new RangeError(`einsum: it takes at most ${MAX_OPERANDS} tensors, not ${inputs.length}`)
  if (extra !== undefined) throw new RangeError(`einsum: ${show(equation)} has more than one '->'`)
  if (terms.length !== inputs.length)
    throw new RangeError(`einsum: ${show(equation)} needs ${terms.length} tensors, not ${inputs.length}`)
  commonDevice('einsum', inputs)
  const dtype = inputs.map((input) => input.dtype).reduce(promote)
  const given = inputs.map((input, i) => labelled(terms[i], cast(input, dtype)))
  const sizes = sizesOf(given)
  const output = outputOf(outputTerm, written, sizes)
  sizeOf(
    'einsum',
    output.map((label) => sizes.get(label) as number),
  )
  const operands = given.map(({ value, labels }): Labelled => {
    const shape = labels.map((label) => sizes.get(label) as number)
    return { value: broadcastTo('einsum', value, shape), labels }
  })

  // Greedy: always the pair that takes the fewest multiplications.
  while (operands.length > 1) {
    const pairs = operands.flatMap((a, i) => operands.slice(i + 1).map((b) => [a, b]))
    const cost = (pair: Labelled[]): number =>
      product([...new Set(pair.flatMap(({ labels }) => labels))].map((label) => sizes.get(label) as number))
    const [a, b] = pairs.reduce((best, pair) => (cost(pair) < cost(best) ? pair : best))
    const rest = operands.filter((operand) => operand !== a && operand !== b)
    const needed = new Set([...output, ...rest.flatMap(({ labels }) => labels)])
    operands.splice(0, operands.length, contract(a, b, needed, sizes), ...rest)
  }
  return arranged(operands[0], output)
}
