import type { CompilerClient } from '../cells/compiler-client.js'
import { requireFrontEnd } from '../cells/front-end.js'
import { Notebook, type Outcome } from '../cells/notebook.js'
import { type Failure, failureOf } from '../cells/traceback.js'
import { Comms } from './comms.js'
import { History } from './history.js'
import { RequestFrontEnd, type SocketLine } from './request-front-end.js'
import type { ShellRequest } from './threads.js'
import type { Content } from './wire.js'

function errorFields({ name, message, traceback }: Failure): Content {
  return { ename: name, evalue: message, traceback }
}

function codeOf(content: Content): string {
  if (typeof content.code !== 'string') throw new TypeError('the request has no code')
  return content.code
}

/** The protocol counts code points, and JavaScript counts UTF-16 units. */
function cursorOf(content: Content): number {
  const end = typeof content.cursor_pos === 'number' ? Math.max(0, content.cursor_pos) : undefined
  return [...codeOf(content)].slice(0, end).join('').length
}

function toCodePoints(code: string, offset: number): number {
  return [...code.slice(0, offset)].length
}

/** Gives the process's globals to a new notebook in `directory`. */
export function openShell(directory: string, compiler: CompilerClient, line: SocketLine): Shell {
  return new Shell(new Notebook(directory, compiler), line)
}

/** Answers the shell requests that need the notebook, one at a time. */
class Shell {
  private readonly history = new History()
  private readonly comms = new Comms((...message) => (requireFrontEnd() as RequestFrontEnd).publish(...message))
  private executionCount = 0

  constructor(
    private readonly notebook: Notebook,
    private readonly line: SocketLine,
  ) {}

  /** Returns the content of the reply, for messages that have one. */
  async handle(request: ShellRequest): Promise<Content | undefined> {
    const frontEnd = new RequestFrontEnd(request, this.line, this.comms)
    const type = request.header.msg_type
    try {
      if (type.endsWith('_request')) return { status: 'ok', ...(await this.answer(request, frontEnd)) }
      if (type.startsWith('comm_')) await this.notebook.runCallback(frontEnd, () => this.comms.receive(request))
      return undefined
    } catch (error) {
      const fields = errorFields(failureOf(error))
      if (type !== 'execute_request') return { status: 'error', ...fields }
      frontEnd.publish('error', fields)
      return { status: 'error', execution_count: this.executionCount, ...fields }
    } finally {
      frontEnd.isOpen = false
    }
  }

  private async answer({ header, content }: ShellRequest, frontEnd: RequestFrontEnd): Promise<Content> {
    switch (header.msg_type) {
      case 'execute_request':
        return this.execute(content, frontEnd)
      case 'complete_request':
        return this.complete(content)
      case 'inspect_request': {
        const text = await this.notebook.describe(codeOf(content), cursorOf(content), content.detail_level === 1)
        return { found: text !== undefined, data: text === undefined ? {} : { 'text/plain': text }, metadata: {} }
      }
      case 'is_complete_request':
        return this.notebook.completeness(codeOf(content))
      case 'history_request':
        return { history: this.history.find(content) }
      case 'comm_info_request':
        return { comms: this.comms.list(content.target_name) }
      default:
        throw new Error(`${header.msg_type} is not supported`)
    }
  }

  private async execute(content: Content, frontEnd: RequestFrontEnd): Promise<Content> {
    const code = codeOf(content)
    const isNumbered = content.silent !== true && content.store_history !== false
    if (isNumbered) this.executionCount += 1
    const execution_count = this.executionCount
    // The check is under way while the input is announced. No output can come before it has ended.
    const outcome = this.notebook.execute(code, frontEnd, isNumbered ? execution_count : undefined)
    frontEnd.publish('execute_input', { code, execution_count })

    const { result, failure } = await outcome
    if (isNumbered) this.history.add(execution_count, code, result?.data['text/plain'])
    if (failure) {
      frontEnd.publish('error', errorFields(failure))
      return { status: 'error', execution_count, ...errorFields(failure) }
    }
    if (result) frontEnd.publish('execute_result', { execution_count, data: result.data, metadata: result.metadata })

    const user_expressions: Content = {}
    for (const [name, expression] of Object.entries(content.user_expressions ?? {})) {
      user_expressions[name] = expressionReply(await this.notebook.execute(`(${expression}\n)`, frontEnd))
    }
    return { execution_count, payload: [], user_expressions }
  }

  private async complete(content: Content): Promise<Content> {
    const code = codeOf(content)
    const completions = await this.notebook.complete(code, cursorOf(content))
    const start = toCodePoints(code, completions.start)
    const end = toCodePoints(code, completions.end)
    const types = completions.matches.map(({ text, kind, signature }) => ({ start, end, text, type: kind, signature }))
    return {
      matches: types.map(({ text }) => text),
      cursor_start: start,
      cursor_end: end,
      metadata: { _jupyter_types_experimental: types },
    }
  }
}

function expressionReply({ result, failure }: Outcome): Content {
  if (failure) return { status: 'error', ...errorFields(failure) }
  return { status: 'ok', data: result?.data ?? { 'text/plain': 'undefined' }, metadata: result?.metadata ?? {} }
}
