// Writes docs/reference.md from the doc comments of the public API, which hover help shows too.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { SyntaxKind } from 'typescript/ast'
import { API, SignatureKind, SymbolFlags, TypeFormatFlags } from 'typescript/sync'

/** @import { Checker, Symbol as TsSymbol, Type } from 'typescript/sync' */

/**
 * @typedef {object} Entry
 * @property {string} name As a user writes it, such as `wb.nn.linear`.
 * @property {'value' | 'namespace' | 'class' | 'type'} kind
 * @property {string[]} signatures
 * @property {string} comment
 * @property {string[]} examples
 * @property {Entry[]} members
 */

const root = fileURLToPath(new URL('..', import.meta.url))
export const REFERENCE_PATH = join(root, 'docs/reference.md')
const FORMAT =
  TypeFormatFlags.NoTruncation |
  TypeFormatFlags.UseAliasDefinedOutsideCurrentScope |
  TypeFormatFlags.UseSingleQuotesForStringLiteralType

/** Turns the checker's symbols into entries. */
class Reader {
  /** @param {Checker} checker */
  constructor(checker) {
    this.checker = checker
  }

  /**
   * @param {TsSymbol} module
   * @param {string} prefix
   * @returns {Entry[]}
   */
  exportsOf(module, prefix) {
    return this.checker
      .getExportsOfModule(module)
      .filter((symbol) => this.isPublic(symbol))
      .map((symbol) => this.entryOf(symbol, prefix + symbol.name))
      .sort((a, b) => a.name.localeCompare(b.name, 'en'))
  }

  /**
   * @param {TsSymbol} exported
   * @param {string} name
   * @returns {Entry}
   */
  entryOf(exported, name) {
    const { checker } = this
    const symbol = exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported
    const tags = checker.getJsDocTagsOfSymbol(symbol)
    const common = {
      name,
      comment: commentAbove(exported) || checker.getDocumentationCommentOfSymbol(symbol),
      examples: tags.filter((tag) => tag.name === 'example').map((tag) => tag.text?.trim() ?? ''),
      signatures: [],
      members: [],
    }
    if (symbol.flags & SymbolFlags.Module) {
      return { ...common, kind: 'namespace', members: this.exportsOf(symbol, `${name}.`) }
    }
    if (symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface)) {
      const kind = symbol.flags & SymbolFlags.Class ? 'class' : 'type'
      return { ...common, kind, members: this.membersOf(symbol, checker.getDeclaredTypeOfSymbol(symbol)) }
    }
    if (symbol.flags & SymbolFlags.TypeAlias) {
      const type = checker.typeToString(
        checker.getDeclaredTypeOfSymbol(symbol),
        undefined,
        FORMAT | TypeFormatFlags.InTypeAlias,
      )
      return { ...common, kind: 'type', signatures: [`type ${symbol.name} = ${type}`] }
    }
    return { ...common, kind: 'value', signatures: this.signaturesOf(name, checker.getNonMissingTypeOfSymbol(symbol)) }
  }

  /**
   * A class's members, without those that it inherits from `Module`, which are listed once.
   * @param {TsSymbol} owner
   * @param {Type} type
   */
  membersOf(owner, type) {
    return this.checker
      .getPropertiesOfType(type)
      .filter((member) => this.isPublic(member) && (owner.name === 'Module' || member.getParent()?.name !== 'Module'))
      .map((member) => this.entryOf(member, member.name + (member.flags & SymbolFlags.Optional ? '?' : '')))
  }

  /**
   * @param {string} name
   * @param {Type} type
   */
  signaturesOf(name, type) {
    const calls = this.checker.getSignaturesOfType(type, SignatureKind.Call)
    const texts = calls.map((call) => name + this.checker.signatureToString(call, undefined, FORMAT))
    // A reader needs neither `this` nor the `undefined` that a question mark already implies.
    if (texts.length > 0)
      return texts.map((text) => text.replace(/ \| undefined(?=[,;)])|(?<=\()this: \w+(?:, )?/g, ''))
    const text = `${name}: ${this.checker.typeToString(type, undefined, FORMAT)}`
    return [name.endsWith('?') ? text.replace(/ \| undefined$/, '') : text]
  }

  /** @param {TsSymbol} symbol */
  isPublic(symbol) {
    const modifiers = symbol.declarations[0]?.resolve()?.getModifiers() ?? []
    const isHidden = modifiers.some(
      ({ kind }) => kind === SyntaxKind.PrivateKeyword || kind === SyntaxKind.ProtectedKeyword,
    )
    const isInternal = this.checker.getJsDocTagsOfSymbol(symbol).some((tag) => tag.name === 'internal')
    return /^[a-z]/i.test(symbol.name) && !isHidden && !isInternal
  }
}

/**
 * The comment on an `export * as name` statement, which the checker does not give to its symbol.
 * @param {TsSymbol} symbol
 */
function commentAbove(symbol) {
  const declaration = symbol.declarations[0]?.resolve()
  if (declaration?.kind !== SyntaxKind.NamespaceExport) return ''
  const [, comment = ''] = /\/\*\*(.*?)\*\//s.exec(declaration.parent.getFullText()) ?? []
  return comment.replace(/^\s*\* ?/gm, '').trim()
}

/** The entries of `wb` and of the displays. */
export function readPublicApi() {
  const api = new API({ cwd: root })
  try {
    const rootFiles = ['kernel/index.ts', 'kernel/display/index.ts'].map((path) => join(root, path))
    const compilerOptions = api.parseConfigFile(join(root, 'tsconfig.json')).options
    const [{ checker }] = api.createSnapshot({ createPrograms: [{ rootFiles, compilerOptions }] }).getProjects()
    const [wb, displays] = rootFiles.map((file, index) => {
      const module = checker.getSymbolOfSourceFile(file)
      if (!module) throw new Error(`${file} is not a module`)
      return new Reader(checker).exportsOf(module, index === 0 ? 'wb.' : '')
    })
    return { wb, displays }
  } finally {
    api.close()
  }
}

/**
 * The names that have no doc comment. A type and its fields may go without, where a name such as `title` says it all.
 * @param {Entry[]} entries
 * @returns {string[]}
 */
export function namesWithoutComment(entries) {
  return entries
    .filter(({ kind }) => kind !== 'type')
    .flatMap(({ name, comment, members }) => [
      ...(comment ? [] : [name]),
      ...namesWithoutComment(members).map((member) => `${name}: ${member}`),
    ])
}

/** @param {string[]} lines */
const codeBlock = (lines) => (lines.length > 0 ? [`\`\`\`ts\n${lines.join('\n')}\n\`\`\``] : [])

/** @param {Entry[]} members */
function memberTable(members) {
  const cell = (/** @type {string} */ text) => text.replaceAll('|', '\\|').replace(/\s*\n\s*/g, ' ')
  const rows = members.map(({ signatures, comment }) => {
    return `| ${signatures.map((signature) => `\`${cell(signature)}\``).join('<br>')} | ${cell(comment)} |`
  })
  return rows.length > 0 ? [['| Member | Meaning |', '|---|---|', ...rows].join('\n')] : []
}

/** @param {Entry} entry */
function describe({ name, signatures, comment, examples, members }) {
  const memberExamples = members.flatMap((member) => member.examples)
  return [
    `### ${name}`,
    ...codeBlock(signatures),
    comment,
    ...memberTable(members),
    ...codeBlock([...examples, ...memberExamples]),
  ]
}

/** @param {ReturnType<typeof readPublicApi>} api */
export function renderReference({ wb, displays }) {
  const ofKind = (/** @type {Entry[]} */ entries, /** @type {Entry['kind']} */ kind) =>
    entries.filter((entry) => entry.kind === kind)
  const namespaces = ofKind(wb, 'namespace')
  const everything = [...wb, ...namespaces.flatMap(({ members }) => members), ...displays]
  const sections = [
    { title: 'Classes', intro: [], entries: ofKind(everything, 'class') },
    { title: 'Functions', intro: [], entries: ofKind(wb, 'value') },
    ...namespaces.map(({ name, comment, members }) => ({
      title: name,
      intro: [comment],
      entries: ofKind(members, 'value'),
    })),
    { title: 'Displays', intro: ['Cells have these without an import.'], entries: ofKind(displays, 'value') },
    { title: 'Types', intro: [], entries: ofKind(everything, 'type') },
  ]
  const blocks = [
    '# Reference',
    'Made from the doc comments by `node scripts/write-reference.js`. Edit the comments, not this page.',
    sections.map(({ title }) => `[${title}](#${title.toLowerCase().replaceAll('.', '')})`).join(' · '),
    ...sections.flatMap(({ title, intro, entries }) => [`## ${title}`, ...intro, ...entries.flatMap(describe)]),
  ]
  return `${blocks.filter((block) => block !== '').join('\n\n')}\n`
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(REFERENCE_PATH, renderReference(readPublicApi()))
