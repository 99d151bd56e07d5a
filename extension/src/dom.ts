import { type Attributes, type Child, element, type Markup } from '../../kernel/display/view/markup.js'

const SVG = 'http://www.w3.org/2000/svg'
const SVG_TAGS = new Set(['svg', 'path', 'rect'])

export function toNode(child: Child | Node): Node | string {
  if (child instanceof Node) return child
  return typeof child === 'object' ? toDom(child) : child || ''
}

export function toDom({ tag, attributes, children }: Markup): HTMLElement {
  const node = (SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag)) as HTMLElement
  for (const [name, value] of Object.entries(attributes))
    if (value !== undefined) node.setAttribute(name, String(value))
  node.append(...children.map(toNode))
  return node
}

/** An element whose children may be live nodes as well as markup. */
export function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes,
  ...children: (Child | Node)[]
): HTMLElementTagNameMap[Tag] {
  const node = toDom(element(tag, attributes))
  node.append(...children.map(toNode))
  return node as HTMLElementTagNameMap[Tag]
}

/** Keeps JupyterLab's shortcuts off a control: there, arrows change cell, Enter edits and `0 0` restarts the kernel. */
export const OWN_KEYS = { 'data-lm-suppress-shortcuts': 'true' }

export function button(content: Child, onClick: () => void, attributes: Attributes = {}): HTMLButtonElement {
  const node = create('button', { type: 'button', class: 'warpbook-button', ...OWN_KEYS, ...attributes }, content)
  node.addEventListener('click', onClick)
  return node
}

/** The box that a frame's axes surround. */
export function areaOf(root: HTMLElement): HTMLElement {
  return root.querySelector('.warpbook-area') as HTMLElement
}

/** Where a pointer is, in pixels down and across from the element's corner. */
export function pointerIn(node: HTMLElement, { clientX, clientY }: MouseEvent): [number, number] {
  const { top, left } = node.getBoundingClientRect()
  return [clientY - top, clientX - left]
}

/** Runs the action for a key and keeps the key from the notebook. Escape hands the keyboard back to the cell. */
export function onKeys(node: HTMLElement, actions: Record<string, (event: KeyboardEvent) => void>): void {
  node.addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return
    if (event.key === 'Escape') node.closest<HTMLElement>('.jp-Cell')?.focus()
    else if (Object.hasOwn(actions, event.key)) actions[event.key](event)
    else return
    event.preventDefault()
    event.stopPropagation()
  })
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
