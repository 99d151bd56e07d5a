export const label = (x: number, y: number, anchor: string, text: string, colour = '#444'): string =>
  `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}" text-anchor="${anchor}" fill="${colour}">${text}</text>`

export function pictureOf(title: string, width: number, height: number, parts: readonly string[]): string {
  const frame = `xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="13"`
  const paper = `<rect width="${width}" height="${height}" fill="white"/>`
  return `<svg ${frame}><title>${title}</title>\n${[paper, ...parts].join('\n')}\n</svg>\n`
}
