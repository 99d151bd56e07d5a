// Builds the prebuilt JupyterLab extension into extension/labextension, with Node alone.
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const extension = fileURLToPath(new URL('../extension', import.meta.url))
const { resolve } = createRequire(import.meta.url)

/**
 * The views that the kernel shares with the extension load their libraries through Node; here they are bundled.
 * @type {import('esbuild').Plugin}
 */
const bundledLibraries = {
  name: 'bundled-libraries',
  setup(builder) {
    builder.onResolve({ filter: /^\.\/libraries\.js$/ }, () => ({ path: join(extension, 'src/libraries.ts') }))
  },
}

rmSync(join(extension, 'lib'), { recursive: true, force: true })
await build({
  entryPoints: ['index.ts', 'mime.ts'].map((name) => join(extension, 'src', name)),
  outdir: join(extension, 'lib'),
  bundle: true,
  splitting: true,
  format: 'esm',
  target: 'es2022',
  // JupyterLab's builder bundles the libraries, so that it can list their licences beside the result.
  packages: 'external',
  plugins: [bundledLibraries],
})

const builder = resolve('@jupyter/builder/lib/build-labextension.js')
const corePackage = resolve('@jupyterlab/core-meta/core.package.json')
execFileSync(process.execPath, [builder, '--core-package-file', corePackage, extension], {
  stdio: 'pipe',
  encoding: 'utf8',
})
