import { expect, test } from 'vitest'
import { resultOf } from '../engine/script.js'

const inDist = (path) => new URL(`../../dist/${path}`, import.meta.url)

test.each([
  ['io/libraries.js', 'csv-parse/sync', 'parse'],
  ['display/view/libraries.js', 'd3-color', 'rgb'],
])('an interrupt waits until %s has loaded a library whole', (path, name, member) => {
  const script = `
    const { interruptState, requestInterrupt } = await import('${inDist('engine/interrupt.js')}')
    const { library } = await import('${inDist(path)}')
    const { default: Module } = await import('node:module')
    const load = Module._load, seen = []
    Module._load = (...args) => ((Module._load = load), seen.push(requestInterrupt(interruptState)), load(...args))
    try { library('${name}') } catch (error) { seen.push(error.name) }
    console.log(JSON.stringify([...seen, typeof library('${name}').${member}]))`
  expect(resultOf(script)).toEqual(['deferred', 'InterruptError', 'function'])
})
