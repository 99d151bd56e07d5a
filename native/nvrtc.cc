// NVRTC, loaded at run time. It needs no GPU. The prototypes follow nvrtc.h of CUDA 13.0.
#include <atomic>
#include <csignal>
#include <future>
#include <map>
#include <memory>
#include <vector>

#include "binding.h"
#include "imports.h"

namespace wb {
namespace {

using Program = void*;

int (*version)(int*, int*);
const char* (*errorString)(int);
int (*createProgram)(Program*, const char*, const char*, int, const char* const*, const char* const*);
int (*destroyProgram)(Program*);
int (*compileProgram)(Program, int, const char* const*);
int (*setFlowCallback)(Program, int (*)(void*, void*), void*);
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
  library.bind(setFlowCallback, "nvrtcSetFlowCallback");
  library.bind(logSize, "nvrtcGetProgramLogSize");
  library.bind(readLog, "nvrtcGetProgramLog");
  library.bind(cubinSize, "nvrtcGetCUBINSize");
  library.bind(readCubin, "nvrtcGetCUBIN");
  // Each compile would take over SIGINT and SIGTERM, and then put Node's handlers back without their flags. The next such
  // signal would hang the process, and a handler that the program added meanwhile would be lost.
  replaceImport(library.handle, "signal", reinterpret_cast<void*>(+[](int, void*) { return SIG_DFL; }));
  int major, minor;
  check(version(&major, &minor));
  return Napi::String::New(call.Env(), std::to_string(major) + "." + std::to_string(minor));
}

struct Compiled {
  std::string log, cubin;
};

// A compile on a thread of its own.
class Job {
 public:
  explicit Job(Call call)
      : source(textOf(call[0])), names(call[1]), headers(call[2]), options(call[3]),
        result(std::async(std::launch::async, [this] { return compile(); })) {}
  // The result's destructor then waits for the thread.
  ~Job() { isCancelled = true; }

  bool isDone() const { return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }
  Compiled finish() { return result.get(); }

 private:
  Compiled compile() {
    Program program;
    check(createProgram(&program, source.c_str(), "kernel.cu", names.count(), headers.data(), names.data()));
    const std::unique_ptr<Program, int (*)(Program*)> owner(&program, destroyProgram);
    check(setFlowCallback(program, [](void* job, void*) { return int(static_cast<Job*>(job)->isCancelled); }, this));
    const int status = compileProgram(program, options.count(), options.data());
    size_t size;
    check((status ? logSize : cubinSize)(program, &size));
    std::string output(size, '\0');
    check((status ? readLog : readCubin)(program, output.data()));
    if (status) return {size > 1 ? output.c_str() : errorString(status), ""};
    return {"", output};
  }

  const std::string source;
  const Strings names, headers, options;
  std::atomic<bool> isCancelled{false};
  std::future<Compiled> result;
};

// At exit a thread's own variables are destroyed before any library's, so no compile outlives NVRTC.
thread_local std::map<int64_t, Job> jobs;
thread_local int64_t jobsStarted = 0;

Napi::Value nvrtcStart(Call call) {
  jobs.try_emplace(++jobsStarted, call);
  return numberOf(call, double(jobsStarted));
}

Napi::Value nvrtcIsDone(Call call) { return Napi::Boolean::New(call.Env(), jobs.at(integerOf(call[0])).isDone()); }

Napi::Value nvrtcFinish(Call call) {
  const auto job = jobs.extract(integerOf(call[0]));
  const Compiled compiled = job.mapped().finish();
  auto result = Napi::Object::New(call.Env());
  result.Set("log", compiled.log);
  if (!compiled.cubin.empty()) result.Set("cubin", Napi::Buffer<char>::Copy(call.Env(), compiled.cubin.data(), compiled.cubin.size()));
  return result;
}

}  // namespace

void exposeNvrtc(Napi::Object exports) {
  expose(exports, "openLibrary", [](Call call) { Library(textOf(call[0])); });
  expose(exports, "nvrtcLoad", nvrtcLoad);
  expose(exports, "nvrtcStart", nvrtcStart);
  expose(exports, "nvrtcIsDone", nvrtcIsDone);
  expose(exports, "nvrtcFinish", nvrtcFinish);
}

}  // namespace wb
