export {
  type Dropout,
  dropout,
  type Embedding,
  embedding,
  type LayerNorm,
  type LayerNormOptions,
  type LayerOptions,
  type Linear,
  type LinearOptions,
  layerNorm,
  linear,
} from './layers.js'
export { Module } from './module.js'
export { gelu, relu, type Sequential, sequential, sigmoid, tanh } from './sequential.js'
