export * from './io/index.js'
export * from './nn/index.js'
export * from './tensor/index.js'
