import { readdirSync, readFileSync } from 'node:fs'

/** Processes come and go while they are being listed. */
function unlessGone<T>(action: () => T): T | undefined {
  try {
    return action()
  } catch {
    return undefined
  }
}

function childrenOfThread(pid: number, thread: number | string): number[] {
  const text = unlessGone(() => readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8')) ?? ''
  return text.split(' ').filter(Boolean).map(Number)
}

function childrenOf(pid: number): number[] {
  return (unlessGone(() => readdirSync(`/proc/${pid}/task`)) ?? []).flatMap((thread) => childrenOfThread(pid, thread))
}

function signalTrees(roots: number[], signal: NodeJS.Signals): void {
  const members = new Set(roots)
  for (const pid of members) for (const child of childrenOf(pid)) members.add(child)
  for (const pid of members) unlessGone(() => process.kill(pid, signal))
}

/** Does what Ctrl-C would to the processes that cells started. The compiler belongs to another thread and is spared. */
export function interruptChildProcesses(): void {
  signalTrees(childrenOfThread(process.pid, process.pid), 'SIGINT')
}

function processGroupOf(pid: number): number | undefined {
  const stat = unlessGone(() => readFileSync(`/proc/${pid}/stat`, 'utf8'))
  // After the command's name come the state, the parent and the group.
  return stat === undefined ? undefined : Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[2])
}

/** Kills the kernel's descendants, and the orphans left in its process group if it leads one, as under Jupyter. */
export function endOtherProcesses(): void {
  const everyone = readdirSync('/proc').map(Number).filter(Number.isInteger)
  // A shell also makes a command the leader of its pipeline, whose other members are not the kernel's to end.
  const ownsGroup = process.env.JPY_PARENT_PID !== undefined
  const group = ownsGroup ? everyone.filter((pid) => pid !== process.pid && processGroupOf(pid) === process.pid) : []
  signalTrees([...childrenOf(process.pid), ...group], 'SIGKILL')
}
