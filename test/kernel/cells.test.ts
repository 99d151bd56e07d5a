import { describe, expect, test } from 'vitest'
import { sharedKernel } from './client.js'

const kernel = sharedKernel()

describe('cells mean what a script would', () => {
  test.each([
    [['const lr = 0.1', '({ lr })'], '{ lr: 0.1 }'],
    [['let n = 0; function inc() { return ++n }', 'inc(); inc()', 'n = 100; inc()'], '101'],
    [['const a = 1', 'let a = 2', 'a += 1'], '3'],
    [['function f() {}', 'const f = 4', 'f'], '4'],
    [['1e9 / 4'], '250000000'],
    [['.5 + 1e20'], '100000000000000000000'],
    [['0xffffffffffff'], '281474976710655'],
    [['const sparse: any = { 1e6: 1 }', 'sparse[1e20] = 2', 'sparse[1e20] += 1e6'], '1000002'],
    [['Promise.resolve(1)'], 'Promise { 1 }'],
    [['function g() { return 1 }; const h = () => g()', 'function g() { return 2 }', 'h()'], '2'],
    [['const early = hoisted()\nfunction hoisted() { return 7 }', 'early'], '7'],
    [['const { p, q: [r, ...s], u = 4 } = { p: 1, q: [2, 3], u: undefined }', '[p, r, s, u]'], '[ 1, 2, [ 3 ], 4 ]'],
    [['let unset = 1', 'let unset: number', '[unset]'], '[ undefined ]'],
    [['var kept = 1', 'var kept: number', 'kept'], '1'],
    [['for (var i = 0; i < 3; i++) { var last = i }', 'i.toFixed() + last.toFixed()'], "'32'"],
    [['for (var key in { k: 1 });', 'key.toUpperCase()'], "'K'"],
    [
      ['const each = []; for (let turn = 0; turn < 3; turn++) each.push(() => turn)', 'each.map((f) => f())'],
      '[ 0, 1, 2 ]',
    ],
    [['const all = []; for (const item of "ab") all.push(() => item)', 'all.map((f) => f())'], "[ 'a', 'b' ]"],
    [['const outer = "kept"', 'for (const outer of [1]); for (let outer in [1]);', 'outer.toUpperCase()'], "'KEPT'"],
    [['const one = 1', 'let grows = one; grows = 2'], '2'],
    [
      [
        'class A { constructor(private v = 1) {} get() { return this.v } }',
        'class B extends A {}',
        'const b: A = new B(5)',
        'b.get()',
      ],
      '5',
    ],
    [
      ['class P { x = 1 }; const old = new P()', 'class P { y = 2 }', '[old.x, new P().y, old instanceof P]'],
      '[ 1, 2, false ]',
    ],
    [['enum E { A, B = A + 2 }', 'const e: E = E.B', 'E[e]'], "'B'"],
    [['enum F { A }', 'enum F { Z }', 'Object.keys(F)'], "[ '0', 'Z' ]"],
    [['const enum G { A = 3 }', 'G.A'], '3'],
    [['namespace N { export const x = 1 }', 'namespace N { export const y = 2 }', 'N'], '{ y: 2 }'],
    [['interface I { a: number }', 'interface I { b: string }', 'const v: I = { b: "" }; v'], "{ b: '' }"],
    [['type Pair<T> = [T, T]', 'const pair: Pair<number> = [1, 2]', 'pair[1].toFixed(1)'], "'2.0'"],
    [['const User = { id: 1 }', 'type User = typeof User', 'const user: User = User; user.id'], '1'],
    [['type Id = number', 'const Id = 5', 'const id: Id = Id; id'], '5'],
    [
      [
        'function over(x: number): number\nfunction over(x: string): string\nfunction over(x) { return x }',
        'over("a").length',
      ],
      '1',
    ],
    [
      [
        'export const shared = 1; export function twice(x: number) { return 2 * x }; export default class D {}',
        '[twice(shared), D.name]',
      ],
      "[ 2, 'D' ]",
    ],
    [
      [
        'const secret = new (class { private x = 1; #y = 2; get z() { return this.x + this.#y } })(), beside = 4',
        'secret.z + beside',
      ],
      '7',
    ],
    [['function local() { class L { v = 1 }; return new L() }; const l = local()', 'l.v'], '1'],
    [['const tag = Symbol(); const tagged = { [tag]: 1 }', 'tagged[tag]'], '1'],
    [
      [
        'declare global { interface Array<T> { last(): T } }\nArray.prototype.last = function () { return this.at(-1) }',
        'const end = [1, 2].last(); delete Array.prototype.last; end',
      ],
      '2',
    ],
    [['declare global { var seen: number }', 'declare global { var seen: string }', 'globalThis.seen = "s"'], "'s'"],
    [['let closed = false; using open = { [Symbol.dispose]() { closed = true } }; closed', 'closed'], 'true'],
    [
      [
        'function logged(method, _context) { return () => method() + 1 }\nclass Deco { @logged m() { return 1 } }',
        'new Deco().m()',
      ],
      '2',
    ],
    [
      ['const total = []; for await (const x of (async function* () { yield 1; yield 2 })()) total.push(x)', 'total'],
      '[ 1, 2 ]',
    ],
    [['const waited = await Promise.resolve(3)', 'waited.toFixed()'], "'3'"],
    [['const semicolonless = 1\nconst [x1] = [2]\nlet x2\n;[x1, x2] // done'], '[ 2, undefined ]'],
    [['let opens\n[opens] = [1]\nconst arrow = () => {}\n(opens++)\nopens'], '2'],
    [['let apart = Math.abs\nfunction between() {}\n(-1)'], '-1'],
    [['function self(this, optional?) { return optional }', 'self(1)'], '1'],
    [['const listed = Array.of<number>, sure = listed(1)!', 'sure'], '[ 1 ]'],
    [['function bare(x)\nfunction bare(x) { return x }', 'bare(2)'], '2'],
    [['await (Promise.resolve(4))'], '4'],
    [['const five = 5', 'await -five'], '-5'],
    [['await /a/.test("a")'], 'true'],
    [['try { throw new Error("m") } catch (error) { var caught = error.message }', 'caught'], "'m'"],
    [['Math.abs(1), 2'], '2'],
    [['/** @typedef {number} Size */\nconst twice = (x) => x * 2', 'twice(2)'], '4'],
    [['/** @import { X } from "absent" */\nconst annotated: number = 3', 'annotated'], '3'],
    [['// @ts-nocheck\nconst unchecked: number = "a"', 'unchecked'], "'a'"],
    [['// @ts-expect-error\nconst expected: number = "a"; expected'], "'a'"],
    [['// nothing'], undefined],
    [[''], undefined],
    [['const heatmap = 1, wb = 2; class Tensor { t = 3 }', 'heatmap + wb + new Tensor().t'], '6'],
  ])('%j', async (cells, expected) => {
    expect(await kernel.value(...cells)).toBe(expected)
  })

  test('a promise is shown, not awaited', async () => {
    expect(await kernel.value('new Promise(() => {})')).toMatch(/^Promise \{\s+<pending>/)
  })

  test("a variable named like one of Node's globals hides it from cells only", async () => {
    await kernel.value('const process = (x: number) => x + 1; class Map { own = true }; const window = 5')
    expect(await kernel.value('const o = { window, process: 0 }; [process(window), process.name, new Map(), o]')).toBe(
      "[ 6, 'process', Map { own: true }, { window: 5, process: 0 } ]",
    )
    expect(await kernel.value('(({ window }) => window)({ window: 1 })')).toBe('1')
    expect(await kernel.value('[typeof globalThis.process.pid, "window" in globalThis]')).toBe("[ 'number', false ]")
  })

  test('a failed cell keeps the declarations it reached, and older values for the rest', async () => {
    await kernel.value('const stays = "old"')
    const failed = await kernel.run('const reached = 1\nconst stays: number = JSON.parse("{")\nconst never = 2')
    expect(failed.ename).toBe('SyntaxError')
    expect(await kernel.value('[reached.toFixed(), stays.toUpperCase()]')).toBe("[ '1', 'OLD' ]")
    expect((await kernel.run('never')).evalue).toMatch(/^Cannot find name 'never'|only refers to a type/)
  })

  test("the kernel keeps neither a cell's value nor its error alive", async () => {
    await kernel.value(
      'require("node:v8").setFlagsFromString("--expose-gc"); const collect = require("node:vm").runInNewContext("gc")',
      'const refs: WeakRef<object>[] = []; function watched<T extends object>(v: T) { refs.push(new WeakRef(v)); return v }',
      'function closure() {}; watched({})',
    )
    await kernel.run('throw watched(new Error())')
    expect(await kernel.value('collect(); refs.map((ref) => ref.deref())')).toBe('[ undefined, undefined ]')
  })
})

describe('errors', () => {
  test('a type error stops the cell before it runs, and is marked in place', async () => {
    const cell = await kernel.run('console.log("ran")\nconst e = "😀", count: number = e')
    expect(cell).toMatchObject({ status: 'error', ename: 'TypeCheckError', stdout: '' })
    expect(cell.traceback).toBe(
      [
        "TypeCheckError: Type 'string' is not assignable to type 'number'.",
        `Cell In[${cell.execution_count}], line 2`,
        '    const e = "😀", count: number = e',
        `    ${' '.repeat(15)}^^^^^`,
      ].join('\n'),
    )
  })

  test.each([
    [['const typed = [1]', 'typed.push("a")'], "Argument of type 'string' is not assignable"],
    [['const fixed = 1', 'fixed = 2'], "Cannot assign to 'fixed' because it was not declared with let or var."],
    [['let text = ""', 'text = 1'], "Type 'number' is not assignable to type 'string'."],
    [['class K { a = 1 }; const k = new K()', 'k.b'], "Property 'b' does not exist on type 'K'."],
    [['for (const inner of [1]);', 'inner'], "Cannot find name 'inner'."],
    [['const response = new Response("")', 'response.nope'], "Property 'nope' does not exist on type 'Response'."],
    [['const dup = 1; const dup = 2'], 'Cannot redeclare'],
    [['const word = "a"', 'word * 2'], 'The left-hand side of an arithmetic operation must be'],
    [['const two = 2', 'two + 1n'], "Operator '+' cannot be applied"],
    [['const two = 2', '-two ** 2'], "unary expression with the '-' operator is not allowed"],
    [['const two = 2', 'two +'], 'Expression expected.'],
    [['await (1); if (true)'], 'Expression expected.'],
    [['await (1); @Object'], 'Declaration expected.'],
    [['return 1'], "'return' statement can only be used within a function body."],
    [['import { nope } from "node:fs"'], "has no exported member 'nope'"],
    [['import x from "not-installed"'], "Cannot find module 'not-installed'"],
  ])('%j', async (cells, message) => {
    if (cells.length > 1) await kernel.value(...cells.slice(0, -1))
    expect((await kernel.run(cells.at(-1))).evalue).toContain(message)
  })

  test('a traceback shows each cell, its line and its source, and nothing of the kernel', async () => {
    const lines = [
      'interface Gone {',
      '  a: 1',
      '}',
      '',
      'function fail(x): any {',
      '  if (x * 2 > 1) throw new RangeError("big")',
      '}',
    ]
    const first = await kernel.run(lines.join('\n'))
    const second = await kernel.run('await 0\n;[1].map((x) => x + fail(x))')
    expect(kernel.outputs(second.id, 'error')).toMatchObject([{ content: { ename: 'RangeError', evalue: 'big' } }])
    expect(second.traceback.split('\n')).toEqual([
      'RangeError: big',
      `Cell In[${first.execution_count}], line 6, in fail`,
      `    ${lines[5]}`,
      `${' '.repeat(27)}^`,
      `Cell In[${second.execution_count}], line 2`,
      '    ;[1].map((x) => x + fail(x))',
      `${' '.repeat(24)}^`,
      `Cell In[${second.execution_count}], line 2`,
      '    ;[1].map((x) => x + fail(x))',
      `${' '.repeat(9)}^`,
    ])
  })

  test('error.stack gives positions in the cell', async () => {
    for (const first of ['type T = 1', 'let plain']) {
      const cell = await kernel.run(`${first}\n\n  new Error().stack.split("\\n")[1]`)
      expect(cell.result).toContain(`In[${cell.execution_count}]:3:3`)
    }
  })

  test.each([
    ['throw { code: 1 }', 'Uncaught: { code: 1 }'],
    ['throw null', 'Uncaught: null'],
    ['throw new Error("outer", { cause: new TypeError("inner") })', 'Caused by:\nTypeError: inner'],
    ['throw Object.defineProperty(new Error(), "message", { get() { throw 1 } })', 'throws when it is read'],
    ['function deep() { deep() }; deep()', 'Maximum call stack size exceeded'],
    ['({ [Symbol.for("nodejs.util.inspect.custom")]() { throw new Error("unshowable") } })', 'unshowable'],
  ])('%s', async (code, text) => {
    expect((await kernel.run(code)).traceback).toContain(text)
  })
})
