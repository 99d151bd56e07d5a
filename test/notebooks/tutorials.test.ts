import { readdirSync } from 'node:fs'
import { testNotebook } from '../../kernel/runner/vitest.js'

const folder = new URL('../../notebooks/', import.meta.url)

for (const name of readdirSync(folder)) if (name.endsWith('.ipynb')) testNotebook(new URL(name, folder))
