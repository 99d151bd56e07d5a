// Writes a kernel as the Program that the skeletons run; cuda/map.h describes its parts.
import { storedBytes } from '../dtype.js'
import { goalsOf, HANDED_OVER, type Kernel, type Store, type Value } from '../work.js'
import { indexTypeFor, type Word } from './commands.js'
import { PACK } from './geometry.js'
import { Parameters } from './parameters.js'

const nameOf = ({ id, level }: Value): string => (level === 'element' ? `v${id}` : `shared.v${id}`)
const struct = (name: string, members: readonly string[]): string => `struct ${name} { ${members.join(' ')} };`
const method = (signature: string, body: readonly string[]): string =>
  [`WB_INLINE ${signature} {`, ...body.map((line) => `  ${line}`), '}'].join('\n')

function reducerOf({ name, source, args }: Value): string {
  return `${source ? 'user' : 'reducer'}::${name}<${args[0].type}, 1>`
}

/** The latest of a kernel's four-byte row results, which is the one that a program is likeliest to read. */
export const postedStore = ({ stores }: Kernel): Store | undefined =>
  stores.findLast(({ level, stored }) => level === 'row' && storedBytes[stored] === 4)

class ProgramWriter {
  readonly parameters: Parameters
  private readonly inputs: string[] = []
  private readonly keepers: string[] = []
  private readonly loads: string[] = []
  private readonly commonLoads: string[] = []
  private readonly prefetches: string[] = []
  private readonly puts: string[] = []
  private readonly takes: string[] = []
  private stagedBytes = 0
  private readonly expressions: string[]

  constructor(
    private readonly kernel: Kernel,
    private readonly staged: readonly Value[],
  ) {
    this.parameters = new Parameters(kernel)
    this.expressions = kernel.values.map((value) => this.expressionOf(value))
  }

  write(name: string): string {
    const { values, stores, reductions, phases, extent, total } = this.kernel
    const elementStores = stores.filter((store) => store.level === 'element')
    const rowStores = stores.filter((store) => store.level === 'row')
    const members = [
      `using Index = ${indexTypeFor(extent)};`,
      `static constexpr int reductions = ${reductions}, phases = ${phases};`,
      struct(
        'Shared',
        values.filter(({ level }) => level !== 'element').map(({ type, id }) => `${type} v${id};`),
      ),
      struct('Inputs', [...this.inputs, method('void keepPacked()', this.keepers)]),
      struct(
        'Output',
        elementStores.map(({ value, slot }) => `${value.type} s${slot};`),
      ),
      method('void begin(Shared& shared, Index row) const', this.sharedValues(0)),
      method('Inputs load(const Place<Index>& place) const', ['Inputs inputs;', ...this.loads, 'return inputs;']),
      method('void loadCommon(Inputs& inputs, const Place<Index>& place) const', this.commonLoads),
      method('void prefetch(Index flat, Index count) const', this.prefetches),
      ...Array.from({ length: phases }, (_, phase) => this.phase(phase)).flat(),
      method(
        'void end(const Shared& shared, Index row) const',
        rowStores.map((store) => {
          const value = `narrow<${store.stored}>(${nameOf(store.value)})`
          return `${this.target(store)}[row] = ${store === postedStore(this.kernel) ? `${this.parameters.mailbox()}.post(${value})` : value};`
        }),
      ),
    ]
    if (this.staged.length > 0)
      members.push(
        `template <class Tile> ${method('void stage(const Tile& tile) const', this.puts)}`,
        `template <class Tile> ${method('void unstage(const Tile& tile, Inputs& inputs, const Place<Index>& place) const', this.takes)}`,
      )
    if (total)
      members.push(
        method(`${total.result.type} result(const Shared& shared) const`, [`return ${nameOf(total.result)};`]),
      )
    return `struct ${name} {\n${[...this.parameters.fields, ...members].join('\n')}\n};`
  }

  private target({ slot, stored, layout }: Store): string {
    return this.parameters.pointer(slot, stored, layout.offset, '')
  }

  private sharedValues(phase: number): string[] {
    return this.kernel.values
      .filter((value) => value.level !== 'element' && value.phase === phase && value.kind !== 'reduce')
      .map((value) => `${nameOf(value)} = ${this.expressions[value.id]};`)
  }

  private phase(phase: number): string[] {
    const { reduces, stores, checks } = goalsOf(this.kernel, phase)
    const states = reduces.length > 0 ? `States${phase}` : 'NoStates'
    const tag = `Phase<${phase}>`
    const needed = new Set([...reduces.map(({ args }) => args[0]), ...stores.map(({ value }) => value), ...checks])
    for (const value of needed) if (value.level === 'element') for (const arg of value.args) needed.add(arg)

    const pack = 'const Shared& shared, const Inputs& inputs, const Place<Index>& place'
    const element = method(
      `void element(${tag}, ${pack}, int k, Index along, ${states}& states, Output& output) const`,
      [
        'const bool exists = k < place.count;',
        ...this.kernel.values
          .filter((value) => value.level === 'element' && needed.has(value))
          .map((value) => `const ${value.type} ${nameOf(value)} = ${this.expressions[value.id]};`),
        ...reduces.map(
          ({ id, args }) => `if (exists) states.r${id}.add(0, ${nameOf(args[0])}, along, ${nameOf(args[1])});`,
        ),
        ...stores.map(({ slot, value }) => `output.s${slot} = ${nameOf(value)};`),
      ],
    )
    const store = method(
      `void store(${tag}, const Place<Index>& place, const Pack<Output>& outputs) const`,
      stores.map((store) => {
        const { form, layout, index } = this.parameters.access(store.layout)
        const values = Array.from({ length: PACK }, (_, k) => `outputs.at[${k}].s${store.slot}`).join(', ')
        return `wb::store<IS_ALIGNED ? ALIGNED : ${form}>(${this.target(store)}, ${layout}, ${index}, place.count, Pack<${store.value.type}>{{${values}}});`
      }),
    )
    const hasStores = `static constexpr __device__ bool stores(${tag}) { return ${stores.length > 0}; }`
    const start =
      reduces.length > 0 ? this.reducing(phase, reduces) : [method(`NoStates start(${tag}) const`, ['return {};'])]
    return [...start, element, `template <bool IS_ALIGNED = false> ${store}`, hasStores]
  }

  private reducing(phase: number, reduces: readonly Value[]): string[] {
    const states = `States${phase}`
    const each = (line: (state: string, setting: string, reduce: Value) => string): string[] =>
      reduces.map((reduce) => line(`r${reduce.id}`, nameOf(reduce.args[1]), reduce))
    return [
      // States move between threads in whole words, so even a one-byte reducer takes one.
      struct(states, [
        ...each((state, _, reduce) => `union { ${reducerOf(reduce)} ${state}; u32 ${state}Word; };`),
        method(
          'void start()',
          each((state) => `${state}.start(0);`),
        ),
        method(
          'void settle()',
          reduces.filter(({ name, source }) => name === 'termSum' && !source).map(({ id }) => `r${id}.settle();`),
        ),
        method(
          `void merge(const ${states}& other, const Shared& shared)`,
          each((state, setting) => `${state}.merge(0, other.${state}, 0, ${setting});`),
        ),
      ]),
      method(`${states} start(Phase<${phase}>) const`, [`${states} states = {};`, 'states.start();', 'return states;']),
      method(`void finish(Phase<${phase}>, Shared& shared, const ${states}& states, Index row, i64 count) const`, [
        ...each((state, setting, reduce) => `${nameOf(reduce)} = states.${state}.finish(0, count, ${setting});`),
        ...this.sharedValues(phase + 1),
      ]),
    ]
  }

  private expressionOf(value: Value): string {
    const { parameters } = this
    const { kind, type, level, slot, stored } = value
    const args = value.args.map(nameOf)
    const exists = level === 'element' ? 'exists' : 'true'
    switch (kind) {
      case 'constant':
        return parameters.number(slot, type)
      case 'op':
        return `${value.source ? 'user' : 'scalar'}::${value.name}(${args.join(', ')})`
      case 'cast':
        return `convert<${type}>(${args[0]})`
      case 'gather': {
        const index = `Index(${args[0]}) + Index(${args[1]}) * Index(${parameters.integer(value.stride)})`
        return `${exists} ? widen(read<${stored}>(${parameters.pointer(slot, stored, 0, 'const ')} + (${index}))) : ${type}(0)`
      }
      case 'check': {
        const report = `report(${parameters.fault()}, ${args[3]}, f64(${args[2]}), f64(${args[0]}))`
        return `${args[1]} ? ${args[0]} : (${exists} ? ${report} : void(), ${type}(0))`
      }
      case 'reduce':
        return ''
      default:
        return level === 'element' ? this.fromPack(value) : this.fromRow(value)
    }
  }

  private fromRow({ kind, type, level, slot, stored, layout, args }: Value): string {
    const { parameters } = this
    const index = level === 'row' ? `${parameters.layout(layout)}(row)` : '0'
    if (kind === 'load')
      return `widen(read<${stored}>(${parameters.pointer(slot, stored, layout.offset, 'const ')} + ${index}))`
    const position = `${parameters.integer(layout.offset)} + ${index}`
    if (kind === 'iota') return `${type}(${position})`
    return `philoxWord(u64(${nameOf(args[0])}), u64(${nameOf(args[1])}) + ${position})`
  }

  private fromPack(value: Value): string {
    const { parameters } = this
    const { id, kind, type, slot, stored, args } = value
    if (slot === HANDED_OVER) {
      this.inputs.push(`Pack<${type}> results;`)
      return 'inputs.results.at[k]'
    }
    const { form, layout, index } = parameters.access(value.layout)
    const { offset } = value.layout
    if (kind === 'iota')
      return `${type}(Index(${parameters.integer(offset)}) + locate<${form}>(${layout}, ${index}, k))`
    const pointer = kind === 'load' ? parameters.pointer(slot, stored, offset, 'const ') : ''
    if (this.staged.includes(value)) {
      this.inputs.push(`Loaded<ALIGNED, ${stored}> v${id};`)
      this.puts.push(`tile.template put<${this.stagedBytes}>(${pointer}, ${layout});`)
      this.takes.push(`tile.template take<${this.stagedBytes}>(inputs.v${id}, place);`)
      this.stagedBytes += storedBytes[stored]
      return `widen(inputs.v${id}.at(k))`
    }
    if (pointer && layout === 'Dense()' && index === 'place.flat')
      this.prefetches.push(`wb::prefetch(${pointer}, flat, count);`)
    const [seed, firstWord] = args.map((arg) => `u64(${parameters.number(arg.slot, 'i64')})`)
    const call = pointer
      ? `wb::load<${form}>(${pointer}, ${layout}, ${index}, place.count)`
      : `draw<${form}>(${seed}, ${firstWord} + ${parameters.integer(offset)}, ${layout}, ${index})`
    this.inputs.push(`Loaded<${form}, ${stored}> v${id};`)
    if (index !== 'place.along') this.keepers.push(`v${id}.keepPacked();`)
    const loads = index === 'place.along' ? this.commonLoads : this.loads
    loads.push(`inputs.v${id} = ${call};`)
    return `widen(inputs.v${id}.at(k))`
  }
}

/** The source up to and including the Program and that of any total, their names, and the words that fill them in. */
export function programOf(
  kernel: Kernel,
  skeleton: string,
  staged: readonly Value[] = [],
): { source: string; names: string[]; words: Word[] } {
  const kernels = kernel.total ? [kernel, kernel.total.kernel] : [kernel]
  const names = ['Program', 'Total'].slice(0, kernels.length)
  const writers = kernels.map((each) => new ProgramWriter(each, staged))
  const programs = writers.map((writer, i) => writer.write(names[i]))
  const values = kernels.flatMap((each) => each.values)
  const has = (kind: Value['kind']): boolean => values.some((value) => value.kind === kind)
  const headers = [skeleton, has('reduce') ? 'reducers.h' : 'scalar.h', ...(has('check') ? ['fault.h'] : [])]
  const definitions = [...new Set(values.map((value) => value.source))].filter(Boolean)
  const source = [
    ...headers.map((header) => `#include "${header}"`),
    'using namespace wb;',
    ...definitions.map((definition) => `namespace user {\n${definition}\n#line 1 "kernel.cu"\n}`),
    ...programs,
  ]
  return { source: source.join('\n'), names, words: writers.flatMap(({ parameters }) => parameters.words) }
}
