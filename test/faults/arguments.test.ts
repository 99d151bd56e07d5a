// No argument may crash the process, or make a tensor whose shape and memory disagree.
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { resultOf } from '../engine/script.js'
import { scratchFolder } from '../io/scratch.js'

const inScratch = scratchFolder()
const matrix = (device?) => wb.tensor([1, 2, 3, 4, 5, 6], { shape: [2, 3], device })
const detach = (array) => structuredClone(array.buffer, { transfer: [array.buffer] })

function detached() {
  const array = new Float32Array(8)
  detach(array)
  return array
}

function disposed() {
  const x = matrix()
  x.dispose()
  return x
}

function cyclic(container) {
  container[0] = container
  return container
}

/** A few objects that stand for 2^50 entries. */
const shared = (leaf) => Array.from({ length: 50 }).reduce((part) => ({ a: part, b: part }), leaf)

/** An array whose first entry is as given when first read, and `later` from then on. */
function changing(values, later) {
  let next = values[0]
  const get = () => {
    const value = next
    next = later
    return value
  }
  return Object.defineProperty([...values], 0, { get })
}

/** Options that run `action` when they are read. */
const meddling = (name, action) => Object.defineProperty({}, name, { get: () => void action() })

function shrunkWhileRead() {
  const buffer = new ArrayBuffer(4096, { maxByteLength: 4096 })
  return wb.tensor(
    new Float32Array(buffer),
    meddling('dtype', () => buffer.resize(4)),
  )
}

function detachedWhileRead() {
  const array = new Float32Array(1024)
  return wb.tensor(
    array,
    meddling('dtype', () => detach(array)),
  )
}

function writtenLate() {
  let saved: (bytes: Uint8Array, at: number) => void
  wb.fromBytes([1], 'uint8', (write) => {
    write(Uint8Array.of(1), 0)
    saved = write
  })
  saved(new Uint8Array(0), 1)
}

test.each([
  ['a disposed tensor', () => matrix().add(disposed()), 'add: the tensor has been disposed'],
  ['a detached buffer', () => wb.tensor(detached()), 'detached'],
  ['a buffer detached by a getter', detachedWhileRead, 'should have length 1024'],
  ['a buffer shrunk by a getter', shrunkWhileRead, 'should have length 1024'],
  [
    'a typed array that lies about its length',
    () => wb.tensor(Object.defineProperty(new Float32Array(1), 'length', { value: 1e6 })),
    'cannot hold undefined at position 1',
  ],
  ['a negative size', () => wb.zeros([-1]), 'none negative, not [-1]'],
  ['a fractional size', () => wb.zeros([1.5]), 'whole numbers'],
  ['a size that overflows', () => wb.zeros([2 ** 32, 2 ** 32]), 'at most 2^40 elements'],
  ['an empty shape that overflows', () => wb.zeros([0, 2 ** 50]), 'at most 2^40 elements'],
  ['too many bins', () => wb.bincount(wb.tensor(Int32Array.of(1)), { minLength: 2 ** 50 }), 'at most 2^40'],
  ['33 axes', () => wb.zeros(Array(33).fill(1)), 'at most 32'],
  ['ragged arrays', () => wb.tensor([[1, 2], [3]]), 'ragged'],
  ['a cyclic array', () => wb.tensor(cyclic([])), 'contains itself'],
  ['a cyclic record to save', () => wb.save(inScratch('a.npz'), cyclic({})), 'contains itself'],
  ['a cyclic record to differentiate', () => wb.grad(matrix)(cyclic({})), 'must be a tensor'],
  ['a vast record to differentiate', () => wb.grad(matrix)(shared({})), 'more than 2^20 entries'],
  ['a vast record to save', () => wb.save(inScratch('a.npz'), shared({})), 'more than 2^20 entries'],
  ['vast empty arrays', () => wb.tensor(Array(1e5).fill(Array(1e5).fill([]))), 'more than 2^26 empty arrays'],
  ['a sparse array to differentiate', () => wb.grad(matrix)(Array(2 ** 32 - 1)), 'not undefined'],
  ['a sparse array to read', () => wb.readAll(Array(2 ** 32 - 1)), 'expected a tensor, not undefined'],
  ['a sparse array to assign', () => wb.assignAll(Array(2 ** 32 - 1)), 'expected a tensor, not undefined'],
  [
    'too many pieces',
    () =>
      wb
        .ones([1])
        .expand([2 ** 30])
        .split(1),
    'at most 2^20 pieces',
  ],
  ['too many operands', () => wb.einsum(Array(65).fill('ij').join(), ...Array(65).fill(matrix())), 'at most 64'],
  [
    'too much for a typed array',
    () =>
      wb
        .ones([1])
        .expand([2 ** 33])
        .data(),
    'at most 2^32 elements',
  ],
  [
    'too much for nested arrays',
    () =>
      wb
        .ones([1])
        .expand([2 ** 27])
        .toArray(),
    'use data()',
  ],
  ['wide chunks', () => wb.fromBytes([8], 'uint8', (write) => write(new Float64Array(8), 0)), 'must be a Uint8Array'],
  ['too many bytes', () => wb.fromBytes([1], 'uint8', (write) => write(new Uint8Array(2), 0)), 'cannot write 2 bytes'],
  ['too few bytes', () => wb.fromBytes([2], 'int32', (write) => write(new Uint8Array(4), 0)), 'only 4 of 8 bytes'],
  ['bytes that come late', writtenLate, 'once it has been made'],
])('refuses %s', (_, action, message) => {
  expect(action).toThrow(message)
  expect(matrix().sum().item()).toBe(21)
})

test('nested arrays of many short rows fit the JavaScript heap or are refused', () => {
  const script = `
    const rows = (count) => { try { return wb.zeros([count, 1]).toArray().length } catch (error) { return error.message } }
    console.log(JSON.stringify([rows(2 ** 21), rows(2 ** 23)]))`
  expect(resultOf(script, { NODE_OPTIONS: '--max-old-space-size=256' })).toEqual([
    2 ** 21,
    'toArray: shape [8388608, 1] is too large for nested arrays; use data()',
  ])
})

test('expanding a constant takes no memory', () => {
  const wide = wb.ones([1]).expand([2 ** 39])
  wb.synchronize()
  expect(wide.slice(-1).item()).toBe(1)
})

test('an array that changes is read once', () => {
  expect(wb.zeros(changing([2, 3], -1)).shape).toEqual([2, 3])
  expect(matrix().permute(changing([1, 0], 0)).shape).toEqual([3, 2])
  expect(matrix().pad([changing([1, 0], 0.5)]).shape).toEqual([3, 3])
  expect(matrix().sum(changing([0], 7)).shape).toEqual([3])
})

test('labels that change after they were uploaded are checked as they were', () => {
  const labels = Float64Array.of(0, 1e9)
  const options = meddling('ignoreIndex', () => labels.fill(0))
  expect(() => wb.nllLoss(matrix(), labels, options)).toThrow('label 1000000000 at row 1')
})

// On the CPU, where no odd shape costs a compile. The checks are the same for both devices.
test('every function and method gives a readable tensor or an error, whatever its arguments', () => {
  const odd = [
    ...[undefined, null, 'x', {}, 0, -1, 2, 0.5, Number.NaN, Number.POSITIVE_INFINITY, 2 ** 53, 3n],
    ...[[], [-1], [1, 0], [2 ** 41], [[0, 2 ** 50]], [Number.NaN], cyclic([]), detached(), disposed()],
    ...[matrix('cpu'), matrix('cpu').cast('int32'), matrix('cpu').gt(2), wb.zeros([0], { device: 'cpu' })],
  ]
  const functionsOf = (owner, receiver) =>
    Object.entries(Object.getOwnPropertyDescriptors(owner))
      .filter(([name]) => !/^(constructor|Tensor|dispose|save|load|readCsv|memory|timeit|profile|T|grad)$/.test(name))
      .flatMap(([name]) => (typeof receiver[name] === 'function' ? [[name, receiver[name].bind(receiver)]] : []))
  const isOnCpu = wb.deviceInfo().device === 'cpu'
  const calls = [...functionsOf(wb.Tensor.prototype, matrix('cpu')), ...(isOnCpu ? functionsOf(wb, wb) : [])]
  let results = 0
  for (const [name, call] of calls)
    for (const [a, b] of odd.flatMap((a) => odd.map((b) => [a, b]))) {
      let result: unknown
      try {
        result = call(a, b)
        if (result instanceof wb.Tensor) result.data()
      } catch (error) {
        if (!(error instanceof Error) || /call stack/.test(error.message)) expect.fail(`${name}: ${error}`)
        continue
      }
      if (!(result instanceof wb.Tensor)) continue
      const size = result.shape.reduce((product, dim) => product * dim, 1)
      if (!result.shape.every(Number.isSafeInteger) || size !== result.size) expect.fail(`${name}: ${result}`)
      results++
    }
  expect(results).toBeGreaterThan(1000)
})
