import {
  getCombinedModifierFlags,
  type ImportDeclaration,
  isClassDeclaration,
  isEnumDeclaration,
  isFunctionDeclaration,
  isIdentifier,
  isImportDeclaration,
  isImportEqualsDeclaration,
  isInterfaceDeclaration,
  isModuleBlock,
  isModuleDeclaration,
  isNamespaceImport,
  isTypeAliasDeclaration,
  isVariableStatement,
  ModifierFlags,
  type ModuleDeclaration,
  NodeFlags,
  type SourceFile,
  type Statement,
  SyntaxKind,
} from 'typescript/ast'
import { cellVariableLists, isTopLevel, isVar, variableNames } from './syntax.js'

/** A name can stand for a value, a type or both, and redeclaring one meaning leaves the other. */
export enum Meaning {
  Value = 1,
  Type = 2,
  Both = Value | Type,
}

export interface Declared {
  name: string
  meaning: Meaning
  form: 'fixed' | 'let' | 'var' | 'nested var'
  /** Whether `declare` describes a value that something else creates. */
  ambient: boolean
  /** The import statement that brings the name in. */
  importText?: string
}

export interface ImportedName {
  local: string
  /** The export's name, or `*` for the whole module. */
  exported: string
  position: number
}

export function importedNames({ importClause }: ImportDeclaration): ImportedName[] {
  const { name, namedBindings } = importClause ?? {}
  const entries = name ? [{ name, exported: 'default' }] : []
  if (namedBindings && isNamespaceImport(namedBindings)) entries.push({ name: namedBindings.name, exported: '*' })
  else {
    for (const element of namedBindings?.elements ?? []) {
      entries.push({ name: element.name, exported: (element.propertyName ?? element.name).text })
    }
  }
  return entries.map((entry) => ({ local: entry.name.text, exported: entry.exported, position: entry.name.getStart() }))
}

/** `declare global` or `declare module 'name'`. */
export function isAugmentation(statement: Statement): statement is ModuleDeclaration {
  return (
    isModuleDeclaration(statement) &&
    (!isIdentifier(statement.name) || statement.getText().startsWith('declare global'))
  )
}

/** Names what an augmentation adds, so that running an edited copy replaces the first. */
export function augmentationKey({ name, body }: ModuleDeclaration): string {
  const members = (body && isModuleBlock(body) ? body.statements : []).flatMap((statement) =>
    isVariableStatement(statement) ? variableNames(statement.declarationList) : (namedMeaning(statement)?.name ?? []),
  )
  return [name.text, ...members].join(' ')
}

function namedMeaning(statement: Statement): { name: string; meaning: Meaning } | undefined {
  if (isInterfaceDeclaration(statement) || isTypeAliasDeclaration(statement)) {
    return { name: statement.name.text, meaning: Meaning.Type }
  }
  if (isFunctionDeclaration(statement)) return statement.name && { name: statement.name.text, meaning: Meaning.Value }
  const isBoth =
    isClassDeclaration(statement) ||
    isEnumDeclaration(statement) ||
    isImportEqualsDeclaration(statement) ||
    isModuleDeclaration(statement)
  return isBoth && statement.name ? { name: statement.name.text, meaning: Meaning.Both } : undefined
}

function hasDeclareModifier(statement: Statement): boolean {
  return statement.getModifiers()?.some((modifier) => modifier.kind === SyntaxKind.DeclareKeyword) ?? false
}

/** Every name that the cell leaves to later cells. */
export function declarationsOf(file: SourceFile): Declared[] {
  const found: Declared[] = []
  for (const statement of file.statements) {
    if (isImportDeclaration(statement)) {
      const importText = statement.getText()
      for (const { local } of importedNames(statement)) {
        found.push({ name: local, meaning: Meaning.Both, form: 'fixed', ambient: false, importText })
      }
      continue
    }
    const named = namedMeaning(statement)
    if (!named || isAugmentation(statement)) continue
    const requires =
      isImportEqualsDeclaration(statement) && statement.moduleReference.kind === SyntaxKind.ExternalModuleReference
    const importText = requires ? statement.getText() : undefined
    found.push({ ...named, form: 'fixed', ambient: hasDeclareModifier(statement), importText })
  }
  for (const list of cellVariableLists(file)) {
    const blockForm = list.flags & NodeFlags.Let ? 'let' : 'fixed'
    const varForm = isTopLevel(list, file) ? 'var' : 'nested var'
    const form = isVar(list) ? varForm : blockForm
    for (const name of variableNames(list)) {
      const ambient = (getCombinedModifierFlags(list.declarations[0]) & ModifierFlags.Ambient) !== 0
      found.push({ name, meaning: Meaning.Value, form, ambient })
    }
  }
  return found
}
