// Where a failed check is written down, in place of an assert that would end the process or the CUDA context.
#pragma once
#include "types.h"

namespace wb {

// kernel/engine/faults.ts reads the four numbers. Checks count from 1, so zeros mean that none has failed.
struct Fault {
  f64 firstCheck, lastCheck, position, value;
  i32 lock;
};

// Keeps the earliest position of the earliest check, whatever order the threads arrive in.
#ifdef __CUDACC__
__device__ __noinline__
#else
static __attribute__((noinline, unused))
#endif
void report(Fault* fault, f64 check, f64 position, f64 value) {
  volatile Fault& seen = *fault;
  const auto isEarlier = [&] {
    return seen.firstCheck == 0 || check < seen.firstCheck || (check == seen.firstCheck && position < seen.position);
  };
  // Giving up once another thread has done better keeps a million bad labels from queueing for the lock.
  while (isEarlier() || check > seen.lastCheck) {
#ifdef __CUDACC__
    if (seen.lock || atomicExch(&fault->lock, 1)) continue;
    __threadfence();
#else
    if (__atomic_exchange_n(&fault->lock, 1, __ATOMIC_ACQUIRE)) continue;
#endif
    if (isEarlier()) {
      // The position goes first: whoever sees this check must not compare against another's position.
      seen.position = position, seen.value = value;
#ifdef __CUDACC__
      __threadfence();
#endif
      seen.firstCheck = check;
    }
    if (check > seen.lastCheck) seen.lastCheck = check;
#ifdef __CUDACC__
    __threadfence();
    atomicExch(&fault->lock, 0);
#else
    __atomic_store_n(&fault->lock, 0, __ATOMIC_RELEASE);
#endif
    return;
  }
}

}  // namespace wb
