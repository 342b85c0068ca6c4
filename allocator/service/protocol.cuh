#pragma once

#include "allocator/service/config.hpp"
#include "core/base/random.hpp"
#include "core/cuda/resources.cuh"
#include "memstrata/heap.hpp"

// The application, the manager and the collector communicate through these structures.
namespace memstrata::alloc::service {

using heap_detail::fence;
using heap_detail::load;
using heap_detail::Word;

// Each mailbox has this many records, and its block of round r has record r % depth. One block is
// in use, one is requested, and two can wait for the collector.
inline constexpr int depth = 4;

enum class Error : unsigned {
  none,
  no_reply,
  no_request,
  nothing_to_collect,
  exhausted,
  damaged,
  wrong_result,
  interrupted,
};

struct Tally {
  unsigned error;  // This is the first error, which stops every role.
  Word rounds;     // The application's threads have finished this many.
  Word messages;
};

struct Shared {
  Heap heap;
  // An odd word requests (word - 1) / 2 bytes. An even one is the manager's reply, an address.
  Word* asks;
  Word* releases;        // A word counts the members that have released the oldest block.
  Word* records;         // A word is 0, or a block's address times 2^7 plus its reference count.
  Word* progress;        // The manager and the collector each keep a count for each mailbox here.
  volatile Word* calls;  // These and the results lie in host memory.
  volatile Word* results;
  Tally* tally;
  unsigned* sm_ids;
  void* common_block;  // Only Fault::one_block_for_all uses this.
  int mailboxes;
  bool block_mailboxes;
  int members;
  int size;
  int block;
  int rounds;
  int callbacks;
  int app_sms;
  int manager_sms;
  int collector_sms;
  Word timeout;  // This is in nanoseconds.
  Random random;
  Fault fault;

  __device__ Word* record(int mailbox, Word round) const {
    return records + round % depth * mailboxes + mailbox;
  }
  __device__ bool stopped() const { return load(&tally->error) != 0; }
  __device__ void stop(Error error) const {
    atomicCAS(&tally->error, 0U, static_cast<unsigned>(error));
  }
};

// The roles call either heap through one of these two.
struct OurHeap {
  __device__ static void* malloc(const Shared& shared, Word bytes) {
    return shared.heap.malloc(bytes);
  }
  __device__ static void free(const Shared& shared, void* block) { shared.heap.free(block); }
};

struct CudaHeap {
  __device__ static void* malloc(const Shared& /*shared*/, Word bytes) { return ::malloc(bytes); }
  __device__ static void free(const Shared& /*shared*/, void* block) { ::free(block); }
};

inline constexpr Word count_limit = 2048;

__device__ inline void post(Word* address, Word value) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
}

// Limits the time of one wait, or of one stretch without work.
class Deadline {
 public:
  __device__ explicit Deadline(const Shared& shared) : shared_(shared) {}

  __device__ void restart() { looks_ = 0; }

  // Returns false once it is time to give up.
  __device__ bool allows(Error reason) {
    constexpr unsigned looks_per_check = 32;
    if (++looks_ % looks_per_check != 0) return true;
    const Word now = cuda::global_time();
    if (looks_ == looks_per_check) end_ = now + shared_.timeout;
    if (now > end_) shared_.stop(reason);
    return !shared_.stopped();
  }

 private:
  const Shared& shared_;
  unsigned looks_ = 0;
  Word end_ = 0;
};

// A call, and its result, carry the round, so that neither mailbox needs clearing.
MEMSTRATA_PORTABLE Word call_word(unsigned round, unsigned function, unsigned value) {
  return Word{round % 0xffff + 1} << 48 | Word{function} << 32 | value;
}

}  // namespace memstrata::alloc::service
