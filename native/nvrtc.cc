// NVRTC, loaded at run time. It needs no GPU. The prototypes follow nvrtc.h of CUDA 13.0.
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

Napi::Value nvrtcCompile(Call call) {
  const Strings names(call[1]), headers(call[2]), options(call[3]);
  Program program;
  check(createProgram(&program, textOf(call[0]).c_str(), "kernel.cu", names.count(), headers.data(), names.data()));
  const std::unique_ptr<Program, int (*)(Program*)> owner(&program, destroyProgram);
  const int status = compileProgram(program, options.count(), options.data());

  size_t size;
  check(logSize(program, &size));
  std::string log(size, '\0');
  check(readLog(program, log.data()));
  auto result = Napi::Object::New(call.Env());
  result.Set("log", status && size <= 1 ? errorString(status) : log.c_str());
  if (status) return result;

  check(cubinSize(program, &size));
  auto cubin = Napi::Buffer<char>::New(call.Env(), size);
  check(readCubin(program, cubin.Data()));
  result.Set("cubin", cubin);
  return result;
}

}  // namespace

void exposeNvrtc(Napi::Object exports) {
  expose(exports, "openLibrary", [](Call call) { Library(textOf(call[0])); });
  expose(exports, "nvrtcLoad", nvrtcLoad);
  expose(exports, "nvrtcCompile", nvrtcCompile);
}

}  // namespace wb
