// Where the shared libraries that are loaded at run time may be.
import { existsSync, readdirSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const packageRoot: string = fileURLToPath(new URL('../..', import.meta.url))

const environments = (): string[] =>
  [join(packageRoot, '.venv'), process.env.VIRTUAL_ENV, process.env.CONDA_PREFIX].filter((path) => path !== undefined)

function sitePackages(environment: string): string[] {
  const lib = join(environment, 'lib')
  const pythons = existsSync(lib) ? readdirSync(lib).filter((name) => name.startsWith('python3')) : []
  return pythons.map((python) => join(lib, python, 'site-packages'))
}

/** Paths to try for a library, best first. The last is its bare name, for the system's loader to find. */
export function candidates(file: string, folderInWheel: string, otherFolders: readonly string[] = []): string[] {
  const folders = [
    ...(process.env.WARPBOOK_LIBRARY_PATH?.split(delimiter).filter(Boolean) ?? []),
    ...environments().flatMap((environment) => [
      ...sitePackages(environment).map((packages) => join(packages, folderInWheel)),
      join(environment, 'lib'),
    ]),
    ...otherFolders,
  ]
  return [...folders.map((folder) => join(folder, file)).filter((path) => existsSync(path)), file]
}

/** Calls `load` on each path until one works. */
export function loadFirst<T>(paths: readonly string[], load: (path: string) => T, remedy: string): T {
  const failures: string[] = []
  for (const path of paths) {
    try {
      return load(path)
    } catch (error) {
      failures.push((error as Error).message)
    }
  }
  throw new Error(`${remedy}\n${failures.map((failure) => `  ${failure}`).join('\n')}`)
}
