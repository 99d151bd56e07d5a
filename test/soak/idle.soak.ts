import { setTimeout } from 'node:timers/promises'
import { describe, test } from 'vitest'
import { sharedKernel } from '../kernel/client.js'

/** The timer runs for 10 s, and once more if anything happened meanwhile. */
const IDLE_MILLISECONDS = 23_000
const MIB = 2 ** 20
// wb.memory() would itself collect.
const DEFINE_HELD = `
  const { defaultDevice } = require('${new URL('../../dist/engine/devices.js', import.meta.url).pathname}')
  const held = () => defaultDevice().memory.live + defaultDevice().memory.cached`

describe.concurrent('an idle kernel gives memory back', () => {
  const [interrupted, dropped] = [sharedKernel({}), sharedKernel({})]

  test('when the cell that took it was interrupted', async ({ expect }) => {
    await interrupted.value(DEFINE_HELD)
    const id = interrupted.submit('wb.eval(wb.ones([2 ** 24])); console.log("go"); for (;;);')
    await interrupted.printed(id, 'go')
    await interrupted.interrupt()
    expect((await interrupted.finished(id)).ename).toBe('InterruptError')
    await setTimeout(IDLE_MILLISECONDS)
    expect(await interrupted.value('held()')).toBe('0')
  })

  test('when a variable is dropped long after the last allocation', async ({ expect }) => {
    await dropped.value(DEFINE_HELD, 'let x = wb.ones([2 ** 24])')
    await setTimeout(IDLE_MILLISECONDS)
    expect(await dropped.value('const before = held(); x = null; before')).toBe(String(64 * MIB))
    await setTimeout(IDLE_MILLISECONDS - 10_000)
    expect(await dropped.value('held()')).toBe('0')
  })
})
