import { createRequire } from 'node:module'

const require = createRequire(import.meta.url)

export const warpbookVersion: string = require('../../package.json').version
export const typescriptVersion: string = require('typescript/package.json').version
