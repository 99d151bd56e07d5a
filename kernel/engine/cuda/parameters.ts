// The fields of a generated Program, and how its code reaches memory through them. Sizes, strides, offsets and
// numbers are all fields, so the source depends only on the form of each access.
import { type ComputeType, type StoredType, storedBytes } from '../dtype.js'
import { isConstant, isContiguous, type Layout, split } from '../layout.js'
import type { Kernel } from '../work.js'
import { addressOf, divisorWords, type Word } from './commands.js'
import { PACK } from './geometry.js'

/** The arguments that the functions of cuda/access.h take for one layout. */
export interface Access {
  readonly form: 'ALIGNED' | 'REPEATED' | 'SPACED' | 'SCATTERED'
  readonly layout: string
  readonly index: string
}

/** What is the same for every row, as class weights are, can be found from the place along it, with no division. */
export function layoutAlongRows(
  { space: { outer, length, inner }, reductions }: Kernel,
  layout: Layout,
): Layout | null {
  const parts = reductions > 0 && inner === 1 && outer > 1 ? split(layout, [outer, length]) : null
  return parts && isConstant(parts[0]) ? { ...parts[1], offset: layout.offset } : null
}

export class Parameters {
  readonly fields: string[] = []
  readonly words: Word[] = []
  /** Whether every pack begins at a multiple of four. */
  private readonly startsAligned: boolean

  constructor(private readonly kernel: Kernel) {
    const { outer, length, inner } = kernel.space
    const run = inner > 1 ? inner : outer > 1 ? length : PACK
    this.startsAligned = kernel.reductions === 0 || run % PACK === 0
  }

  number(slot: number, type: ComputeType): string {
    return this.add(type, [{ slot, type }])
  }

  integer(value: number): string {
    return this.add('i64', [value])
  }

  pointer(slot: number, stored: StoredType, offset: number, qualifier: 'const ' | ''): string {
    return this.add(`${qualifier}${stored}*`, [addressOf(slot, offset * storedBytes[stored])])
  }

  /** Only a kernel with one row has somewhere to post, but all have the field, so that they share their code. */
  mailbox(): string {
    const { outer, inner } = this.kernel.space
    return this.add('Mailbox', outer * inner === 1 ? [addressOf('mailbox'), 'signal'] : [0, 0])
  }

  fault(): string {
    return this.add('Fault*', [addressOf('fault')])
  }

  /** A function from a flat index to an index, leaving out the offset. */
  layout({ dims, strides, offset }: Layout): string {
    if (dims.length > 0 && isContiguous({ dims, strides, offset })) return 'Dense()'
    const words = dims.flatMap((_, fromLast) => {
      const axis = dims.length - 1 - fromLast
      return axis === 0 ? [strides[axis]] : [strides[axis], ...divisorWords(dims[axis])]
    })
    return this.add(`Strided<${Math.max(1, dims.length)}>`, dims.length > 0 ? words : [0])
  }

  /** For a pack at `place`. */
  access(layout: Layout): Access {
    const along = layoutAlongRows(this.kernel, layout)
    if (along) return this.accessFrom(along, 'place.along', true)
    return this.accessFrom(layout, 'place.flat', this.startsAligned)
  }

  private accessFrom(layout: Layout, index: string, startsAligned: boolean): Access {
    const { dims, strides, offset } = layout
    const last = dims.length - 1
    const { length, inner } = this.kernel.space
    const packRun = this.kernel.reductions === 0 ? 0 : inner > 1 ? inner : length
    const staysInRun = last <= 0 || (startsAligned && dims[last] % PACK === 0) || dims[last] % packRun === 0
    const isAligned = startsAligned && [offset, ...strides.slice(0, -1)].every((step) => step % PACK === 0)
    const step = strides[last] ?? 0
    const form = !staysInRun ? 'SCATTERED' : step === 0 ? 'REPEATED' : step === 1 && isAligned ? 'ALIGNED' : 'SPACED'
    return { form, layout: this.layout(layout), index }
  }

  private add(type: string, words: Word[]): string {
    const name = `p${this.fields.length}`
    this.fields.push(`alignas(8) ${type} ${name};`)
    this.words.push(...words)
    return name
  }
}
