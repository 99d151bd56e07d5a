// What the kernelspec runs: `warpbook kernel` without the time it takes to load the command-line parser.
import { startKernel } from './kernel.js'

await startKernel(process.argv[2])
