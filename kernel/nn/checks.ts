const RULES = {
  'a whole number of at least 1': (value: number) => Number.isSafeInteger(value) && value >= 1,
  'a finite number of at least 0': (value: number) => value >= 0 && value < Infinity,
  'above 0': (value: number) => value > 0,
  'from 0 to 1': (value: number) => value >= 0 && value <= 1,
  'at least 0 and below 1': (value: number) => value >= 0 && value < 1,
}

/** Refuses any of the named settings that breaks the rule. */
export function requireAll(op: string, rule: keyof typeof RULES, settings: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(settings)) {
    if (typeof value !== 'number') throw new TypeError(`${op}: ${name} must be a number, not ${kindOf(value)}`)
    if (!RULES[rule](value)) throw new RangeError(`${op}: ${name} must be ${rule}, not ${value}`)
  }
}

/** Refuses options that are left over once the known ones are taken, since a misspelt one would train on unnoticed. */
export function requireKnownOptions(op: string, options: object, others: object): void {
  if (typeof options !== 'object') throw new TypeError(`${op}: options come in an object, not ${options}`)
  const [name] = Object.keys(others)
  if (name !== undefined) throw new TypeError(`${op}: there is no option named ${name}`)
}

/** A value's class, for a message. */
export function kindOf(value: unknown): string {
  return value?.constructor?.name ?? String(value)
}
