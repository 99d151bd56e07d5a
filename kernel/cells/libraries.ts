import { createRequire } from 'node:module'
import { withoutInterrupts } from './interrupt.js'

export type TensorLibrary = typeof import('../index.js')
export type DisplayLibrary = typeof import('../display/index.js')

const require = createRequire(import.meta.url)

/** The tensor module, once some cell has used it. */
export let loadedTensors: TensorLibrary | undefined

// An ES module that is stopped halfway can never be loaded again, so these loads hold off interrupts.

export function loadTensors(): TensorLibrary {
  loadedTensors ??= withoutInterrupts<TensorLibrary>(() => require('../index.js'))
  return loadedTensors
}

export function loadDisplays(): DisplayLibrary {
  loadTensors()
  return withoutInterrupts(() => require('../display/index.js'))
}

/** Unlike `wb.synchronize`, it does not wait for compiles. */
export function synchronizeDevices(): void {
  if (loadedTensors) (require('../engine/devices.js') as typeof import('../engine/devices.js')).synchronizeDevices()
}

export function isTensor(value: unknown): value is InstanceType<TensorLibrary['Tensor']> {
  return typeof value === 'object' && loadedTensors !== undefined && value instanceof loadedTensors.Tensor
}
