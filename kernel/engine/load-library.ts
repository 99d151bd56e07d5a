import { createRequire } from 'node:module'
import { uninterrupted } from './interrupt.js'

const require = createRequire(import.meta.url)

/** Loads a package on first use. One that an interrupt stopped halfway could never be loaded again. */
export const loadLibrary = <Library>(name: string): Library => uninterrupted(() => require(name))
