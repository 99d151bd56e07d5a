import fc from 'fast-check'
import { beforeAll, describe, expect, test } from 'vitest'
import { sharedKernel } from './client.js'

const kernel = sharedKernel()

beforeAll(() => kernel.value('const t = wb.tensor([1, 2]); const untyped: any = t'))

async function numbersOf(...cells) {
  const last = cells.pop()
  return JSON.parse((await kernel.value(...cells, `JSON.stringify((${last}).toArray())`)).slice(1, -1))
}

describe('a line that ends in an operand such as b++ stays apart from the next', () => {
  test.each([
    ['x = a + b++\n(seen.push(1))'],
    ['x = a + b++ // note\n/* note */ [1].forEach((n) => seen.push(n))'],
    ['x = a + b++\n`a`.split("").forEach(() => seen.push(1))'],
    ['x = a; x += 0 + b++\n(seen.push(1))'],
    ['x = a - -b++\n(seen.push(1))'],
    ['x = a + b--\n(seen.push(1))'],
    ['const y = a + b++\n(x = y, seen.push(1))'],
    ['if (seen) x = a + b++\n(seen.push(1))'],
    ['function f() { return a + b++\n(seen.pop()) }\nx = f(); seen.push(1)'],
    ['class C { y = a + b++\n["z"] = seen.push(1) }\nx = new C().y'],
    ['export default x = a + b++\n(seen.push(1))'],
    ['x = a + b; const same = b == seen.length * b + b++\n(seen.push(1))'],
  ])('%j', async (code) => {
    for (const [first, read] of [
      ['1', 'x'],
      ['wb.tensor(1)', 'x.item()'],
    ]) {
      expect(await kernel.value(`let a = ${first}, x = a, b = 2, seen: number[] = []`, code, `[${read}, seen]`)).toBe(
        '[ 3, [ 1 ] ]',
      )
    }
  })
})

describe('operators on tensors', () => {
  test.each([
    [['(1 - t / 2) ** 2 * 4'], [1, 0]],
    [['const z = wb.tensor([0]); const p = 1 / (1 + (-z).exp())', 'p'], [0.5]],
    [['let loss = t.sum()', 'loss += 0.5 * (t ** 2).sum()', 'loss'], 5.5],
    [
      ['let v = t; v *= 8; v -= 1; v /= 1; v %= 4; v **= 2', 'v'],
      [9, 9],
    ],
    [['-t % 3'], [2, 1]],
    [['2 ** t - -t'], [3, 6]],
    [
      ['wb.stack([t < 2, t <= 1, 1 < t, t >= t]).cast("int32")'],
      [
        [1, 0],
        [1, 0],
        [0, 1],
        [1, 1],
      ],
    ],
    [
      ['function scale(x: Tensor, by = 3) { return(x)*by }', 'scale(t) + 1'],
      [4, 7],
    ],
    [
      ['function half<T extends Tensor>(x: T) { return x / 2 }', 'half(t)'],
      [0.5, 1],
    ],
    [
      ['const either = (x: Tensor | number) => x * 2', 'wb.add(either(t), either(1))'],
      [4, 6],
    ],
    [['[t, t, t].map((x, i) => x * i).reduce((a, b) => a + b)'], [3, 6]],
    [
      [
        'class Layer { #w = t * 1; step(other: Layer[]) { other[0].#w -= 1; this.#w *= 2; return this.#w } }',
        'const layer = new Layer()',
        'layer.step([layer])',
      ],
      [0, 2],
    ],
    [
      ['const square = (x) => x * x', 'square(t) + square(2)'],
      [5, 8],
    ],
    [['-untyped + 1'], [0, -1]],
    [['[t].find((x) => [x].map((y) => y > 1).length > 0)'], [1, 2]],
    [
      ['let acc: number | Tensor = 0; for (const x of [t, t]) acc = acc * 2 + x', 'acc as Tensor'],
      [3, 6],
    ],
    [
      ['let grown: number | Tensor = 1; for (const i of [0, 1]) grown = i ? grown * 2 : t', 'grown as Tensor'],
      [2, 4],
    ],
    [
      ['let best; for (const x of [t, t]) best = (best ?? 0) + x', 'best'],
      [2, 4],
    ],
    [['(await Promise.resolve(t)) * await 2'], [2, 4]],
    [
      ['const w = wb.parameter(t); (w * w).sum().backward(); w.assign(w - 0.25 * w.grad)', 'w'],
      [0.5, 1],
    ],
  ])('%j', async (cells, expected) => {
    expect(await numbersOf(...cells)).toEqual(expected)
  })

  test("an assignment evaluates its target once, in the language's order", async () => {
    const cell = `
      const order: string[] = []
      const box = { items: [t, t], one: t }
      function note<T>(name: string, value: T) { order.push(name); return value }
      note("object", box).items[note("key", 1)] += note("value", (note("inner", box).one *= 2))
      let at = 0
      box.items[at++]! -= await note("awaited", 1)
      ;[order.join(), at, box.items.map((item) => item.toArray()).join(" ")].join("|")`
    expect(await kernel.value(cell)).toBe("'object,key,inner,value,awaited|1|0,1 3,6'")
  })

  test('results are typed, in later cells too', async () => {
    await kernel.value('const doubled = t * 2')
    expect((await kernel.atCursor('complete_request', '(1 - doubled / 2).logSo‸')).matches).toEqual(['logSoftmax'])
    expect((await kernel.atCursor('complete_request', 'const y = 2 * (-t).‸')).matches).toContain('exp')
    expect((await kernel.run('doubled.toFixed()')).evalue).toBe("Property 'toFixed' does not exist on type 'Tensor'.")
  })

  test("help gives a live tensor's shape", async () => {
    await kernel.value('const holder = { grid: wb.zeros([2, 3]) }')
    const { data } = await kernel.atCursor('inspect_request', '1 + holder.gr‸id')
    expect(data['text/plain']).toMatch(/^grid: Tensor\n\nshape \[2, 3\], float32, on (cpu|cuda)/)
  })

  test.each([
    ['const n: number = t * 2', "Type 'Tensor' is not assignable to type 'number'.", 'n'],
    ['let sum = 0; sum += t', "Type 'Tensor' is not assignable to type 'number'.", 'sum'],
    ['1 + t * t.nope / 2', "Property 'nope' does not exist on type 'Tensor'.", 'nope'],
    ['Math.abs(t - 1)', "Argument of type 'Tensor' is not assignable to parameter of type 'number'.", 't - 1'],
    ['1 + t * [2]', "Operator '*' takes a tensor with another tensor or a number.", 't * [2]'],
    ['t -= 1', "Cannot assign to 't' because it was not declared with let or var.", 't'],
    ['const s = "a"; t * (s * 2)', expect.stringContaining('The left-hand side of an arithmetic operation'), 's'],
    ['-t ** 2', expect.stringContaining("unary expression with the '-' operator is not allowed"), '-t'],
  ])('%s is an error in the right place', async (code, message, marked) => {
    const { evalue, traceback } = await kernel.run(code)
    const [, , source, marks] = traceback.split('\n')
    expect([evalue, source.slice(marks.indexOf('^'), marks.length)]).toEqual([message, marked])
  })

  test.each([
    'if (t.sum() > 5) {}',
    'while (!(t < 0)) break',
    'untyped >= 1 ? 1 : 0',
    'if (t && (t > 0)) {}',
    't > 0 || 1',
    'if ((t > 0).all()) {}',
    'for (; t.eq(0); ) break',
    '[t].filter((x) => x.sum() > 5)',
    '[t].some(function (x) { return x.all() })',
  ])('%s names .item()', async (code) => {
    expect((await kernel.run(code)).evalue).toMatch(/not a condition.*\.item\(\).*\.all\(\)/)
  })

  test('== names .eq(), while identity and tests for absence work', async () => {
    for (const code of ['t == t * 1', 'untyped != t']) expect((await kernel.run(code)).evalue).toContain('.eq(')
    expect(await kernel.value('[t === t, t == null, t ? 1 : 0, (t > 1).any().item() ? 1 : 0]')).toBe(
      '[ true, false, 1, 1 ]',
    )
  })

  test('outside cells an operator names the method', async () => {
    kernel.write({ 'outside.js': 'export const twice = (x) => x * 2' })
    expect((await kernel.run('import { twice } from "./outside.js"; twice(t)')).evalue).toMatch(/mul/)
  })
})

describe('code without tensors', () => {
  test('is left as written where the types rule tensors out', async () => {
    const code = `
      function plain<T extends number>(a: T, d: Date, s: string, big: bigint) { s += a; return [a * 2 + 1, -a < 3, d < d, s + d, -big * big] }
      plain.toString().includes("__")`
    expect(await kernel.value(code)).toBe('false')
  })

  test('keeps its meaning where they do not', async () => {
    const values = '[3, -0.5, "7", "a", null, undefined, true, [2], { valueOf: () => 4 }, 2n, NaN]'
    await kernel.value(`const values: any[] = ${values}`)
    const symbols = ['+', '-', '*', '/', '%', '**', '<', '<=', '>', '>=', '==', '!=', '&&', '||']
    const { expression } = fc.letrec((tie) => ({
      expression: fc.oneof(
        { maxDepth: 4 },
        fc.nat(10).map((index) => `v[${index}]`),
        fc
          .tuple(tie('expression'), fc.constantFrom(...symbols), tie('expression'))
          .map((parts) => `(${parts.join(' ')})`),
        fc
          .tuple(fc.nat(10), fc.constantFrom(...symbols.slice(0, 6)), tie('expression'))
          .map(([i, op, e]) => `(v[${i} + 0] ${op}= ${e})`),
        tie('expression').map((operand) => `(- ${operand})`),
      ),
    }))
    const attempt = (code) =>
      `((v) => { try { return [${code}, v] } catch (error) { return error.name } })([...values])`
    await fc.assert(
      fc.asyncProperty(fc.array(expression, { minLength: 5, maxLength: 5 }), async (codes) => {
        const program = `[${codes.map(attempt)}]`
        const cell = `// @ts-nocheck\nrequire("util").isDeepStrictEqual(${program}, (0, eval)(${JSON.stringify(program)}))`
        expect(await kernel.value(cell)).toBe('true')
      }),
      { seed: 1, numRuns: 40 },
    )
  })
})
