import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import fc from 'fast-check'
import { zipSync } from 'fflate'
import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { readFile } from '../../kernel/io/bytes.js'
import { readNpy } from '../../kernel/io/npy.js'
import { contents, expectError } from '../tensor/expect.js'
import { scratchFolder } from './scratch.js'

const inScratch = scratchFolder()
const NUMPY_DTYPES = ['float64', 'float32', 'float16', 'int64', 'int32', 'uint8', 'bool'] as const

function loadBytes(name: string, bytes: Uint8Array | string) {
  writeFileSync(inScratch(name), bytes)
  return wb.load(inScratch(name))
}

function npyBytes(header: string, data: Uint8Array = new Uint8Array(0)) {
  const length = Buffer.from(Uint16Array.of(header.length).buffer)
  return Buffer.concat([Buffer.from('\x93NUMPY\x01\x00', 'latin1'), length, Buffer.from(header), data])
}

const npyOf = (descr: string, shape: string, data?: Uint8Array) =>
  npyBytes(`{'descr': ${descr}, 'fortran_order': False, 'shape': ${shape}, }\n`, data)

function safetensorsBytes(header: object | string, data: number[] = []) {
  const json = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header))
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, Buffer.from(data)])
}

const bytesEntry = (start: number, end: number, dtype = 'U8') => ({
  dtype,
  shape: [end - start],
  data_offsets: [start, end],
})

describe('what is saved loads again unchanged', () => {
  const tensorsOf = (dtypes: readonly wb.DType[]) =>
    fc
      .tuple(fc.array(fc.nat(4), { maxLength: 3 }), fc.constantFrom(...dtypes), fc.infiniteStream(fc.nat(255)))
      .map(([shape, dtype, values]) => {
        const size = shape.reduce((product, length) => product * length, 1)
        return wb.tensor(Float64Array.from(values.take(size)), { shape, dtype })
      })
  const names = fc.oneof(
    fc.string({ unit: 'grapheme' }),
    fc.constantFrom('__proto__', 'constructor', 'a/b', '../a', 'a.npy'),
  )

  test('.npy', () => {
    const roundTrip = fc.property(tensorsOf(NUMPY_DTYPES), (tensor) => {
      wb.save(inScratch('a.npy'), tensor)
      expect(contents(wb.load(inScratch('a.npy')))).toEqual(contents(tensor))
    })
    fc.assert(roundTrip, { seed: 1, numRuns: 40 })
  })

  test.each([
    ['a.npz', {}, NUMPY_DTYPES],
    ['a.NPZ', { compress: true }, NUMPY_DTYPES],
    ['a.safetensors', {}, [...NUMPY_DTYPES, 'bfloat16']],
  ])('%s %o', (name, options, dtypes) => {
    const listed = (record) => Object.entries(record).map(([key, tensor]) => [key, contents(tensor)])
    const roundTrip = fc.property(fc.array(fc.tuple(names, tensorsOf(dtypes)), { maxLength: 4 }), (entries) => {
      const record = Object.fromEntries(entries)
      wb.save(inScratch(name), record, options)
      expect(listed(wb.load(inScratch(name)))).toEqual(listed(record))
    })
    fc.assert(roundTrip, { seed: 2, numRuns: 40 })
  })

  test.each([false, true])('a view of many chunks, with compress: %s', (compress) => {
    const view = wb.arange(6_000_000, { dtype: 'int32' }).reshape([2000, 3000]).T
    wb.save(inScratch('a.npz'), { view }, { compress })
    expect(wb.load(inScratch('a.npz')).view.eq(view).all().item()).toBe(1)
  })

  test.each(['float32', 'bfloat16', 'int32', 'uint8'] as const)('%s large enough for threads to share', (dtype) => {
    const values = Float32Array.from({ length: 2 ** 20 + 3 }, (_, i) => i % 251)
    const large = wb.tensor(values, { dtype })
    wb.save(inScratch('a.safetensors'), { before: wb.ones([3], { dtype }), large, after: wb.zeros([1], { dtype }) })
    const loaded = wb.load(inScratch('a.safetensors'))
    expect([loaded.large.dtype, loaded.large.size]).toEqual([dtype, values.length])
    expect(loaded.large.data().findIndex((value, i) => value !== values[i])).toBe(-1)
  })

  test('records nested as deep as grad takes them, and no deeper', () => {
    const nested = (depth) => ({ x: depth === 0 ? wb.tensor(1) : nested(depth - 1) })
    const gradient = wb.grad(() => wb.tensor(0))
    wb.save(inScratch('a.npz'), gradient(nested(64)))
    expect(Object.keys(wb.load(inScratch('a.npz')))).toEqual([Array(65).fill('x').join('.')])
    expect(() => gradient(nested(65))).toThrow('must be a tensor')
    expect(() => wb.save(inScratch('a.npz'), nested(65))).toThrow('more than 64 deep')
  })

  test.each(['a.npz', 'a.safetensors'])('small and large tensors in turn, in %s', (name) => {
    const arrays = [3, 10_000, 10_000, 16_384, 0, 50_000, 7].map((length, first) =>
      Int32Array.from({ length }, (_, index) => first + index),
    )
    wb.save(inScratch(name), Object.fromEntries(arrays.map((array, index) => [index, wb.tensor(array)])))
    expect(Object.values(wb.load(inScratch(name))).map((tensor) => tensor.data())).toEqual(arrays)
  })

  test('nested records, under dotted names', () => {
    wb.save(inScratch('a.npz'), { model: { head: { bias: wb.ones([1]) } }, step: wb.tensor(3) })
    expect(Object.keys(wb.load(inScratch('a.npz')))).toEqual(['model.head.bias', 'step'])
  })
})

describe('load reads', () => {
  test("a long header with its keys in another order, double quotes and Python 2's integers", () => {
    const header = `{"shape":(2L,1L),"fortran_order":True,"descr":">i2"}${' '.repeat(400)}\n`
    expect(loadBytes('a.npy', npyBytes(header, Uint8Array.of(1, 2, 255, 255))).toArray()).toEqual([[258], [-1]])
  })

  test('any non-zero byte as true', () => {
    expect(loadBytes('a.npy', npyOf("'|b1'", '(3,)', Uint8Array.of(0, 1, 255))).toArray()).toEqual([0, 1, 1])
  })

  test('8-bit floats, and passes over metadata', () => {
    const header = { __metadata__: { format: 'pt' }, a: bytesEntry(0, 6, 'F8_E4M3'), b: bytesEntry(6, 10, 'F8_E5M2') }
    const loaded = loadBytes(
      'a.safetensors',
      safetensorsBytes(header, [1, 8, 0x38, 0x7e, 0xfe, 0x7f, 1, 0x3c, 0x7b, 0xfc]),
    )
    expect(Object.keys(loaded)).toEqual(['a', 'b'])
    expect(loaded.a.toArray()).toEqual([2 ** -9, 2 ** -6, 1, 448, -448, NaN])
    expect(loaded.b.toArray()).toEqual([2 ** -16, 1, 57344, -Infinity])
  })
})

describe('load refuses', () => {
  const one = npyOf("'|u1'", '(1,)', Uint8Array.of(7))
  const flipped = Buffer.from(zipSync({ 'a.npy': one }, { level: 0 }))
  flipped[flipped.indexOf(one) + one.length - 1] = 8

  test.each([
    ['empty.npy', '', 'the file is empty'],
    ['pointer.safetensors', 'version https://git-lfs.github.com/spec/v1', 'starts with "version https://git-lfs'],
    ['page.npz', '<!DOCTYPE html>', 'not a .npz file: it starts with "<!DOCTYPE html>"'],
    ['archive.npy', zipSync({ 'a.npy': one }), 'not a .npy file: it starts with "PK'],
    ['model.pt', one, 'must end in .npy, .npz or .safetensors'],
    ['future.npy', Buffer.from('\x93NUMPY\x09\x00\x00\x00', 'latin1'), 'not 9.0'],
    ['pickled.npy', npyOf("'|O'", '(1,)'), 'pickled Python objects'],
    ['records.npy', npyOf("[('x', '<f4')]", '(1,)'), 'records with named fields'],
    ['complex.npy', npyOf("'<c8'", '(1,)'), 'complex numbers'],
    ['negative.npy', npyOf("'<f4'", '(-1,)'), 'not a list of sizes: "-1,"'],
    ['shapeless.npy', npyOf("'<f4'", 'None'), "no valid 'shape'"],
    ['boastful.npy', npyOf("'<f4'", '(1000000000000, 1000000000000)'), 'shorter than its header claims'],
    ['huge-value.npy', npyOf("'<u8'", '(1,)', new Uint8Array(8).fill(255)), '18446744073709551615 does not fit'],
    ['flipped.npz', flipped, '"a": the archive is cut short or damaged (its checksum is wrong)'],
    ['notes.npz', zipSync({ 'notes.txt': Buffer.from('hello') }), '"notes.txt": this is not a .npy file'],
    ['long.safetensors', Buffer.from([...Array(8).fill(255), 123]), 'shorter than its header claims'],
    ['broken.safetensors', safetensorsBytes('{"a":'), 'not valid JSON'],
    ['null.safetensors', safetensorsBytes({ a: null }), '"a": the header needs a dtype'],
    ['complex.safetensors', safetensorsBytes({ a: bytesEntry(0, 0, 'C64') }), 'the dtype "C64" is not supported'],
    [
      'span.safetensors',
      safetensorsBytes({ a: bytesEntry(0, 1, 'F32') }, [0]),
      'takes 4 bytes, but its offsets span 1',
    ],
    [
      'overlap.safetensors',
      safetensorsBytes({ a: bytesEntry(0, 2), b: bytesEntry(1, 2) }, [0, 0]),
      '"b" starts at byte',
    ],
    ['tail.safetensors', safetensorsBytes({ a: bytesEntry(0, 1) }, [0, 0]), 'longer than its header claims'],
  ])('%s', (name, bytes, cause) => {
    expectError(() => loadBytes(name, bytes), `load: ${inScratch(name)}: `, cause)
  })

  test.each(['a.npy', 'a.npz', 'a.safetensors'])('%s cut at any length', (name) => {
    wb.save(inScratch(name), name === 'a.npy' ? wb.ones([3]) : { ones: wb.ones([3]) })
    const whole = readFileSync(inScratch(name))
    for (let length = 9; length < whole.length; length++) {
      expectError(() => loadBytes(name, whole.subarray(0, length)), /shorter than its header claims|cut short/)
    }
  })

  test('a file that shrinks while it is read', () => {
    wb.save(inScratch('a.npy'), wb.ones([1000]))
    const shrinking = (source) => {
      truncateSync(inScratch('a.npy'), 2000)
      return readNpy(source, undefined)
    }
    expect(() => readFile(inScratch('a.npy'), shrinking)).toThrow('became shorter')
  })

  test('a .npz past its limit, without reading it', () => {
    writeFileSync(inScratch('a.npz'), 'PK')
    truncateSync(inScratch('a.npz'), 2 ** 33)
    expectError(() => wb.load(inScratch('a.npz')), 'limit of 4 GiB', '.safetensors')
  })

  test("a missing file, with the system's code", () => {
    expect(() => wb.load(inScratch('none.npy'))).toThrow(expect.objectContaining({ code: 'ENOENT' }))
  })
})

describe('save', () => {
  const x = () => wb.ones([2])
  const failsLate = () => x().take(wb.tensor([3], { dtype: 'int32' }).square())

  test.each([
    ['a.npy', () => ({ x: x() }), {}, 'holds one tensor'],
    ['a.npy', () => x().cast('bfloat16'), {}, "NumPy has no bfloat16; use .safetensors, or cast('float32')"],
    ['a.npy', x, { compress: true }, 'only .npz'],
    ['a.npz', x, {}, 'a record of tensors, such as { x }, not a Tensor'],
    ['a.npz', () => ({ run: { epoch: 3 } }), {}, '"run.epoch" must be a tensor or a record of tensors, not 3'],
    ['a.npz', () => ({ 'a.b': x(), a: { b: x() } }), {}, 'two tensors have the name "a.b"'],
    ['a.npz', () => ({ vast: wb.tensor(0).expand([2 ** 30]) }), {}, 'limit of 4 GiB'],
    ['a.safetensors', () => ({ __metadata__: x() }), {}, '__metadata__'],
    ['a.safetensors', () => ({ first: x(), second: failsLate() }), {}, /take.*9/],
  ])('leaves the old %s whole and no litter when it fails (%#)', (name, value, options, cause) => {
    writeFileSync(inScratch(name), 'old')
    expectError(() => wb.save(inScratch(name), value(), options), cause)
    expect(readFileSync(inScratch(name), 'utf8')).toBe('old')
    expect(readdirSync(inScratch())).toEqual([name])
  })

  test("writes through a link and keeps the file's mode", () => {
    writeFileSync(inScratch('real.npy'), 'old')
    chmodSync(inScratch('real.npy'), 0o600)
    symlinkSync('real.npy', inScratch('link.npy'))
    wb.save(inScratch('link.npy'), x())
    expect(lstatSync(inScratch('link.npy')).isSymbolicLink()).toBe(true)
    expect(statSync(inScratch('real.npy')).mode & 0o777).toBe(0o600)
    expect(wb.load(inScratch('real.npy')).toArray()).toEqual([1, 1])
  })
})
