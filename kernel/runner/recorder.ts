// Turns what a kernel publishes into the outputs that a notebook saves.
import type { Content, Incoming } from '../jupyter/wire.js'
import { type Output, splitLines } from './notebook-file.js'

interface Area {
  outputs: Output[]
  clearsAtNextOutput: boolean
}

function storedBundle({ data, metadata = {} }: Content): { data: Content; metadata: unknown } {
  const forms = Object.entries(data as Content).map(([type, form]) => {
    const isText = typeof form === 'string' && /^(text\/.*|image\/svg\+xml|application\/javascript)$/.test(type)
    return [type, isText ? splitLines(form) : form]
  })
  return { data: Object.fromEntries(forms), metadata }
}

function appendText(lines: string[], text: string): void {
  const unfinished = lines.at(-1)?.endsWith('\n') ? '' : (lines.pop() ?? '')
  // A carriage return starts its line again, as progress counters expect.
  for (const line of splitLines(unfinished + text)) lines.push(line.replace(/^[^\n]*\r(?=[^\r\n])/, ''))
}

export class Recorder {
  private readonly areas = new Map<string | undefined, Area>()
  private readonly displays = new Map<string, Output[]>()

  /** The outputs of a request. They go on changing, since a timer or a later cell may add to them or update them. */
  open(requestId: string): Output[] {
    const area: Area = { outputs: [], clearsAtNextOutput: false }
    this.areas.set(requestId, area)
    return area.outputs
  }

  record({ header: { msg_type: type }, parent, content }: Incoming): void {
    const displayId = (content.transient as { display_id?: string } | undefined)?.display_id
    const shown = (displayId !== undefined && this.displays.get(displayId)) || []
    for (const output of shown) Object.assign(output, storedBundle(content))

    const area = this.areas.get(parent.msg_id)
    if (!area) return
    if (type === 'clear_output') {
      area.clearsAtNextOutput = content.wait === true
      if (!area.clearsAtNextOutput) area.outputs.length = 0
    } else if (['stream', 'error', 'display_data', 'execute_result'].includes(type)) {
      if (area.clearsAtNextOutput) area.outputs.length = 0
      area.clearsAtNextOutput = false
      const output = add(area.outputs, type, content)
      if (displayId !== undefined) this.displays.set(displayId, [...shown, output])
    }
  }
}

function add(outputs: Output[], type: string, { transient: _, ...content }: Content): Output {
  const last = outputs.at(-1)
  const continuesStream = type === 'stream' && last?.output_type === 'stream' && last.name === content.name
  if (!continuesStream) {
    const stored = type === 'stream' ? { text: [] } : type === 'error' ? {} : storedBundle(content)
    outputs.push({ output_type: type, ...content, ...stored } as Output)
  }
  const output = outputs[outputs.length - 1]
  if (output.output_type === 'stream') appendText(output.text as string[], String(content.text))
  return output
}
