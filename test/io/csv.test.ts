import { truncateSync, writeFileSync } from 'node:fs'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { expectError } from '../tensor/expect.js'
import { scratchFolder } from './scratch.js'

const inScratch = scratchFolder()

function read(contents: string | Buffer, options: wb.CsvOptions = {}) {
  writeFileSync(inScratch('a.csv'), contents)
  return wb.readCsv(inScratch('a.csv'), options)
}

const numbersIn = (contents: string, options?: wb.CsvOptions) => read(contents, options).tensor('x').toArray()

describe('the same table is read from', () => {
  const COMMAS = 'town,area,change\nKöln,1204.5,-3\n"Au, Ost",,0.25\n'
  const SEMICOLONS = 'town;area;change\nKöln;1204,5;-3\nAu, Ost;;0,25\n'
  const TABS = 'town\tarea\tchange\nKöln\t1204.5\t-3\nAu, Ost\t\t0.25\n'

  test.each([
    ['commas', COMMAS],
    ['semicolons with decimal commas', SEMICOLONS],
    ['tabs', TABS],
    ['bars', TABS.replaceAll('\t', '|')],
    ['a byte-order mark and CRLF', `\uFEFF${COMMAS.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\uFEFF${TABS.replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['UTF-16 with spaces before cells', Buffer.from(`\uFEFF${SEMICOLONS.replaceAll(';', '; ')}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\uFEFF${TABS}`, 'utf16le').swap16()],
    ['mixed line ends, and none at the end', COMMAS.replace('\n', '\r').replace('\n', '\r\n').trimEnd()],
    ['spaces around cells', 'town , area, change\nKöln, 1204.5 , -3\n "Au, Ost", ," 0.25"\n'],
    ['empty rows', `\n${COMMAS.replace('\n', '\n\n  \n,,\n')},,\n\n`],
    ['a title', `Towns, by area\n\n${SEMICOLONS}`],
    ['a padded title and export details', `Towns,,\nExported,2024-01-31,\n,,\n${COMMAS}`],
    ["Excel's separator line", `sep=;\n${SEMICOLONS}`],
    ['a separator at the end of each row', COMMAS.replaceAll('\n', ',\n')],
    ['a separator at the end of the data rows', COMMAS.replace(/(\d)\n/g, '$1,\n')],
    ['thousands commas', COMMAS.replace('1204.5', '"1,204.5"')],
    ['thousands points', SEMICOLONS.replace('1204', '1.204')],
    ['thousands spaces', SEMICOLONS.replace('1204', '1\u00A0204')],
    ['exponents and a typographic minus', COMMAS.replace('1204.5', '1.2045E+03').replace('-', '−')],
    ['a Windows code page', Buffer.from(COMMAS, 'latin1'), { encoding: 'windows-1252' }],
    ['a footer', `${COMMAS}Total,1204.5,-2.75\n\nSource: census\n`, { skipFooter: 2 }],
    ['a preamble as wide as the table', `a,b,c\n${COMMAS}`, { skipRows: 1 }],
    ['another separator', TABS.replaceAll('\t', '::'), { separator: '::' }],
    ['a word for missing', COMMAS.replace(',,', ',NA,'), { missing: ['NA'] }],
  ])('%s', (_, contents, options = {}) => {
    const table = read(contents, options)
    expect([table.columns, table.rowCount]).toEqual([['town', 'area', 'change'], 2])
    expect(table.strings('town')).toEqual(['Köln', 'Au, Ost'])
    expect(table.tensor(['change', 'area']).toArray()).toEqual([
      [-3, 1204.5],
      [0.25, NaN],
    ])
  })
})

test('any numbers and text survive any separator, decimal mark and line end', () => {
  const texts = fc.string({ unit: fc.constantFrom('a', 'é', ' ', '"', ',', ';', '\t', '\n', '|') })
  const rows = fc.array(fc.tuple(fc.double(), texts), { maxLength: 30 })
  const dialects = fc.constantFrom([',', '.'], [';', ','], ['\t', '.'])
  const survives = fc.property(rows, dialects, fc.constantFrom('\n', '\r\n'), (rows, [separator, mark], lineEnd) => {
    const lines = rows.map(([x, text]) => [String(x).replace('.', mark), `"${text.replaceAll('"', '""')}"`])
    const table = read([['x', 'text'], ...lines].map((cells) => cells.join(separator) + lineEnd).join(''))
    expect(table.tensor('x').toArray()).toEqual(rows.map(([x]) => Number(String(x))))
    expect(table.strings('text')).toEqual(rows.map(([, text]) => text.trim()))
  })
  fc.assert(survives, { seed: 3, numRuns: 200 })
})

describe('columns', () => {
  test('one name gives a float64 vector, and an array of names a matrix', () => {
    const table = read('x\n1\n2\n')
    expect([table.tensor('x').shape, table.tensor('x').dtype]).toEqual([[2], 'float64'])
    expect([table.tensor(['x']).shape, table.tensor('x', { dtype: 'float16' }).dtype]).toEqual([[2, 1], 'float16'])
  })

  test('blank and repeated names are told apart', () => {
    expect(read(',x,x\n0,1,2\n1,3,4\n').columns).toEqual(['column1', 'x', 'x.1'])
  })

  test('are numbered when there is no header', () => {
    const table = read('1,,3\n4,5,6\n7,8,9\n', { header: false })
    expect(table.tensor('column2').toArray()).toEqual([NaN, 5, 8])
  })

  test('may be named by years', () => {
    expect(read('town,2023,2024\nAu,1,2\n').tensor('2024').toArray()).toEqual([2])
  })

  test('are found in another letter case', () => expect(numbersIn('X,y\n1,2\n')).toEqual([1]))

  test('keep their order over many blocks of rows', () => {
    const values = Array.from({ length: 100_000 }, (_, index) => index)
    expect(numbersIn(`x,y\n${values.map((value) => `${value},0\n`).join('')}`)).toEqual(values)
  })

  test('of integers keep every digit', () => {
    const table = read('id,flag\n9007199254740993,TRUE\n-12.0,false\n1e3,1\n')
    expect(table.tensor('id', { dtype: 'int64' }).data()).toEqual(BigInt64Array.of(9007199254740993n, -12n, 1000n))
    expect(table.tensor('flag', { dtype: 'bool' }).toArray()).toEqual([1, 0, 1])
  })
})

describe('1,234 and 1.234', () => {
  test.each([
    ['x,y\n1.234,0', {}, [1.234]],
    ['x;y\n1,234;0', {}, [1.234]],
    ['x;y\n1.234;0\n2,5;0', {}, [1234, 2.5]],
    ['x;y\n1.234;0\n2.5;0', {}, [1.234, 2.5]],
    ['x,y\n"1,234",0\n"1,000,000",0', {}, [1234, 1e6]],
    ['x;y\n1.234;0.5', {}, [1.234]],
    ['x;y\n1.234;0,5', {}, [1234]],
    ['x,y\n1.234,"1,5"', {}, [1.234]],
    ['x;y\n1.234;0', { decimal: ',' }, [1234]],
    ['x\n1,5\n2,25', { separator: ';' }, [1.5, 2.25]],
  ])('are read in %j with %o', (contents, options, expected) => expect(numbersIn(contents, options)).toEqual(expected))

  test.each(['x;y\n7;0\n1.234;0', 'x;y\n7;0.5\n1,234;0', 'x\ty\n7\t0,5\n1.234\t0', 'x,y\n7,0\n"1,234",0'])(
    'are refused in %j',
    (contents) => {
      expectError(
        () => numbersIn(contents),
        /row 3: "1.234" may hold a decimal or a thousands mark/,
        "{ decimal: ',' }",
      )
    },
  )
})

describe('readCsv refuses', () => {
  test.each([
    ['text among numbers', 'Title\n\nx,y\n1,"a\r\nb"\n\n,\nn/a,4\n', 'column "x": row 7: "n/a" is not a number'],
    ['text below a blank line and a title', '\nTitle\nx,y\n1,2\nn/a,4\n', 'row 5: "n/a" is not a number'],
    ['hexadecimal', 'x,y\n0x10,1\n', 'row 2: "0x10" is not a number'],
    ['a date', 'x;y\n31.01.2024;1\n', 'row 2: "31.01.2024" is not a number'],
    ['two decimal marks in a column', 'x;y\n1,5;0\n2.5;0\n', `row 3: "2.5" is not a number with the decimal mark ','`],
    ['an unknown name', 'a,b\n1,2\n', 'no column is named "x"; the columns are "a", "b"'],
    ['a short row', 'x,y\n1,2\n3,4\n5', 'row 4 has 1 cells, but the table has 2 columns'],
    ['a long row', 'x,y\n1,2\n3,4,5\n', 'row 3 has 3 cells, but the table has 2 columns'],
    ['an open quote', 'x,y\n1,2\n3,"4\n5,6\n', 'Quote Not Closed'],
    ['totals', 'town,x\nAu,1\nEms,2\nTotal,3\n', 'row 4 starts with "Total" and looks like a row of totals'],
    ['data where names should be', '5.1,3.5,setosa\n4.9,3,setosa\n', 'row 1 should name the columns, but holds "5.1"'],
    ['a header narrower than its rows', 'x,y\na,1,2\nb,3,4\n', 'row 2 should name the columns'],
    ['names in another encoding', Buffer.from('größe,x\n1,2\n', 'latin1'), "{ encoding: 'windows-1252' }"],
    ['an empty file', '', 'the file is empty'],
    ['a file of empty rows', '\n\n', 'the file has no rows'],
  ])('%s', (_, contents, cause) => {
    expectError(() => read(contents).tensor('x'), `readCsv: ${inScratch('a.csv')}: `, cause)
  })

  test.each(['1.5', '256', '-1', '', 'inf'])('%j as a uint8', (cell) => {
    expectError(
      () => read(`x,y\n${cell},1\n`).tensor('x', { dtype: 'uint8' }),
      `row 2: "${cell}" does not fit in uint8`,
    )
  })

  test.each([{ decimal: ';' }, { skipRows: -1 }, { separator: '' }, { missing: 'NA' }, { encoding: 'none' }])(
    'the option %o',
    (options) => expectError(() => read('x\n1\n', options), 'readCsv', Object.keys(options)[0]),
  )

  test('a file past the limit, without reading it', () => {
    writeFileSync(inScratch('a.csv'), 'x')
    truncateSync(inScratch('a.csv'), 2 ** 33)
    expectError(() => wb.readCsv(inScratch('a.csv')), 'limit of 500 MiB')
  })
})
