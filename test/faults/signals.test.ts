// NVRTC puts in handlers of its own for SIGINT and SIGTERM, and does not put the old ones back as they were.
import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { argumentsFor } from '../engine/script.js'

/** Compiles two kernels at once, and runs `meanwhile` over and over until they are done. */
function endOf(meanwhile, afterwards) {
  const script = `
    const { addon } = await import('${new URL('../../dist/engine/native.js', import.meta.url)}')
    const compiler = await import('${new URL('../../dist/engine/cuda/compiler.js', import.meta.url)}')
    const jobs = [1, 2].map(() => compiler.startCompiling('#include "rows.h"', 90))
    const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds))
    for (let turn = 0; turn <= 5 || !jobs.every(addon().nvrtcIsDone); turn++) {
      ${meanwhile}
      await pause(2)
    }
    ${afterwards}
    await pause(20_000)`
  const { status, signal } = spawnSync(process.execPath, argumentsFor(script), {
    timeout: 30_000,
    killSignal: 'SIGKILL',
  })
  return signal ?? status
}

test.each(['SIGINT', 'SIGTERM'])('%s ends a process during a compile and after one', (signal) => {
  const send = `process.kill(process.pid, '${signal}')`
  expect([endOf(`if (turn === 5) ${send}`, ''), endOf('', send)]).toEqual([signal, signal])
})

test('a handler that is added during a compile stays', () => {
  const listen = "if (turn === 5) process.on('SIGINT', () => process.exit(7))"
  expect(endOf(listen, "process.kill(process.pid, 'SIGINT')")).toBe(7)
})
