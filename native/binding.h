// What every part of the addon uses to talk to JavaScript and to libraries loaded at run time.
#pragma once
#include <dlfcn.h>
#include <napi.h>

#include <functional>
#include <stdexcept>
#include <string>

namespace wb {

using Call = const Napi::CallbackInfo&;

// Addresses cross into JavaScript as numbers, which hold all 53 bits that user space needs.
inline int64_t integerOf(Napi::Value value) { return value.As<Napi::Number>().Int64Value(); }
template <class T = void> T* addressOf(Napi::Value value) { return reinterpret_cast<T*>(integerOf(value)); }
inline Napi::Value numberOf(Call call, double value) { return Napi::Number::New(call.Env(), value); }
inline Napi::Value numberOf(Call call, const void* address) { return numberOf(call, double(uintptr_t(address))); }
inline std::string textOf(Napi::Value value) { return value.As<Napi::String>().Utf8Value(); }
inline int64_t fieldOf(Napi::Value object, const char* name) { return integerOf(object.As<Napi::Object>().Get(name)); }
inline bool flagOf(Napi::Value object, const char* name) { return object.As<Napi::Object>().Get(name).ToBoolean(); }

struct Bytes {
  void* data;
  size_t size;
};

inline Bytes bytesOf(Napi::Value value) {
  napi_typedarray_type type;
  size_t length;
  void* data;
  if (napi_get_typedarray_info(value.Env(), value, &type, &length, &data, nullptr, nullptr) != napi_ok)
    throw std::invalid_argument("expected a typed array");
  static constexpr size_t itemSizes[] = {1, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 2};
  return {data, length * itemSizes[type]};
}

inline napi_ref weakReferenceTo(Napi::Value owner) {
  napi_ref reference;
  if (napi_create_reference(owner.Env(), owner, 0, &reference) != napi_ok) throw std::invalid_argument("expected an object");
  return reference;
}

inline bool isAlive(Napi::Env env, napi_ref reference) {
  const Napi::HandleScope scope(env);
  napi_value owner = nullptr;
  napi_get_reference_value(env, reference, &owner);
  return owner != nullptr;
}

// Calls `release` some time after `owner` has been collected, even if the event loop never turns.
void releaseAfter(Napi::Value owner, std::function<void()> release);

// JavaScript owns the object.
template <class T> Napi::Value handleOf(Call call, T* object) {
  const auto handle = Napi::External<T>::New(call.Env(), object);
  releaseAfter(handle, [object] { delete object; });
  return handle;
}
template <class T> T& objectOf(Napi::Value value) { return *value.As<Napi::External<T>>().Data(); }

template <class Function> void expose(Napi::Object exports, const char* name, Function function) {
  exports.Set(name, Napi::Function::New(exports.Env(), function, name));
}

class Library {
 public:
  explicit Library(const std::string& path) : handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (!handle) throw std::runtime_error(dlerror());
  }
  template <class Function> void bind(Function& function, const std::string& name) const {
    function = reinterpret_cast<Function>(dlsym(handle, name.c_str()));
    if (!function) throw std::runtime_error(dlerror());
  }

  void* const handle;
};

// Has `launch` called, in its turn and perhaps on another thread, with the one stream that all GPU work is on.
void enqueue(std::function<void(void* stream)> launch);

void exposeMemory(Napi::Object exports);
void exposeDriver(Napi::Object exports);
void exposeLaunches(Napi::Object exports);
void exposeNvrtc(Napi::Object exports);
void exposeCublas(Napi::Object exports);
void exposeBlas(Napi::Object exports);
void exposePrograms(Napi::Object exports);
void exposeBulk(Napi::Object exports);

}  // namespace wb
