#!/usr/bin/env node
import { Command } from 'commander'
import { warpbookVersion } from '../cells/versions.js'

const program = new Command('warpbook')
  .description('A TypeScript Jupyter kernel with a CUDA tensor module and rich displays preloaded')
  .version(warpbookVersion)
  .enablePositionalOptions()

// Each command loads its own code, so that the kernel starts without the others'.

program
  .command('lab')
  .description('register the kernel and the extension, then open JupyterLab')
  .argument('[arguments...]', "files to open, and any of JupyterLab's own options")
  .allowUnknownOption()
  .action(async (labArguments) => (await import('./lab.js')).lab(labArguments))

program
  .command('install')
  .description('register the kernel and the JupyterLab extension with Jupyter')
  .option('--user', 'for this user, even inside a virtual or conda environment')
  .option('--prefix <folder>', 'for the Python environment in this folder')
  .action(async (options) => (await import('./install.js')).install(options))

program
  .command('kernel')
  .description('run the kernel on the ports in a Jupyter connection file')
  .argument('<connection-file>')
  // Some front ends pass on their own arguments.
  .allowExcessArguments()
  .allowUnknownOption()
  .action(async (connectionFile) => (await import('../jupyter/kernel.js')).startKernel(connectionFile))

try {
  await program.parseAsync()
} catch (error) {
  program.error(`warpbook: ${(error as Error).message}`)
}
