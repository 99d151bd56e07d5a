#!/usr/bin/env node
import { constants } from 'node:os'
import { Command, CommanderError, InvalidArgumentError } from 'commander'
import { warpbookVersion } from '../cells/versions.js'

/** 1 is kept for a notebook or a check that failed. */
const COULD_NOT_RUN = 2

function amount(text: string): number {
  const value = Number(text)
  if (text.trim() === '' || !(value >= 0)) throw new InvalidArgumentError('It must be a number, 0 or more.')
  return value
}

/** Exiting, unlike dying of the signal, removes the kernel's temporary files. */
function exitOnSignals(): void {
  for (const signal of ['SIGINT', 'SIGTERM'] as const)
    process.on(signal, () => process.exit(128 + constants.signals[signal]))
}

const program = new Command('warpbook')
  .description('A TypeScript Jupyter kernel with a CUDA tensor module and rich displays preloaded')
  .version(warpbookVersion)
  .enablePositionalOptions()
  .exitOverride()

// Each command loads its own code, so that the kernel starts without the others'.

program
  .command('lab')
  .description('install, then open JupyterLab')
  .argument('[arguments...]', "files to open, and any of JupyterLab's own options")
  .allowUnknownOption()
  .action(async (labArguments) => (await import('./lab.js')).lab(labArguments))

program
  .command('install')
  .description('build what is missing, and register the kernel and the JupyterLab extension with Jupyter')
  .option('--user', 'for this user, even inside a virtual or conda environment')
  .option('--prefix <folder>', 'for the Python environment in this folder')
  .action(async (options) => (await import('./install.js')).install(options))

program
  .command('run')
  .description('run a notebook on a fresh kernel and save its outputs')
  .argument('<notebook>')
  .option('-o, --output <file>', 'save here instead, even if a cell fails')
  .option('--timeout <seconds>', 'the limit for each cell (default: none)', amount)
  .hook('preAction', exitOnSignals)
  .action(async (path, options) => (await import('./run.js')).run(path, options))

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
  // Commander has already printed its own errors, and the help.
  const isCommanders = error instanceof CommanderError
  if (!isCommanders) console.error(`warpbook: ${(error as Error).message}`)
  process.exit(isCommanders && error.exitCode === 0 ? 0 : COULD_NOT_RUN)
}
