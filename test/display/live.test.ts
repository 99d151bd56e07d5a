import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { setDisplayHost } from '../../kernel/display/host.js'
import { plot, progress } from '../../kernel/display/index.js'
import * as wb from '../../kernel/tensor/index.js'
import { notebook, useNotebook } from './notebook.js'

useNotebook()

// The tests own the clock, so nothing here depends on how fast the machine is.
let now = 0
beforeEach(() => {
  now = 0
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  vi.spyOn(performance, 'now').mockImplementation(() => now)
})
afterEach(() => {
  vi.restoreAllMocks()
  vi.useRealTimers()
})

describe('progress', () => {
  test('reports rate and time left during a synchronous loop, and saves one output with no timing in its data', () => {
    const steps: number[] = []
    const output = notebook.run(() => {
      for (const step of progress(100, { label: 'Training' })) now = steps.push(step) * 20
    })
    expect(steps).toEqual([...Array(100).keys()])
    expect(notebook.updates[9].text).toBe('Training  ██████████░░░░░░░░░░  50 / 100  1.0 s  50 steps/s  1.0 s left')
    expect(notebook.outputs).toHaveLength(1)
    expect(output.text).toBe('Training  ████████████████████  100 / 100')
    expect(output.html).not.toContain('steps/s')
    expect(output.details.seconds).toBe(2)
  })

  test('says where a loop stopped, by break, by error or with no unwinding at all', () => {
    const breaking = () => {
      for (const step of progress(10)) if (step === 3) break
    }
    const failing = () => {
      for (const step of progress(10)) if (step === 4) throw new Error('failed')
    }
    notebook.run(breaking)
    expect(() => notebook.run(failing)).toThrow('failed')
    notebook.run(() => progress(10)[Symbol.iterator]().next())
    expect(notebook.outputs.map(({ text }) => text.slice(22))).toEqual([
      'stopped at 3 / 10',
      'stopped at 4 / 10',
      'stopped at 0 / 10',
    ])
  })

  test('passes items through, closes their source, and shows figures', () => {
    let isClosed = false
    function* letters() {
      try {
        yield* 'abc'
      } finally {
        isClosed = true
      }
    }
    notebook.run(() => expect([...progress(new Set('xy'))]).toEqual(['x', 'y']))
    notebook.run(() => {
      const bar = progress(letters())
      for (const letter of bar) {
        bar.set({ loss: wb.tensor(letter.charCodeAt(0)) })
        if (letter === 'b') break
      }
    })
    expect(isClosed).toBe(true)
    expect(notebook.outputs.map(({ text }) => text.slice(22))).toEqual(['2 / 2', 'stopped at 1  loss 98'])
  })

  test('with no kernel prints only its last state', () => {
    setDisplayHost(undefined)
    const log = vi.spyOn(console, 'log').mockImplementation(() => {})
    for (const step of progress(5)) now = step * 1000
    expect(log.mock.calls).toEqual([['████████████████████  5 / 5']])
  })

  test.each([-1, 2.5, NaN, null, {}])('refuses %j', (steps) => {
    expect(() => progress(steps as never)).toThrow(/progress: expected a whole number from 0 up or an iterable/)
  })
})

describe('a live plot', () => {
  test('grows during the loop and ends with every point, each at the value it had when added', () => {
    const w = wb.parameter(wb.tensor(0))
    const output = notebook.run(() => {
      const curve = plot.live()
      for (let step = 0; step < 25; step++) {
        curve.add(step % 10 === 0 ? { train: w, test: -step } : { train: w })
        w.assign(w.add(1))
        now += 10
      }
    })
    expect(notebook.updates.map(({ payload }) => payload.series[0].y.length)).toEqual([11, 21, 25])
    expect(notebook.outputs).toHaveLength(1)
    expect(output.payload.series).toEqual([
      { name: 'train', x: [...Array(25).keys()], y: [...Array(25).keys()] },
      { name: 'test', x: [0, 10, 20], y: [0, -10, -20] },
    ])
  })

  test('redraws less often when redrawing is slow', () => {
    const update = notebook.update.bind(notebook)
    vi.spyOn(notebook, 'update').mockImplementation((...args) => {
      now += 30
      update(...args)
    })
    notebook.run(() => {
      const curve = plot.live()
      for (let step = 0; step < 2000; step++, now += 10) curve.add(step)
    })
    expect(notebook.updates.length).toBeGreaterThan(5)
    expect(notebook.updates.length * 30).toBeLessThan(0.02 * 20_000)
  })

  test('catches up with points added in a later cell or from a timer', () => {
    const curve = plot.live()
    notebook.run(() => curve.add(1))
    expect(notebook.run(() => curve.add(2)).payload.series[0].y).toEqual([1, 2])
    curve.add(3)
    vi.runAllTimers()
    expect(notebook.outputs[0].payload.series[0].y).toEqual([1, 2, 3])
  })
})
