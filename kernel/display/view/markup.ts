// A display is described once, as a tree. The kernel writes the tree as HTML and the extension builds it as DOM nodes.
// Styles are inline and use only inherited or translucent colours: they must pass JupyterLab's sanitiser, which
// drops <style> and var(), and read well on a light or a dark page.

export type Attributes = Record<string, string | number | undefined>
export type Child = Markup | string | false | undefined

export interface Markup {
  tag: string
  attributes: Attributes
  children: Child[]
}

export const ACCENT = '#3b82f6'
export const ALARM = '#e5484d'
export const RULE = 'rgba(128,128,128,0.35)'
export const FAINT = 'rgba(128,128,128,0.16)'
export const MUTED = 'opacity:0.72'
export const MONOSPACE = 'font-family:Menlo,Consolas,monospace'

export function element(tag: string, attributes: Attributes, ...children: Child[]): Markup {
  return { tag, attributes, children }
}

export function div(style: string, ...children: Child[]): Markup {
  return element('div', { style }, ...children)
}

export function span(style: string, ...children: Child[]): Markup {
  return element('span', { style }, ...children)
}

export function px(length: number): string {
  return `${Math.round(length * 10) / 10}px`
}

export function picture(png: string, [height, width]: readonly number[], alt: string, sharp: boolean): Markup {
  const rendering = sharp ? ';image-rendering:pixelated' : ''
  const style = `display:block;margin:0;max-width:none;width:${px(width)};height:${px(height)}${rendering}`
  return element('img', { src: `data:image/png;base64,${png}`, alt, style })
}

/** The outermost element of every display. Its classes keep MathJax from typesetting a label with `$` in it. */
export function card(...children: Child[]): Markup {
  const style = 'font-size:12px;line-height:1.5;padding:4px 0'
  return element('div', { class: 'warpbook tex2jax_ignore mathjax_ignore', style }, ...children)
}

export function heading(title: string | undefined, ...details: Child[]): Markup {
  const style = 'display:flex;flex-wrap:wrap;align-items:baseline;gap:2px 12px;margin-bottom:6px'
  return div(style, title ? span('font-weight:600;font-size:13px', title) : undefined, ...details)
}

export function fact([label, text]: readonly [string, string]): Markup {
  return span('white-space:nowrap', span(MUTED, `${label} `), text)
}

export function note(text: string): Markup {
  return div(`${MUTED};margin-top:4px;max-width:860px`, text)
}

export function badge(text: string, color: string): Markup {
  const style = `background-color:${color};color:#fff;border-radius:9px;padding:1px 8px;font-size:11px;white-space:nowrap`
  return span(style, text)
}

export function swatch(color: string, text: string): Markup {
  const square = span(`display:inline-block;width:9px;height:9px;margin-right:5px;background-color:${color}`)
  return span('white-space:nowrap', square, text)
}

const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' }

function escapeHtml(text: string): string {
  return /[&<>"]/.test(text) ? text.replace(/[&<>"]/g, (character) => ESCAPES[character]) : text
}

export function toHtml(node: Child): string {
  if (!node) return ''
  if (typeof node === 'string') return escapeHtml(node)
  let html = `<${node.tag}`
  for (const name in node.attributes) {
    const value = node.attributes[name]
    if (value === undefined) continue
    // A picture's address is base64 of our own making, and too long to scan for nothing.
    html += ` ${name}="${name === 'src' ? value : escapeHtml(String(value))}"`
  }
  html += '>'
  for (const child of node.children) html += toHtml(child)
  return node.tag === 'img' ? html : `${html}</${node.tag}>`
}
