import { availableParallelism } from 'node:os'
import { finishCompiling, startCompiling } from '../../kernel/engine/cuda/compiler.js'

/** Each source's machine code, compiled side by side and with no cache. */
export function compile(sources, capability) {
  const jobs = []
  const cubins = []
  for (const source of sources) {
    jobs.push(startCompiling(source, capability))
    if (jobs.length === availableParallelism()) cubins.push(finishCompiling(jobs.shift()))
  }
  return [...cubins, ...jobs.map(finishCompiling)]
}
