// Launching a kernel takes the driver longer than it takes JavaScript to plan one, so a second thread does it while
// JavaScript plans the next. Calls run in order. Whoever needs them done runs the rest, and so waits for no wake-up.
#pragma once
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace wb {

// One thread at a time may push and drain.
class LaunchQueue {
 public:
  // The queue must outlive the process, since its thread does.
  explicit LaunchQueue(std::function<void()> prepareThread) {
    std::thread([this, prepareThread] {
      prepareThread();
      serve();
    }).detach();
  }

  void push(std::function<void()> call) {
    if (pushed - finished == CAPACITY) drain();
    calls[pushed % CAPACITY] = std::move(call);
    pushed++;
    if (!isAsleep.exchange(false)) return;
    const std::lock_guard lock(sleeping);
    wake.notify_one();
  }

  // Throws the first error that a call has met since the last drain.
  void drain() {
    while (finished != pushed) runPending();
    if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
  }

 private:
  static constexpr uint64_t CAPACITY = 256;
  static constexpr std::chrono::microseconds PATIENCE{300};

  // Yielding is a system call, which takes as long as a launch; but with a single core it has to happen now and then.
  static void pause() {
    thread_local unsigned pauses = 0;
    if (++pauses % 1024 == 0) std::this_thread::yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }

  void runPending() {
    if (isRunning.exchange(true, std::memory_order_acquire)) return pause();
    for (uint64_t next = finished; next != pushed; finished = ++next) {
      try {
        calls[next % CAPACITY]();
      } catch (...) {
        if (!failure) failure = std::current_exception();
      }
    }
    isRunning.store(false, std::memory_order_release);
  }

  void serve() {
    for (auto lastWork = std::chrono::steady_clock::now();;) {
      if (finished != pushed) {
        runPending();
      } else if (std::chrono::steady_clock::now() - lastWork < PATIENCE) {
        pause();
        continue;
      } else {
        std::unique_lock lock(sleeping);
        isAsleep = true;
        wake.wait(lock, [&] { return !isAsleep || finished != pushed; });
        isAsleep = false;
      }
      lastWork = std::chrono::steady_clock::now();
    }
  }

  std::function<void()> calls[CAPACITY];
  alignas(64) std::atomic<uint64_t> pushed{0};
  alignas(64) std::atomic<uint64_t> finished{0};
  alignas(64) std::atomic<bool> isRunning{false};
  alignas(64) std::atomic<bool> isAsleep{false};
  std::exception_ptr failure;
  std::mutex sleeping;
  std::condition_variable wake;
};

}  // namespace wb
