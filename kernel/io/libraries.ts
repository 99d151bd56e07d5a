import { loadLibrary } from '../engine/load-library.js'

interface Libraries {
  '@exodus/bytes/encoding-lite.js': typeof import('@exodus/bytes/encoding-lite.js')
  'adm-zip': typeof import('adm-zip')
  'csv-parse/sync': typeof import('csv-parse/sync')
  fflate: typeof import('fflate')
  'iconv-lite': typeof import('iconv-lite')
  'node:zlib': typeof import('node:zlib')
}

/** Loads a library on first use, so that a program that reads no files starts without it. */
export const library: <Name extends keyof Libraries>(name: Name) => Libraries[Name] = loadLibrary
