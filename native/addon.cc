// The addon's entry. kernel/engine/native.ts describes everything it exports.
#include "binding.h"

static Napi::Object initialise(Napi::Env, Napi::Object exports) {
  wb::exposeMemory(exports);
  wb::exposeDriver(exports);
  wb::exposeLaunches(exports);
  wb::exposeNvrtc(exports);
  wb::exposeCublas(exports);
  wb::exposeBlas(exports);
  wb::exposePrograms(exports);
  wb::exposeBulk(exports);
  return exports;
}

NODE_API_MODULE(warpbook, initialise)
