import type { Raw } from '../work.js'
import { addressOf, type Commands, type Word } from './commands.js'

/** The user's kernel becomes a device function behind ours, so that C++ checks and converts its arguments. */
export function rawCommands({
  name,
  source: definition,
  grid,
  block,
  sharedBytes,
  resultBytes,
  parameters,
}: Raw): Commands {
  const declared = parameters.map(
    (type, i) => `${type === 'number' ? 'double' : `${i ? 'const ' : ''}wb::${type}*`} p${i}`,
  )
  const source = [
    '#include "scalar.h"',
    '#undef __global__',
    '#undef __launch_bounds__',
    '#define __global__ __device__',
    '#define __launch_bounds__(...)',
    definition,
    '#line 1 "the call"',
    `extern "C" __attribute__((global)) void warpbookEntry(${declared.join(', ')}) { ${name}(${parameters.map((_, i) => `p${i}`).join(', ')}); }`,
  ].join('\n')
  const words = parameters.map((type, slot): Word => (type === 'number' ? { slot, type: 'f64' } : addressOf(slot)))
  const call = { source, entry: 'warpbookEntry', grid, block, sharedBytes, words }
  return { commands: [{ clear: addressOf(0), bytes: resultBytes }, call], scratchBytes: 0 }
}
