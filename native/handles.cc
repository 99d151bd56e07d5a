// Frees what collected handles owned. Finalizers would wait for the event loop, which a synchronous loop that keeps
// making new plans never lets turn.
#include <algorithm>
#include <vector>

#include "binding.h"

namespace wb {
namespace {

struct Owned {
  napi_ref owner;
  std::function<void()> release;
};

constexpr size_t LEAST_BETWEEN_POLLS = 256;
thread_local std::vector<Owned> owned;
thread_local size_t pollAt = LEAST_BETWEEN_POLLS;

void releaseCollected(Napi::Env env) {
  const auto collected = std::stable_partition(owned.begin(), owned.end(), [&](const Owned& entry) { return isAlive(env, entry.owner); });
  // The latest goes first, since it may use the earlier ones, as a graph does its modules.
  const std::vector<Owned> dead(owned.rbegin(), std::make_reverse_iterator(collected));
  owned.erase(collected, owned.end());
  pollAt = owned.size() + std::max(LEAST_BETWEEN_POLLS, owned.size() / 8);
  for (const Owned& entry : dead) {
    napi_delete_reference(env, entry.owner);
    entry.release();
  }
}

}  // namespace

void releaseAfter(Napi::Value owner, std::function<void()> release) {
  owned.push_back({weakReferenceTo(owner), std::move(release)});
  if (owned.size() >= pollAt) releaseCollected(owner.Env());
}

}  // namespace wb
