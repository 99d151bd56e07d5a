/** Marks a plain result so that the displays know how to draw it. */
export function tagged<T extends object>(tag: string, report: T): T {
  return Object.defineProperty(report, Symbol.toStringTag, { value: tag })
}
