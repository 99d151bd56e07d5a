import type { Tensor } from '../tensor/index.js'
import { show } from '../tensor/shape.js'
import { Module, PARTS } from './module.js'

type TensorFunction = (input: Tensor) => Tensor

class Activation extends Module {
  constructor(readonly apply: TensorFunction) {
    super()
  }

  forward(input: Tensor): Tensor {
    return this.apply(input)
  }
}

/** Layers applied in turn. Their parameters are named by position, such as `0.weight`. */
export class Sequential extends Module {
  constructor(
    /** The layers, first to last. */
    readonly layers: Module[],
  ) {
    super()
  }

  /** Passes the input through each layer. */
  forward(input: Tensor): Tensor {
    return this.layers.reduce((value, layer) => layer.forward(value), input)
  }

  /** @internal */
  override [PARTS](): Iterable<[unknown, unknown]> {
    return this.layers.entries()
  }
}

/**
 * A model that applies layers in turn. A plain function serves as a layer without parameters.
 *
 * @example
 * wb.nn.sequential((x) => x.flatten(1), wb.nn.linear(784, 256), wb.nn.relu(), wb.nn.linear(256, 10))
 */
export function sequential(...layers: (Module | ((input: Tensor) => Tensor))[]): Sequential {
  return new Sequential(
    layers.map((layer, index) => {
      if (layer instanceof Module) return layer
      if (typeof layer !== 'function') {
        throw new TypeError(`sequential: layer ${index} must be a module or a function, not ${show(layer)}`)
      }
      if (FACTORIES.includes(layer)) throw new TypeError(`sequential: layer ${index} must be called: ${layer.name}()`)
      return new Activation(layer)
    }),
  )
}

/** A layer that applies `relu`. */
export function relu(): Module {
  return new Activation((input) => input.relu())
}

/** A layer that applies `gelu`, exactly or with `{ approximate: 'tanh' }`. */
export function gelu(options?: { approximate?: 'tanh' }): Module {
  return new Activation((input) => input.gelu(options))
}

/** A layer that applies `tanh`. */
export function tanh(): Module {
  return new Activation((input) => input.tanh())
}

/** A layer that applies `sigmoid`. */
export function sigmoid(): Module {
  return new Activation((input) => input.sigmoid())
}

const FACTORIES: unknown[] = [relu, gelu, tanh, sigmoid]
