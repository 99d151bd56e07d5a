import { inspect } from 'node:util'
import { runInThisContext } from 'node:vm'
import { type Bundle, finishCell, setDisplayHost, startCell } from '../display/host.js'
import { resetAfterInterrupt } from '../engine/interrupt.js'
import { CELL_PARAMETERS, type Completeness, type Completions, DISPLAY_NAMES, type RunnableCell } from './compiled.js'
import type { CompilerClient } from './compiler-client.js'
import { jupyter, prompt, requireFrontEnd } from './front-end.js'
import { Importer } from './importer.js'
import { acceptInterrupts, Interrupted, isInterruptEcho, setForeground } from './interrupt.js'
import { nameLargestVariables } from './largest.js'
import { isTensor, loadDisplays, loadedTensors, loadTensors, synchronizeDevices } from './libraries.js'
import { CellLink, cellArguments } from './link.js'
import { operators } from './operators.js'
import { currentFrontEnd, enterRun, type FrontEnd, hideRun, type Run, setLatestRun } from './run.js'
import { type Failure, failureOf, mapStacksToCells, rejectionOf, rememberCell } from './traceback.js'
import { beginDeclarations, defineLazy, endDeclarations, peek } from './variables.js'

/** How a cell ended. A cell whose last statement has no value has neither field. */
export interface Outcome {
  result?: Bundle
  failure?: Failure
}

function preload(): void {
  defineLazy('wb', loadTensors)
  defineLazy('Tensor', () => loadTensors().Tensor)
  for (const name of DISPLAY_NAMES) defineLazy(name, () => loadDisplays()[name])
  defineLazy('jupyter', () => jupyter)
  defineLazy('prompt', () => prompt)
  setDisplayHost({
    show: (bundle, displayId) => requireFrontEnd().show(bundle, displayId),
    update: (bundle, displayId) => requireFrontEnd().update(bundle, displayId),
    onComm: (target, open) => requireFrontEnd().onComm(target, open),
  })
}

function reportUncaught(error: unknown): void {
  if (isInterruptEcho(error)) return
  const { name, traceback } = failureOf(error)
  currentFrontEnd()?.write('stderr', `${name === 'Uncaught' ? '' : 'Uncaught '}${traceback.join('\n')}\n`)
}

function bundleOf(value: unknown): Bundle | undefined {
  if (value === undefined) return undefined
  hideRun(value)
  // The tensor module's reports, such as a profile, are plain objects with a tag of their own.
  const isReport = Object.hasOwn(Object(value), Symbol.toStringTag) && loadedTensors !== undefined
  const displaysItself = isTensor(value) || isReport || Symbol.for('Jupyter.display') in Object(value)
  const rich = displaysItself ? loadDisplays().bundleOf(value) : undefined
  return rich ?? { data: { 'text/plain': inspect(value) }, metadata: {} }
}

/** Lets live views send their last state, and waits for the device so that its errors belong to this cell. */
function settle(): void {
  try {
    finishCell()
  } finally {
    synchronizeDevices()
  }
}

/** The variables and types of one notebook. It takes over the process's globals, so there is one to a process. */
export class Notebook {
  private readonly importer: Importer
  private unnumberedCells = 0

  constructor(
    directory: string,
    private readonly compiler: CompilerClient,
  ) {
    this.importer = new Importer(directory)
    preload()
    mapStacksToCells()
    acceptInterrupts()
    process.on('uncaughtException', reportUncaught).on('unhandledRejection', reportUncaught)
  }

  /** Checks and runs a cell. `number` is its execution count, if it has one. */
  async execute(code: string, frontEnd: FrontEnd, number?: number): Promise<Outcome> {
    const label = number === undefined ? `Unnumbered[${++this.unnumberedCells}]` : `In[${number}]`
    const run: Run = { frontEnd, interrupted: false }
    setLatestRun(run)
    setForeground({ run, stop: () => {} })
    const cell = await this.compiler.call('compile', code)
    setForeground(undefined)
    if (cell.kind === 'rejected') return { failure: rejectionOf(cell, label, code) }
    if (cell.kind === 'module') {
      this.importer.addModule(cell.path, code)
      return {}
    }

    rememberCell(label, code, cell.stages)
    beginDeclarations(cell.declared, cell.hoisted)
    const outcome = await this.supervise(run, () => this.evaluate(cell, label))
    // The reply need not wait: the compiler takes its calls in order.
    this.compiler.call('commit', endDeclarations()).catch(reportUncaught)
    if (outcome.failure) {
      nameLargestVariables(outcome.failure)
      // Computing what an interrupted cell left pending would undo the interrupt.
      const late = await this.supervise({ frontEnd, interrupted: false }, run.interrupted ? finishCell : settle)
      if (late.failure && late.failure.message !== outcome.failure.message) {
        outcome.failure.traceback.push('', 'The cell also failed with:', ...late.failure.traceback)
      }
    }
    operators.hold(undefined)
    return outcome
  }

  /** Runs a callback of the user's, such as a comm's handler, so that it can be interrupted and cannot end the kernel. */
  async runCallback(frontEnd: FrontEnd, callback: () => void): Promise<void> {
    const { failure } = await this.supervise({ frontEnd, interrupted: false }, () => void callback())
    if (failure) frontEnd.write('stderr', `${failure.traceback.join('\n')}\n`)
  }

  complete(code: string, cursor: number): Promise<Completions> {
    return this.compiler.call('complete', code, cursor)
  }

  completeness(code: string): Promise<Completeness> {
    return this.compiler.call('completeness', code)
  }

  /** The type and documentation of the name at `cursor`, and what it holds now. `detailed` adds a function's source. */
  async describe(code: string, cursor: number, detailed: boolean): Promise<string | undefined> {
    const description = await this.compiler.call('describe', code, cursor)
    const value = description?.path && peek(description.path)
    if (!description || value === undefined) return description?.text
    if (isTensor(value))
      return `${description.text}\n\nshape [${value.shape.join(', ')}], ${value.dtype}, on ${value.device}`
    if (typeof value === 'function') return detailed ? `${description.text}\n\n${value}` : description.text
    const brief = { depth: 0, maxArrayLength: 10, maxStringLength: 200, customInspect: false }
    return value === loadedTensors ? description.text : `${description.text}\n\n= ${inspect(value, brief)}`
  }

  private async evaluate({ stages }: RunnableCell, label: string): Promise<Bundle | undefined> {
    startCell()
    const link = new CellLink(this.importer)
    const values = cellArguments(link, this.importer)
    const cell = runInThisContext(stages.script.text, { filename: label, displayErrors: false })
    let value: unknown
    try {
      await cell(...CELL_PARAMETERS.map((name) => values[name]))
    } finally {
      // The cell's functions keep the link alive, and must not keep its value.
      value = link.takeResult()
    }
    const result = bundleOf(link.resume(value))
    settle()
    return result
  }

  /**
   * Runs `action` as part of `run`. An interrupt drops every queued microtask, so the action starts and ends on
   * a turn of the event loop that the caller's own continuation does not share.
   */
  // biome-ignore lint/suspicious/noConfusingVoidType: an action may have no result
  private async supervise(run: Run, action: () => Promise<Bundle | undefined> | void): Promise<Outcome> {
    const outcome = await new Promise<Outcome>((resolve) => {
      const end = (outcome: Outcome): void => void setImmediate(resolve, outcome)
      const start = async (): Promise<void> => {
        try {
          if (run.interrupted) throw new Interrupted()
          end({ result: (await action()) ?? undefined })
        } catch (error) {
          end({ failure: failureOf(error) })
        }
      }
      setForeground({ run, stop: (error) => resolve({ failure: failureOf(error) }) })
      setImmediate(() => enterRun(run, start))
    })
    setForeground(undefined)
    if (run.interrupted) resetAfterInterrupt()
    return outcome
  }
}
