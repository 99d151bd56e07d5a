#!/usr/bin/env node
import { constants } from 'node:os'
import { Command, CommanderError, InvalidArgumentError } from 'commander'
import { warpbookVersion } from '../cells/versions.js'
import { EXIT } from './report.js'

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

const commandForJupyter = (name: string): Command =>
  program
    .command(name)
    .option('--user', 'for this user, even inside a virtual or conda environment')
    .option('--prefix <folder>', 'for the Python environment in this folder')

// Each command loads its own code, so that the kernel starts without the others'.

program
  .command('lab')
  .description('install, then open JupyterLab')
  .argument('[arguments...]', "files to open, and any of JupyterLab's own options")
  .allowUnknownOption()
  .action(async (labArguments) => (await import('./lab.js')).lab(labArguments))

commandForJupyter('install')
  .description('build and fetch what is missing, and register the kernel and the extension with Jupyter')
  .option('--device <name>', 'also register a kernel that always uses this device: cpu or cuda:N')
  .option('--no-download', 'fetch nothing')
  .action(async (options) => (await import('./install.js')).install(options))

commandForJupyter('uninstall')
  .description('remove the kernel and the extension from Jupyter')
  .action(async (options) => (await import('./install.js')).uninstall(options))

commandForJupyter('doctor')
  .description('check the addon, the libraries, the GPU and Jupyter, and say how to mend what fails')
  .action(async (options) => (await import('./doctor.js')).doctor(options))

program
  .command('run')
  .description('run a notebook on a fresh kernel and save its outputs')
  .argument('<notebook>')
  .option('-o, --output <file>', 'save here instead, even if a cell fails')
  .option('--timeout <seconds>', 'the limit for each cell (default: none)', amount)
  .hook('preAction', exitOnSignals)
  .action(async (path, options) => (await import('./run.js')).run(path, options))

program
  .command('test')
  .description('rerun notebooks on fresh kernels, and compare the numbers with their saved outputs')
  .argument('<notebooks...>', 'files, or folders to search')
  .option('--rtol <share>', 'the relative tolerance (default: 1e-4)', amount)
  .option('--atol <amount>', 'the absolute tolerance (default: 1e-6)', amount)
  .option('--timeout <seconds>', 'the limit for each cell, or 0 for none (default: 600)', amount)
  .option('--sanitize-with <file>', "patterns to replace before comparing, in nbval's format")
  .option('--lax', 'compare only the cells marked nbval-check-output')
  .option('-u, --update', 'save the new outputs of notebooks that differ')
  .option('--junit <file>', 'also write a JUnit XML report')
  .hook('preAction', exitOnSignals)
  .action(async (paths, options) => (await import('./test.js')).test(paths, options))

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
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : EXIT.couldNotRun)
  console.error(`warpbook: ${(error as Error).message}`)
  process.exit(EXIT.failed)
}
