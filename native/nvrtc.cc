// NVRTC, loaded at run time. It needs no GPU. The prototypes follow nvrtc.h of CUDA 13.0.
#include <future>
#include <memory>
#include <vector>

#include "binding.h"

namespace wb {
namespace {

using Program = void*;

int (*version)(int*, int*);
const char* (*errorString)(int);
int (*createProgram)(Program*, const char*, const char*, int, const char* const*, const char* const*);
int (*destroyProgram)(Program*);
int (*compileProgram)(Program, int, const char* const*);
int (*logSize)(Program, size_t*);
int (*readLog)(Program, char*);
int (*cubinSize)(Program, size_t*);
int (*readCubin)(Program, char*);

void check(int status) {
  if (status) throw std::runtime_error(errorString(status));
}

class Strings {
 public:
  explicit Strings(Napi::Value value) {
    const auto array = value.As<Napi::Array>();
    for (uint32_t i = 0; i < array.Length(); i++) texts.push_back(textOf(array.Get(i)));
    for (const auto& text : texts) pointers.push_back(text.c_str());
  }
  int count() const { return int(pointers.size()); }
  const char* const* data() const { return pointers.data(); }

 private:
  std::vector<std::string> texts;
  std::vector<const char*> pointers;
};

Napi::Value nvrtcLoad(Call call) {
  const Library library(textOf(call[0]));
  library.bind(version, "nvrtcVersion");
  library.bind(errorString, "nvrtcGetErrorString");
  library.bind(createProgram, "nvrtcCreateProgram");
  library.bind(destroyProgram, "nvrtcDestroyProgram");
  library.bind(compileProgram, "nvrtcCompileProgram");
  library.bind(logSize, "nvrtcGetProgramLogSize");
  library.bind(readLog, "nvrtcGetProgramLog");
  library.bind(cubinSize, "nvrtcGetCUBINSize");
  library.bind(readCubin, "nvrtcGetCUBIN");
  int major, minor;
  check(version(&major, &minor));
  return Napi::String::New(call.Env(), std::to_string(major) + "." + std::to_string(minor));
}

struct Compiled {
  std::string log, cubin;
};

Compiled compile(const char* source, const Strings& names, const Strings& headers, const Strings& options) {
  Program program;
  check(createProgram(&program, source, "kernel.cu", names.count(), headers.data(), names.data()));
  const std::unique_ptr<Program, int (*)(Program*)> owner(&program, destroyProgram);
  const int status = compileProgram(program, options.count(), options.data());
  size_t size;
  check((status ? logSize : cubinSize)(program, &size));
  std::string output(size, '\0');
  check((status ? readLog : readCubin)(program, output.data()));
  if (status) return {size > 1 ? output.c_str() : errorString(status), ""};
  return {"", output};
}

// Each source has a thread of its own.
Napi::Value nvrtcCompile(Call call) {
  const Strings sources(call[0]), names(call[1]), headers(call[2]), options(call[3]);
  std::vector<std::future<Compiled>> jobs;
  for (int i = 0; i < sources.count(); i++)
    jobs.push_back(std::async(std::launch::async, [&, i] { return compile(sources.data()[i], names, headers, options); }));
  auto results = Napi::Array::New(call.Env());
  for (auto& job : jobs) {
    const Compiled compiled = job.get();
    auto result = Napi::Object::New(call.Env());
    result.Set("log", compiled.log);
    if (!compiled.cubin.empty()) result.Set("cubin", Napi::Buffer<char>::Copy(call.Env(), compiled.cubin.data(), compiled.cubin.size()));
    results.Set(results.Length(), result);
  }
  return results;
}

}  // namespace

void exposeNvrtc(Napi::Object exports) {
  expose(exports, "openLibrary", [](Call call) { Library(textOf(call[0])); });
  expose(exports, "nvrtcLoad", nvrtcLoad);
  expose(exports, "nvrtcCompile", nvrtcCompile);
}

}  // namespace wb
