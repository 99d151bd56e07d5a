// The extension bundles this file too, so it imports nothing.

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB']

/** To `digits` digits, or to all those of its whole part. */
export function formatBytes(bytes: number, digits = 3): string {
  const unit = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10))
  const count = bytes / 1024 ** unit
  return `${count >= 10 ** digits ? Math.round(count) : Number(count.toPrecision(digits))} ${UNITS[unit]}`
}
