// The extension bundles this file too, so it imports nothing.

/** The shortest decimal that reads back as the same element. */
export function shortest(value: number, dtype: string): number {
  if (dtype === 'float64' || !dtype.includes('float') || !Number.isFinite(value)) return value
  for (let digits = 6; digits < 9; digits++) {
    const rounded = Number(value.toPrecision(digits))
    if (Math.fround(rounded) === Math.fround(value)) return rounded
  }
  return Number(value.toPrecision(9))
}
