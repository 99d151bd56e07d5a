export { type ClipOptions, clipGradNorm } from './clip.js'
/** Layers, and `Module`, the base class of models. */
export * as nn from './nn.js'
/** Optimizers: `sgd`, `adam` and `adamw`. */
export * as optim from './optim.js'
export type { ParameterSet } from './parameters.js'
export type { LoadStateOptions, StateDict } from './state.js'
