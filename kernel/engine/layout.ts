import { product } from './arithmetic.js'

/**
 * A map from a flat row-major index to another: write the index in the mixed radix `dims`, weigh the digits by
 * `strides`, and add `offset`. Layouts are kept in one canonical form, so equal maps have equal fields.
 */
export interface Layout {
  readonly dims: readonly number[]
  readonly strides: readonly number[]
  readonly offset: number
}

/** Drops axes of size 1 and joins neighbours that step as one. */
export function layoutOf(shape: readonly number[], steps: readonly number[], offset = 0): Layout {
  const dims: number[] = []
  const strides: number[] = []
  for (let axis = 0; axis < shape.length; axis++) {
    if (shape[axis] === 1) continue
    const last = dims.length - 1
    if (last >= 0 && strides[last] === steps[axis] * shape[axis]) {
      dims[last] *= shape[axis]
      strides[last] = steps[axis]
    } else {
      dims.push(shape[axis])
      strides.push(steps[axis])
    }
  }
  return { dims, strides, offset }
}

export function denseStrides(shape: readonly number[]): number[] {
  const strides = new Array<number>(shape.length)
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) strides[axis] = stride
  return strides
}

export const dense = (size: number): Layout => layoutOf([size], [1])

export function keyOf({ dims, strides, offset }: Layout): string {
  let key = `${offset}`
  for (let axis = 0; axis < dims.length; axis++) key += `/${dims[axis]}*${strides[axis]}`
  return key
}

export const isConstant = (layout: Layout): boolean => layout.strides.every((stride) => stride === 0)
export const repeats = (layout: Layout): boolean => layout.strides.includes(0)

/** True if consecutive indices map to consecutive indices. */
export const isContiguous = ({ dims, strides }: Layout): boolean =>
  dims.length === 0 || (dims.length === 1 && strides[0] === 1)

/** How many different indices the layout reaches, if no two axes overlap. */
export const reach = ({ dims, strides }: Layout): number => product(dims.filter((_, axis) => strides[axis] !== 0))

export function join(outer: Layout, inner: Layout): Layout {
  return layoutOf([...outer.dims, ...inner.dims], [...outer.strides, ...inner.strides], outer.offset + inner.offset)
}

/** Cuts a layout into one for each of `sizes`, or gives null if an axis straddles a cut. The first has the offset. */
export function split(layout: Layout, sizes: readonly number[]): Layout[] | null {
  const dims = [...layout.dims]
  const strides = [...layout.strides]
  const parts: Layout[] = []
  for (let part = sizes.length - 1; part >= 0; part--) {
    const partDims: number[] = []
    const partStrides: number[] = []
    for (let wanted = sizes[part]; wanted > 1; ) {
      const last = dims.length - 1
      const taken = Math.min(wanted, dims[last])
      if (wanted % taken !== 0 || dims[last] % taken !== 0) return null
      partDims.unshift(taken)
      partStrides.unshift(strides[last])
      wanted /= taken
      dims[last] /= taken
      strides[last] *= taken
      if (dims[last] === 1) dims.length = strides.length = last
    }
    parts.unshift(layoutOf(partDims, partStrides, part === 0 ? layout.offset : 0))
  }
  return parts
}

/** The layout that applies `first` and then `second`, or null if no single layout does. */
export function compose(first: Layout, second: Layout): Layout | null {
  if (second.dims.length <= 1) {
    const scale = second.strides[0] ?? 0
    const strides = first.strides.map((stride) => stride * scale + 0)
    return layoutOf(first.dims, strides, second.offset + first.offset * scale)
  }
  // Each axis of `first` must move one digit of `second`, and no digit may carry into the next.
  const weights = denseStrides(second.dims)
  const lowest = weights.map((weight, digit) => Math.floor(first.offset / weight) % second.dims[digit])
  const highest = [...lowest]
  const offset = lowest.reduce((sum, value, digit) => sum + value * second.strides[digit], second.offset)
  const dims: number[] = []
  const strides: number[] = []
  for (let axis = first.dims.length - 1; axis >= 0; axis--) {
    for (let left = first.dims[axis], stride = first.strides[axis]; left > 1; ) {
      const digit = stride === 0 ? 0 : weights.findIndex((weight) => weight <= Math.abs(stride))
      const step = stride / weights[digit]
      const fits = (left - 1) * Math.abs(step) < second.dims[digit]
      const count = fits ? left : second.dims[digit] / Math.abs(step)
      if (!Number.isInteger(step) || !Number.isInteger(count) || count < 2 || left % count !== 0) return null
      ;(step < 0 ? lowest : highest)[digit] += (count - 1) * step
      dims.unshift(count)
      strides.unshift(step * second.strides[digit] + 0)
      left /= count
      stride *= count
    }
  }
  const carries = second.dims.some((size, digit) => lowest[digit] < 0 || highest[digit] >= size)
  return carries ? null : layoutOf(dims, strides, offset)
}
