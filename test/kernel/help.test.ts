import { beforeAll, describe, expect, test } from 'vitest'
import { sharedKernel } from './client.js'

const kernel = sharedKernel()

beforeAll(() =>
  kernel.value(`
    /** Greets someone.
     * @param name who */
    function greet(name: string, times = 1) { return name.repeat(times) }
    const settings = { rate: 0.5, range: [1], 'not a name': 1, get risky(): number { throw new Error() } }
    let größe = 3
    class Point { constructor(public x: number) {} }
    function pick(mode: 'fast' | 'faithful') {}`),
)

describe('completion', () => {
  test.each([
    ['gree‸', ['greet']],
    ['grö‸', ['größe']],
    ['SETTI‸', ['setTimeout', 'settings']],
    ['settings.‸', ['range', 'rate', 'risky']],
    ['settings?.ra‸ + 1', ['range', 'rate']],
    ['2 * settings.ri‸', ['risky']],
    ['größe * settings.‸', ['range', 'rate', 'risky']],
    ['größe += sett‸', ['settings']],
    ['[...sett‸]', ['settings']],
    ['Math.max(settings.rate.toF‸', ['toFixed']],
    ['const fresh = "a"; fresh.toUp‸', ['toUpperCase']],
    ['function f(parameter: Point) { return parameter.‸', ['x']],
    ['const p: Poi‸', ['Point']],
    ['pick("fa‸', ['faithful', 'fast']],
    ['pick("fas‸")', ['fast']],
    ['import { readFileS‸ } from "node:fs"', ['readFileSync']],
    ['gradT‸', ['gradTable']],
    ['wb.ones([2]).sum(0, { k‸ })', ['keepDims']],
    ['heatmap([1], { title: "a", sc‸', ['scale']],
    ['// gree‸', []],
    ['unknown.‸', []],
  ])('%s', async (marked, matches) => {
    expect((await kernel.atCursor('complete_request', marked)).matches.sort()).toEqual(matches)
  })

  test("with nothing typed, the notebook's names are offered and the kernel's are not", async () => {
    for (const marked of ['‸', 'größe * ‸']) {
      const { matches } = await kernel.atCursor('complete_request', marked)
      expect(matches).toEqual(expect.arrayContaining(['greet', 'settings', 'wb', 'console']))
      expect(matches.filter((name) => name.startsWith('__'))).toEqual([])
    }
  })

  test("after two underscores, the user's names are offered and the kernel's are not", async () => {
    await kernel.value('import { sep } from "node:path"; const __mine = { __op: sep }')
    const offered = async (marked) => (await kernel.atCursor('complete_request', marked)).matches.sort()
    expect(await offered('const __own = 1; __‸')).toEqual(['__dirname', '__filename', '__mine', '__own'])
    expect(await offered('let point: Point | __‸')).toEqual([])
    expect(await offered('import "./__‸"')).toEqual([])
    expect(await offered('__mine.__‸')).toEqual(['__op'])
  })

  test('offsets are in code points, and matches carry kinds and types', async () => {
    expect(await kernel.atCursor('complete_request', '"😀😀"; settings.rat‸')).toMatchObject({
      cursor_start: 15,
      cursor_end: 18,
      metadata: {
        _jupyter_types_experimental: [{ text: 'rate', type: 'field', signature: 'number', start: 15, end: 18 }],
      },
    })
    const { metadata } = await kernel.atCursor('complete_request', 'gree‸')
    expect(metadata._jupyter_types_experimental).toMatchObject([
      { type: 'function', signature: '(name: string, times?: number) => string' },
    ])
  })
})

describe('inspection', () => {
  const greeting = 'greet(name: string, times?: number): string\n\nGreets someone.\n@param name who'

  test.each([
    ['gr‸eet', greeting],
    ['"😀"; greet("a", ‸', greeting],
    ['greet(‸)', greeting],
    ['new Point(‸', 'new Point(x: number): Point'],
    ['2 * settings.rate‸', 'rate: number\n\n= 0.5'],
    ['settings.risky‸', 'risky: number'],
    ['(größe: string) => größe‸', 'größe: string'],
    ['Math.ab‸s', expect.stringMatching(/^abs\(x: number\): number\n\nReturns the absolute value/)],
    ['1 + ‸2', undefined],
    ['missing‸', undefined],
  ])('%s', async (marked, text) => {
    const { found, data } = await kernel.atCursor('inspect_request', marked)
    expect([found, data['text/plain']]).toEqual([text !== undefined, text])
  })

  test('more detail adds the source', async () => {
    expect((await kernel.atCursor('inspect_request', 'greet‸', { detail_level: 1 })).data['text/plain']).toContain(
      'name.repeat(times)',
    )
  })
})

test.each([
  ['const a: number = "only the syntax counts"', { status: 'complete' }],
  ['', { status: 'complete' }],
  ['await 1 // done', { status: 'complete' }],
  ['if (a) {', { status: 'incomplete', indent: '  ' }],
  ['function f() {\n  g(1,', { status: 'incomplete', indent: '  ' }],
  ['const a =', { status: 'incomplete', indent: '' }],
  ['a.', { status: 'incomplete', indent: '' }],
  ['`open', { status: 'incomplete', indent: '' }],
  ['/* open', { status: 'incomplete', indent: '' }],
  ['"open', { status: 'invalid' }],
  ['1 +* 2', { status: 'invalid' }],
  ['}', { status: 'invalid' }],
])('is_complete of %j', async (code, expected) => {
  expect(await kernel.request('is_complete_request', { code })).toEqual(expected)
})
