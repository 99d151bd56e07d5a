// The instructions of one pass, and the registers of the values that last no longer than it does.

const FIELD_SIZE = 2 ** 10

/** A register, a word of the job past the registers, or, if negative, a temporary that has no register yet. */
export type Operand = number

export interface Instruction {
  readonly code: number
  /** Three operands, then the result or a fourth operand. */
  readonly fields: readonly Operand[]
}

export interface Encoded {
  readonly words: number[]
  /** Where the operand that outlasts the instructions is. */
  readonly kept: number
  /** One more than the highest register that a temporary has. */
  readonly registers: number
}

/** Temporaries take the registers from `firstFree` on, each from its first mention to its last. */
export function encode(instructions: readonly Instruction[], firstFree: number, kept: Operand): Encoded {
  const lastMention = new Map<Operand, Instruction>()
  for (const instruction of instructions) for (const field of instruction.fields) lastMention.set(field, instruction)
  lastMention.delete(kept)
  const assigned = new Map<Operand, number>()
  const free: number[] = []
  let registers = firstFree
  const placeOf = (operand: Operand): number => {
    if (operand < 0 && !assigned.has(operand)) assigned.set(operand, free.pop() ?? registers++)
    return assigned.get(operand) ?? operand
  }
  const words = instructions.map((instruction) => {
    const { code, fields } = instruction
    const word = [code, ...fields.map(placeOf)].reduceRight((higher, field) => higher * FIELD_SIZE + field)
    for (const field of new Set(fields))
      if (field < 0 && lastMention.get(field) === instruction) free.push(placeOf(field))
    return word
  })
  return { words, kept: placeOf(kept), registers }
}
