// The compiler's thread. Its heap is its own, so the collections that free tensors never have to visit syntax trees.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import type { CompilerCall, CompilerReply } from '../compiler-client.js'
import { Compiler } from './compiler.js'

// For the TypeScript process, which is written in Go: fewer collections. A thread's environment is its own copy.
process.env.GOGC ??= '300'

/** Long enough for a reply to reach the front end, which may need the same core. */
const CHORE_DELAY_MILLISECONDS = 3
/** Joining the libraries takes as long as many cells, so it waits for a pause. */
const PAUSE_MILLISECONDS = 250

const port = parentPort as MessagePort
const compiler = new Compiler(workerData)
compiler.warmUp()

function answer({ method, args }: CompilerCall): CompilerReply {
  const call = (): CompilerReply => ({ result: Reflect.apply(compiler[method], compiler, args) })
  try {
    return call()
  } catch {
    // A signal to the process group, or a shortage of memory, can end the TypeScript process at any time.
    compiler.restart()
  }
  try {
    return call()
  } catch (error) {
    return { error: `The type checker failed: ${(error as Error).message.split('\n')[0]}` }
  }
}

const calls: CompilerCall[] = []
let areChoresDue = false
let pause: NodeJS.Timeout | undefined = setTimeout(() => {
  pause = undefined
  answer({ method: 'joinLibraries', args: [] })
}, PAUSE_MILLISECONDS)

function answerCalls(): void {
  for (const call of calls.splice(0)) port.postMessage(answer(call))
}

function doChores(): void {
  areChoresDue = false
  answerCalls()
  answer({ method: 'tidy', args: [] })
}

port.on('message', (call: CompilerCall) => {
  calls.push(call)
  // Nobody waits for a commit, but for the call behind it.
  if (call.method !== 'commit') answerCalls()
  pause?.refresh()
  // A compiled cell is about to run, and should have the processor.
  if (call.method === 'compile' || areChoresDue) return
  areChoresDue = true
  setTimeout(doChores, CHORE_DELAY_MILLISECONDS)
})
