import { show } from '../tensor/shape.js'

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
    if (typeof value !== 'number' || !RULES[rule](value)) {
      throw new RangeError(`${op}: ${name} must be ${rule}, not ${show(value)}`)
    }
  }
}
