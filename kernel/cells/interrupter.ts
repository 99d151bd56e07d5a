import { Session } from 'node:inspector/promises'
import { requestInterrupt } from '../engine/interrupt.js'
import { INTERRUPT_HOOK } from './interrupt.js'

/**
 * Asks the main thread, from another one, to stop the user's code. `state` is the main thread's `interruptState`.
 * Returns false if the code is somewhere it must first leave, such as an optimizer step.
 */
export async function interruptMainThread(state: Int32Array): Promise<boolean> {
  const session = new Session()
  session.connectToMainThread()
  try {
    // The main thread asks again for itself. Asking now reaches it between two pieces of work in native code.
    requestInterrupt(state)
    const expression = `globalThis[Symbol.for('${INTERRUPT_HOOK}')]()`
    const { result } = await session.post('Runtime.evaluate', { expression })
    return result.value === true
  } finally {
    session.disconnect()
  }
}
