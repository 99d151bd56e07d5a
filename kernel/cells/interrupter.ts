import { Session } from 'node:inspector/promises'
import { INTERRUPT_HOOK } from './interrupt.js'

/**
 * Asks the main thread, from another one, to stop the user's code.
 * Returns false if the code is somewhere it must first leave, such as an optimizer step.
 */
export async function interruptMainThread(): Promise<boolean> {
  const session = new Session()
  session.connectToMainThread()
  try {
    const expression = `globalThis[Symbol.for('${INTERRUPT_HOOK}')]()`
    const { result } = await session.post('Runtime.evaluate', { expression })
    return result.value === true
  } finally {
    session.disconnect()
  }
}
