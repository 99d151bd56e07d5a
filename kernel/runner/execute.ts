// Runs a notebook's cells in order on a fresh kernel.
import { dirname } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import type { Content } from '../jupyter/wire.js'
import { KernelClient, KernelDied } from './client.js'
import { marksOf } from './marks.js'
import { type CodeCell, codeCells, joinLines, type NotebookFile, type Output } from './notebook-file.js'
import { Recorder } from './recorder.js'

export interface ExecuteOptions {
  /** Seconds for a cell, unless it or its notebook says otherwise. 0 is no limit. */
  timeout?: number
  isTest?: boolean
}

export interface CellRun {
  cell: CodeCell
  /** Its place among the code cells, from 1. */
  number: number
  seconds: number
  outputs: Output[]
  executionCount: number | null
  /** Why it was not run. */
  skipped?: string
  /** What stopped the notebook here. */
  error?: string
}

export interface NotebookRun {
  cells: CellRun[]
  languageInfo: unknown
}

const LONGEST_TIMER = 2 ** 31 - 1
const DEVICE = "(await import('warpbook')).deviceInfo().device"

class TimedOut extends Error {}

async function within<T>(seconds: number, work: Promise<T>): Promise<T> {
  if (seconds === 0) return work
  let timer: NodeJS.Timeout | undefined
  const late = new Promise<never>((_, reject) => {
    const error = new TimedOut(`the cell was still running after ${seconds} s`)
    timer = setTimeout(reject, Math.min(seconds * 1000, LONGEST_TIMER), error)
  })
  return Promise.race([work, late]).finally(() => clearTimeout(timer))
}

/** A GPU that cannot be opened is not the CPU: the cell then runs, and its error says what to mend. */
async function isOnCpu(kernel: KernelClient): Promise<boolean> {
  const reply = await kernel.execute({ code: '', silent: true, user_expressions: { device: DEVICE } }).reply
  const { device } = reply.user_expressions as { device: { data?: Content } }
  return /\bcpu\b/.test(String(device.data?.['text/plain']))
}

async function reasonToSkip(kernel: KernelClient, cell: CodeCell, isTest: boolean): Promise<string | undefined> {
  const marks = marksOf(cell)
  if (marks.isNeverRun || (isTest && marks.isSkippedInTests)) return 'it is marked to be skipped'
  return marks.needsGpu && (await isOnCpu(kernel)) ? 'it needs a GPU' : undefined
}

async function runCell(kernel: KernelClient, recorder: Recorder, run: CellRun): Promise<void> {
  const code = joinLines(run.cell.source)
  // JupyterLab gives an empty cell no number either.
  if (code.trim() === '') return
  const request = kernel.execute({ code })
  run.outputs = recorder.open(request.id)
  const { status, execution_count, traceback } = await request.reply
  run.executionCount = execution_count as number
  if (status !== 'ok' && !marksOf(run.cell).mayThrow)
    run.error = stripVTControlCharacters((traceback as string[]).join('\n'))
}

export async function executeNotebook(
  { path, notebook }: NotebookFile,
  { timeout = 0, isTest = false }: ExecuteOptions,
): Promise<NotebookRun> {
  const recorder = new Recorder()
  const kernel = new KernelClient(dirname(path), (message) => recorder.record(message))
  try {
    const info = await kernel.ready()
    const cells: CellRun[] = []
    let failed: CellRun | undefined
    for (const cell of codeCells(notebook)) {
      const run: CellRun = { cell, number: cells.length + 1, seconds: 0, outputs: [], executionCount: null }
      cells.push(run)
      const attempt = async (): Promise<void> => {
        run.skipped = failed ? `cell ${failed.number} failed` : await reasonToSkip(kernel, cell, isTest)
        if (!run.skipped) await runCell(kernel, recorder, run)
      }
      const start = performance.now()
      try {
        await within(cell.metadata.warpbook?.timeout ?? notebook.metadata.warpbook?.timeout ?? timeout, attempt())
      } catch (error) {
        if (!(error instanceof TimedOut || error instanceof KernelDied)) throw error
        run.error = error.message
      }
      run.seconds = (performance.now() - start) / 1000
      if (run.error) failed = run
    }
    // A copy, so that what a cell prints as the kernel ends is left out.
    return {
      cells: cells.map((run) => ({ ...run, outputs: structuredClone(run.outputs) })),
      languageInfo: info.language_info,
    }
  } finally {
    await kernel.stop()
  }
}

/** Puts a run's outputs into its notebook. A cell that was skipped keeps those that it had. */
export function keepOutputs({ notebook }: NotebookFile, { cells, languageInfo }: NotebookRun): void {
  notebook.metadata.language_info = languageInfo
  for (const { cell, skipped, outputs, executionCount } of cells)
    if (!skipped) Object.assign(cell, { outputs, execution_count: executionCount })
}
