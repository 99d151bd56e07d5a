/** A fault in a file or in what is asked of it. `aboutFile` adds the op and the path. */
export class FileError extends Error {}

/** Runs `action`, putting `subject` before the message of any fault that it finds in a file. */
export function about<Result>(subject: string, action: () => Result): Result {
  try {
    return action()
  } catch (error) {
    const isSystemError = error instanceof Error && 'syscall' in error
    if (!(error instanceof FileError || isSystemError)) throw error
    const { message, code } = error as NodeJS.ErrnoException
    throw Object.assign(new FileError(`${subject}: ${message}`), code && { code })
  }
}

/** Runs `action`, so that its faults read `op: path: cause`. A system error keeps its `code`. */
export function aboutFile<Result>(op: string, path: string, action: () => Result): Result {
  if (typeof path !== 'string') throw new TypeError(`${op}: the path must be a string, not ${typeof path}`)
  return about(`${op}: ${path}`, action)
}

/** Text from a file, quoted and cut to a length that suits a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}…` : text)
}
