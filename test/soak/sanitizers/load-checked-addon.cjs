// Preloaded, this has a process open the addon's AddressSanitizer build in place of the usual one.
const { dlopen } = process
process.dlopen = (module, path, ...flags) =>
  dlopen(module, path.replace('build/native/Release/warpbook.node', 'build/asan/Release/warpbook.node'), ...flags)
