import { typescriptVersion, warpbookVersion } from '../cells/versions.js'
import { type Content, PROTOCOL_VERSION } from './wire.js'

export const KERNEL_INFO: Content = {
  status: 'ok',
  protocol_version: PROTOCOL_VERSION,
  implementation: 'warpbook',
  implementation_version: warpbookVersion,
  language_info: {
    name: 'typescript',
    version: typescriptVersion,
    mimetype: 'application/typescript',
    file_extension: '.ts',
    pygments_lexer: 'typescript',
    codemirror_mode: 'typescript',
  },
  banner: `Warpbook ${warpbookVersion}: TypeScript ${typescriptVersion} on Node ${process.versions.node}, with tensors as wb`,
  debugger: false,
  help_links: [],
}
