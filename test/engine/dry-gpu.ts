// A GPU that schedules and generates code like a real one but runs nothing, so these tests need no card.
import { commandsOf } from '../../kernel/engine/cuda/backend.js'
import { revisits, totals } from '../../kernel/engine/cuda/geometry.js'
import { interpretedCommands } from '../../kernel/engine/cuda/interpreter/job.js'
import { Device } from '../../kernel/engine/device.js'
import * as wb from '../../kernel/index.js'
import { wrap } from '../../kernel/tensor/tensor.js'
import { Variable } from '../../kernel/tensor/variable.js'

export function dryGpu(capability = 90) {
  const target = { capability, multiprocessors: 132 }
  const sources = new Set<string>()
  let nextAddress = 0
  const device = new Device({
    info: { device: 'cuda:0', name: 'dry', totalMemory: 2 ** 40, processors: 132, architecture: `sm_${capability}` },
    multipliesHalves: true,
    slackBytes: 2 ** 31,
    faultAddress: 0,
    allocate: () => ++nextAddress,
    free() {},
    freeBytes: () => 2 ** 40,
    write() {},
    // Counts read as 1, and the record of failed checks as empty.
    read: (_, targets) => targets.map((into) => into.fill(0).fill(into.length > 8 ? 0 : 1, 0, 1)),
    synchronize() {},
    revisits: (space) => revisits(space, target),
    totals: (space) => totals(space, target),
    prepare(works) {
      const commands = works.flatMap((work) => commandsOf(work, target)?.commands ?? [])
      for (const command of commands) if ('source' in command) sources.add(command.source)
      // This throws if the interpreter lacks an op.
      for (const work of works) if (work.kind === 'kernel') interpretedCommands(work, target)
      return works.map(() => ({ scratchBytes: 0, run() {} }))
    },
    pace() {},
    time: () => 0,
  })

  function stored(shape, dtype: wb.DType = 'float32') {
    const size = shape.reduce((product, dim) => product * dim, 1)
    return wrap(
      new Variable(
        device.upload(dtype, size, () => {}),
        shape,
      ),
    )
  }

  /** The steps that `work` and its pending results take. */
  function stepsOf(work) {
    device.flush([])
    const steps = []
    device.observer = (step) => steps.push(step)
    work()
    device.flush([])
    device.observer = null
    return steps
  }

  return { device, sources, stored, stepsOf, parameter: (shape, dtype?) => wb.parameter(stored(shape, dtype)) }
}
