#include "threads.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <memory>
#include <mutex>
#include <thread>

namespace wb {
namespace {

// A late worker may look at a job after its caller has returned, so jobs are shared; it then finds nothing to claim.
struct Job {
  const Range* body;
  int64_t count, grain;
  std::atomic<int64_t> seats, claimed{0}, finished{0};
  std::exception_ptr failure;
  std::once_flag failing;

  void work() {
    for (int64_t begin; (begin = claimed.fetch_add(grain)) < count;) {
      const int64_t end = std::min(count, begin + grain);
      try {
        (*body)(begin, end);
      } catch (...) {
        std::call_once(failing, [&] { failure = std::current_exception(); });
      }
      finished += end - begin;
    }
  }
};

struct Pool {
  std::mutex mutex;
  std::condition_variable wake;
  std::shared_ptr<Job> job;
  std::atomic<uint64_t> posted{0};
  int workers = 0;

  void serve() {
    for (uint64_t seen = 0;;) {
      // Kernels come in bursts, and waking from sleep costs more than a short one takes.
      const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
      while (posted == seen && std::chrono::steady_clock::now() < patience) std::this_thread::yield();
      std::unique_lock lock(mutex);
      wake.wait(lock, [&] { return posted != seen; });
      seen = posted;
      const std::shared_ptr<Job> current = job;
      lock.unlock();
      if (current->seats-- > 0) current->work();
    }
  }

  void post(const std::shared_ptr<Job>& next) {
    {
      const std::lock_guard lock(mutex);
      job = next;
      posted++;
      for (; workers < next->seats; workers++) std::thread([this] { serve(); }).detach();
    }
    wake.notify_all();
  }
};

// Never destroyed: its workers outlive the process's static destructors.
Pool& pool = *new Pool;
int allowed = 1;

}  // namespace

void setThreadCount(int count) { allowed = std::max(1, count); }
int threadCount() { return allowed; }

void parallelFor(int64_t count, int64_t threads, const Range& body) {
  threads = std::min({threads, count, int64_t(allowed)});
  if (threads <= 1) return body(0, count);
  const auto job = std::make_shared<Job>();
  job->body = &body;
  job->count = count;
  job->grain = std::max<int64_t>(1, count / (threads * 8));
  job->seats = threads - 1;
  pool.post(job);
  job->work();
  while (job->finished < count) std::this_thread::yield();
  if (job->failure) std::rethrow_exception(job->failure);
}

void copyInParallel(void* target, const void* source, size_t bytes) {
  if (bytes == 0) return;
  parallelFor(bytes, threadsFor(bytes / 32), [=](int64_t begin, int64_t end) {
    memcpy(static_cast<char*>(target) + begin, static_cast<const char*>(source) + begin, end - begin);
  });
}

}  // namespace wb
