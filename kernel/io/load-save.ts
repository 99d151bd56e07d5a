import { extname } from 'node:path'
import { optionsOf } from '../tensor/arguments.js'
import { Tensor } from '../tensor/index.js'
import { show } from '../tensor/shape.js'
import { MAX_TREE_DEPTH, MAX_TREE_ENTRIES } from '../tensor/tree-limits.js'
import { readFile, replaceFile } from './bytes.js'
import { aboutFile, FileError, quote } from './file-error.js'
import { readNpy, writeNpy } from './npy.js'
import { readNpz, writeNpz } from './npz.js'
import { isRecord } from './record.js'
import { readSafetensors, writeSafetensors } from './safetensors.js'

/** Options of `load`. */
export interface LoadOptions {
  /** Where the tensors go. The default device if left out. */
  device?: string
}

/** Options of `save`. */
export interface SaveOptions {
  /** Deflates the arrays of a `.npz` file, as NumPy's `savez_compressed` does. */
  compress?: boolean
}

/** Tensors by name. Records may nest: `{ model: { bias } }` is saved under the name `model.bias`. */
export interface TensorTree {
  readonly [name: string]: Tensor | TensorTree
}

function formatOf(path: string): '.npy' | '.npz' | '.safetensors' {
  const suffix = extname(path).toLowerCase()
  if (suffix === '.npy' || suffix === '.npz' || suffix === '.safetensors') return suffix
  const hint = suffix === '.csv' || suffix === '.tsv' ? '; readCsv reads tables' : ''
  throw new FileError(`the name must end in .npy, .npz or .safetensors${hint}`)
}

function flatten(root: unknown): Map<string, Tensor> {
  const found = new Map<string, Tensor>()
  let entries = 0
  const visit = (tree: unknown, prefix: string, depth: number): void => {
    if (depth > MAX_TREE_DEPTH)
      throw new FileError(`records are nested more than ${MAX_TREE_DEPTH} deep, or one contains itself`)
    if (!isRecord(tree)) {
      const kind = show(tree)
      if (prefix === '') throw new FileError(`this format holds a record of tensors, such as { x }, not ${kind}`)
      throw new FileError(`${quote(prefix.slice(0, -1))} must be a tensor or a record of tensors, not ${kind}`)
    }
    for (const [key, value] of Object.entries(tree)) {
      if (++entries > MAX_TREE_ENTRIES)
        throw new FileError(`the records have more than 2^${Math.log2(MAX_TREE_ENTRIES)} entries`)
      const name = prefix + key
      if (!(value instanceof Tensor)) visit(value, `${name}.`, depth + 1)
      else if (found.has(name)) throw new FileError(`two tensors have the name ${quote(name)}`)
      else found.set(name, value)
    }
  }
  visit(root, '', 0)
  return found
}

/**
 * Reads a `.npy` file as a tensor, or a `.npz` or `.safetensors` file as a record of tensors.
 * Element types that Warpbook lacks are widened without loss, such as int16 to int32.
 *
 * @example
 * const { pixels, labels } = wb.load('data/digits.npz')
 */
export function load(path: `${string}.npy`, options?: LoadOptions): Tensor
/** Reads a `.npz` or `.safetensors` file as a record of tensors. */
export function load(path: `${string}.${'npz' | 'safetensors'}`, options?: LoadOptions): Record<string, Tensor>
/** Reads a `.npy` file as a tensor, or a `.npz` or `.safetensors` file as a record of tensors. */
export function load(path: string, options?: LoadOptions): Tensor | Record<string, Tensor>
export function load(path: string, options?: LoadOptions): Tensor | Record<string, Tensor> {
  const { device } = optionsOf('load', options, ['device'])
  return aboutFile('load', path, () => {
    const format = formatOf(path)
    return readFile(path, (source) => {
      if (format === '.npy') return readNpy(source, device)
      return Object.fromEntries(format === '.npz' ? readNpz(source, device) : readSafetensors(source, device))
    })
  })
}

/**
 * Writes a tensor to a `.npy` file, or a record of tensors to a `.npz` or `.safetensors` file.
 * If the save fails, a file that was already at the path stays whole.
 *
 * @example
 * wb.save('weights.safetensors', model.stateDict())
 */
export function save(path: string, value: Tensor | TensorTree, options?: SaveOptions): void {
  const { compress = false } = optionsOf('save', options, ['compress'])
  aboutFile('save', path, () => {
    const format = formatOf(path)
    if (compress && format !== '.npz') throw new FileError('only .npz files can be compressed')
    replaceFile(path, (sink) => {
      if (format === '.npz') writeNpz(sink, [...flatten(value)], compress)
      else if (format === '.safetensors') writeSafetensors(sink, [...flatten(value)])
      else if (value instanceof Tensor) writeNpy(sink, value)
      else throw new FileError('a .npy file holds one tensor; .npz and .safetensors hold records')
    })
  })
}
