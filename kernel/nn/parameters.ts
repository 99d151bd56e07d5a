import { isRecord } from '../io/record.js'
import { Tensor } from '../tensor/index.js'
import { show } from '../tensor/shape.js'

/** What `model.parameters()` gives, or an array of parameters. */
export type ParameterSet = Readonly<Record<string, Tensor>> | readonly Tensor[]

/** Keeps only the first name of a tensor that has several, so that shared weights count once. */
export function withoutRepeats(named: Iterable<[string, Tensor]>): [string, Tensor][] {
  const seen = new Set<Tensor>()
  return [...named].filter(([, tensor]) => !seen.has(tensor) && seen.add(tensor))
}

/** Lists the distinct parameters with their names, which for an array are its indices. */
export function listParameters(op: string, parameters: ParameterSet): [string, Tensor][] {
  if (!isRecord(parameters) && !Array.isArray(parameters)) {
    throw new TypeError(`${op}: pass model.parameters() or an array of parameters, not ${show(parameters)}`)
  }
  const named = Object.entries(parameters)
  if (named.length === 0) throw new Error(`${op}: there are no parameters`)
  for (const [name, value] of named) {
    if (!(value instanceof Tensor && value.isParameter)) {
      throw new TypeError(`${op}: entry ${name} is not a parameter; make it with wb.parameter(tensor)`)
    }
    if (value.device !== named[0][1].device) {
      throw new Error(`${op}: the parameters must be on one device, not ${named[0][1].device} and ${value.device}`)
    }
  }
  return withoutRepeats(named)
}
