// Damages good files at random. Each must then load as sound tensors or be refused with its path and a cause.
import { readFileSync, writeFileSync } from 'node:fs'
import fc from 'fast-check'
import { zipSync } from 'fflate'
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { scratchFolder } from '../io/scratch.js'

/** Parsing is the same for both devices, and on the CPU no odd shape costs a compile. */
const CPU = { device: 'cpu' }
const TOKENS = [
  ...['0', '-1', '1e99', '99999999999', '0,0,', '0,99999999999999,', '1,'.repeat(40), '['.repeat(9000), 'null', 'True'],
  ...[
    '"',
    "'",
    ',',
    ';',
    '\t',
    '\n',
    '\r',
    '(',
    ')',
    '{',
    '}',
    '>',
    'O',
    'u8',
    'b1',
    '\0',
    '\xff\xff\xff\xff',
    '\xff\xfe',
  ],
]
const CSV = 'Title\n\nname;x;"y z"\r\na;1,5;2\r\n"b ""c""";;3e2\r\nd;1.234,5;-4\r\n'

const edits = fc.array(
  fc.record({
    at: fc.noBias(fc.nat()),
    replaces: fc.boolean(),
    text: fc.oneof(fc.constantFrom('', ...TOKENS), fc.nat(255).map(String.fromCharCode)),
  }),
  { minLength: 1, maxLength: 3 },
)

function edited(bytes, changes) {
  return changes.reduce((old, { at, replaces, text }) => {
    const start = at % old.length
    const end = start + (text === '' ? 1 : replaces ? text.length : 0)
    return Buffer.concat([old.subarray(0, start), Buffer.from(text, 'latin1'), old.subarray(end)])
  }, bytes)
}

/** Edits only the header and mends its length, which gets past the first checks. */
function withEditedHeader(bytes, changes, lengthAt, lengthBytes) {
  const start = lengthAt + lengthBytes
  const end = start + bytes.readUInt16LE(lengthAt)
  const header = edited(bytes.subarray(start, end), changes)
  const result = Buffer.concat([bytes.subarray(0, start), header, bytes.subarray(end)])
  result.writeUInt16LE(header.length, lengthAt)
  return result
}

function loaded(path) {
  const value = wb.load(path, CPU)
  return value instanceof wb.Tensor ? [value] : Object.values(value)
}

function columnsOf(path) {
  const table = wb.readCsv(path)
  return table.columns.slice(1).map((name) => table.tensor(name, CPU))
}

export function fuzzParsers(seed, numRuns) {
  const inScratch = scratchFolder()
  const a = wb.tensor([1, 2, 3, 4, 5, 6], { shape: [2, 3], ...CPU })
  const record = { a, b: a.cast('int64'), c: a.gt(2) }
  function saved(name, value, options?) {
    wb.save(inScratch(name), value, options)
    return readFileSync(inScratch(name))
  }
  const inArchive = (bytes, changes) => zipSync({ 'a.npy': edited(bytes, changes) })

  test.each([
    ['any.npy', () => saved('a.npy', a), edited],
    ['header.npy', () => saved('a.npy', a), (bytes, changes) => withEditedHeader(bytes, changes, 8, 2)],
    ['any.safetensors', () => saved('a.safetensors', record), edited],
    [
      'header.safetensors',
      () => saved('a.safetensors', record),
      (bytes, changes) => withEditedHeader(bytes, changes, 0, 8),
    ],
    ['stored.npz', () => saved('a.npz', record), edited],
    ['deflated.npz', () => saved('a.npz', record, { compress: true }), edited],
    ['entry.npz', () => saved('a.npy', a), inArchive],
    ['any.csv', () => Buffer.from(CSV), edited],
  ])('a damaged %s loads or is refused with a cause', (name, make, damage) => {
    const [path, good] = [inScratch(name), make()]
    const outcomes = new Set()
    fc.assert(
      fc.property(edits, (changes) => {
        writeFileSync(path, damage(good, changes))
        let tensors: wb.Tensor[]
        try {
          tensors = (name.endsWith('.csv') ? columnsOf : loaded)(path)
        } catch (error) {
          expect(error.message).toContain(`${path}: `)
          outcomes.add('refused')
          return
        }
        for (const x of tensors) expect(x.data().length).toBe(x.shape.reduce((size, dim) => size * dim, 1))
        outcomes.add('loaded')
      }),
      { seed, numRuns },
    )
    expect([...outcomes].sort()).toEqual(['loaded', 'refused'])
  })
}
