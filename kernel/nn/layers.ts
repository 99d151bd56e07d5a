import { isFloat } from '../engine/dtype.js'
import { optionsOf } from '../tensor/arguments.js'
import { type DType, ones, parameter, rand, randn, type Tensor, uniform, zeros } from '../tensor/index.js'
import { showShape } from '../tensor/shape.js'
import { requireAll } from './checks.js'
import { Module } from './module.js'
import { widen } from './precision.js'

/** Options of every layer that has parameters. */
export interface LayerOptions {
  /** The parameters' dtype; `'float32'` if left out. */
  dtype?: DType
  /** Where the parameters go. The default device if left out. */
  device?: string
}

/** Options of `linear`. */
export interface LinearOptions extends LayerOptions {
  /** `false` leaves the bias out. */
  bias?: boolean
}

/** Options of `layerNorm`. */
export interface LayerNormOptions extends LinearOptions {
  /** Added to the variance; 1e-5 if left out. */
  eps?: number
  /** `false` leaves both the weight and the bias out. */
  affine?: boolean
}

function requireLastSizes(op: string, input: Tensor, sizes: readonly number[]): void {
  if (sizes.some((size, index) => input.shape.at(index - sizes.length) !== size)) {
    throw new Error(`${op}: the input's shape must end in ${showShape(sizes)}, but is ${showShape(input.shape)}`)
  }
}

/** A fully connected layer. */
export class Linear extends Module {
  constructor(
    /** Of shape `[outputs, inputs]`, as in PyTorch. */
    public weight: Tensor,
    /** Of shape `[outputs]`. */
    public bias: Tensor | undefined,
  ) {
    super()
  }

  /** Maps `[..., inputs]` to `[..., outputs]`. */
  forward(input: Tensor): Tensor {
    requireLastSizes('linear', input, this.weight.shape.slice(1))
    const product = input.matmul(this.weight.T)
    return this.bias ? product.add(this.bias) : product
  }
}

/** A fully connected layer, `x @ weight.T + bias`. Both start uniform within ±1/√inputs. */
export function linear(inputs: number, outputs: number, options: LinearOptions = {}): Linear {
  const { bias = true, dtype, device } = optionsOf('linear', options, ['bias', 'dtype', 'device'])
  requireAll('linear', 'a whole number of at least 1', { inputs, outputs })
  const high = 1 / Math.sqrt(inputs)
  const draw = (shape: number[]): Tensor => parameter(uniform(shape, { low: -high, high, dtype, device }))
  return new Linear(draw([outputs, inputs]), bias ? draw([outputs]) : undefined)
}

/** A table of learnt vectors. */
export class Embedding extends Module {
  constructor(
    /** Of shape `[count, width]`. */
    public weight: Tensor,
  ) {
    super()
  }

  /** Maps integer indices of any shape to `[..., width]`. As in `take`, a negative index counts from the end. */
  forward(indices: Tensor | readonly number[]): Tensor {
    return this.weight.take(indices)
  }
}

/** A table of `count` learnt vectors of length `width`, which start standard normal. */
export function embedding(count: number, width: number, options: LayerOptions = {}): Embedding {
  const { dtype, device } = optionsOf('embedding', options, ['dtype', 'device'])
  requireAll('embedding', 'a whole number of at least 1', { count, width })
  return new Embedding(parameter(randn([count, width], { dtype, device })))
}

/** Layer normalization. */
export class LayerNorm extends Module {
  constructor(
    /** The last sizes of the input, over which it is normalized. */
    readonly shape: readonly number[],
    /** Added to the variance. */
    readonly eps: number,
    /** The learnt scale, which starts at 1. */
    public weight: Tensor | undefined,
    /** The learnt shift, which starts at 0. */
    public bias: Tensor | undefined,
  ) {
    super()
  }

  /** Normalizes the input, in float32 for a half type, and keeps its shape and dtype. */
  forward(input: Tensor): Tensor {
    requireLastSizes('layerNorm', input, this.shape)
    const axes = this.shape.map((_, index) => index - this.shape.length)
    const wide = widen(input)
    const centred = wide.sub(wide.mean(axes, { keepDims: true }))
    let result = centred.mul(centred.square().mean(axes, { keepDims: true }).add(this.eps).rsqrt())
    if (this.weight) result = result.mul(this.weight)
    if (this.bias) result = result.add(this.bias)
    return isFloat(input.dtype) ? result.cast(input.dtype) : result
  }
}

/** Brings the last axis, or the last axes if `size` is a shape, to mean 0 and variance 1, then scales and shifts. */
export function layerNorm(size: number | readonly number[], options: LayerNormOptions = {}): LayerNorm {
  const {
    eps = 1e-5,
    affine = true,
    bias = true,
    dtype,
    device,
  } = optionsOf('layerNorm', options, ['eps', 'affine', 'bias', 'dtype', 'device'])
  const shape = [size].flat()
  requireAll('layerNorm', 'a finite number of at least 0', { eps })
  requireAll('layerNorm', 'a whole number of at least 1', { 'the number of axes': shape.length })
  for (const size of shape) requireAll('layerNorm', 'a whole number of at least 1', { size })
  const scale = affine ? parameter(ones(shape, { dtype, device })) : undefined
  const shift = affine && bias ? parameter(zeros(shape, { dtype, device })) : undefined
  return new LayerNorm(shape, eps, scale, shift)
}

/** Dropout. */
export class Dropout extends Module {
  constructor(
    /** The probability that an element is dropped. */
    readonly p: number,
  ) {
    super()
  }

  /** Drops elements in training mode. Otherwise returns the input, and draws no random numbers. */
  forward(input: Tensor): Tensor {
    if (!this.training || this.p === 0) return input
    const kept = rand(input.shape, { device: input.device }).ge(this.p)
    return input.mul(kept).mul(this.p === 1 ? 1 : 1 / (1 - this.p))
  }
}

/** In training mode, zeroes each element with probability `p` and scales the rest by 1 / (1 - p). */
export function dropout(p = 0.5): Dropout {
  requireAll('dropout', 'from 0 to 1', { p })
  return new Dropout(p)
}
