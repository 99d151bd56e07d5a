// Where Jupyter looks for kernels and extensions, and what Warpbook puts there.
import { homedir } from 'node:os'
import { delimiter, join, resolve } from 'node:path'
import { packageRoot } from '../engine/libraries.js'
import { venv } from './python.js'

export interface Place {
  user?: boolean
  prefix?: string
}

export const KERNEL_PROGRAM: string = join(packageRoot, 'dist/jupyter/main.js')
export const BUILT_EXTENSION: string = join(packageRoot, 'extension/labextension')

export const kernelFolder = (dataFolder: string, name = 'warpbook'): string => join(dataFolder, 'kernels', name)
export const extensionFolder = (dataFolder: string): string => join(dataFolder, 'labextensions', 'warpbook')

/** The folder among those Jupyter searches that the options and the environment ask for. */
export function dataFolderOf({ user, prefix }: Place): string {
  if (user && prefix !== undefined) throw new Error('give --user or --prefix, not both')
  const { JUPYTER_DATA_DIR, VIRTUAL_ENV, CONDA_PREFIX, XDG_DATA_HOME } = process.env
  const environment = prefix ?? (user || JUPYTER_DATA_DIR ? undefined : VIRTUAL_ENV || CONDA_PREFIX)
  if (environment) return resolve(environment, 'share', 'jupyter')
  return resolve(JUPYTER_DATA_DIR || join(XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'jupyter'))
}

/** The one folder that the options name, or else each that a Jupyter started from this shell may search. */
export function searchedFolders(place: Place): string[] {
  if (place.user || place.prefix !== undefined) return [dataFolderOf(place)]
  const prefixes = [venv, '/usr/local', '/usr'].map((prefix) => ({ prefix }))
  const listed = process.env.JUPYTER_PATH?.split(delimiter).filter(Boolean) ?? []
  return [...listed, ...[{}, { user: true }, ...prefixes].map(dataFolderOf)]
}
