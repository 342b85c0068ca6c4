#pragma once

#include "allocator/service/protocol.cuh"
#include "allocator/workloads/blocks.hpp"

namespace memstrata::alloc::service {

// Runs one thread of the application. Each of its loops returns how many rounds it has finished.
class Application {
 public:
  __device__ explicit Application(const Shared& shared)
      : shared_(shared), thread_(blockIdx.x * shared.block + threadIdx.x) {}

  __device__ Word messages() const { return messages_; }

  template <class Calls>
  __device__ int run_direct() const {
    for (int round = 0; round < shared_.rounds; ++round) {
      if (round % 64 == 63 && shared_.stopped()) return round;
      void* const block = Calls::malloc(shared_, shared_.size);
      if (block == nullptr) {
        shared_.stop(Error::exhausted);
        return round;
      }
      use(block, round);
      Calls::free(shared_, block);
    }
    return shared_.rounds;
  }

  // If `async`, the next block is requested before this one is used.
  __device__ int run_served(bool async) {
    const Word share = (shared_.size + 15) / 16 * 16;
    const int member = thread_ % shared_.members;
    const int mailbox = thread_ / shared_.members;
    const auto ask = [&] {
      if (member != 0) return;
      post(shared_.asks + mailbox, 2 * share * shared_.members + 1);
      ++messages_;
    };
    if (async) ask();
    for (int round = 0; round < shared_.rounds; ++round) {
      if (!async) ask();
      const Word block = from_leader(member == 0 ? await_reply(mailbox, round) : 0);
      if (block == 0) return round;
      if (async && round + 1 < shared_.rounds) ask();
      use(reinterpret_cast<char*>(block) + member * share, round);
      gather();
      if (member == 0) release(mailbox);
    }
    return shared_.rounds;
  }

  __device__ int run_callbacks() {
    for (int round = 0; round < shared_.rounds; ++round) {
      const Word bits = key(round);
      const auto function = static_cast<unsigned>((bits >> 32) % shared_.callbacks);
      const auto argument = static_cast<unsigned>(bits);
      const Word call = call_word(round, function, argument);
      shared_.calls[thread_] = call;
      ++messages_;
      Word result = 0;
      for (Deadline deadline(shared_); (result = shared_.results[thread_]) >> 32 != call >> 32;) {
        if (!deadline.allows(Error::no_reply)) return round;
        __nanosleep(20'000);  // Each poll crosses PCIe or NVLink.
      }
      if (static_cast<unsigned>(result) != argument * (2 * function + 3) + function) {
        shared_.stop(Error::wrong_result);
      }
      if (shared_.stopped()) return round;
    }
    return shared_.rounds;
  }

 private:
  __device__ Word key(int round) const {
    return shared_.random.bits(std::int64_t{round} << 32 | thread_);
  }

  __device__ void use(void* block, int round) const {
    if (shared_.fault == Fault::one_block_for_all) block = shared_.common_block;
    const Contents contents{key(round), shared_.size};
    contents.write(block);
    fence();  // The check must read from memory, and not from a register or L1.
    if (!contents.is_in(block)) shared_.stop(Error::damaged);
  }

  // Returns the manager's reply, or 0 if it is time to stop.
  __device__ Word await_reply(int mailbox, int round) const {
    if (round % 64 == 63 && shared_.stopped()) return 0;
    Word reply = 0;
    for (Deadline deadline(shared_); (reply = load(shared_.asks + mailbox)) % 2 == 1;) {
      if (!deadline.allows(Error::no_reply)) return 0;
    }
    fence();
    return reply;
  }

  __device__ void release(int mailbox) {
    for (Deadline deadline(shared_); load(shared_.releases + mailbox) != 0;) {
      if (!deadline.allows(Error::no_reply)) return;
    }
    fence();
    post(shared_.releases + mailbox, shared_.members);
    ++messages_;
  }

  // Waits for the group. The block's other threads have left, so its barrier is given the count.
  __device__ void gather() const {
    if (shared_.members == 32) {
      __syncwarp();
    } else if (shared_.members > 32) {
      asm volatile("barrier.sync 1, %0;" ::"r"(shared_.members) : "memory");
    }
  }

  __device__ Word from_leader(Word value) const {
    __shared__ Word for_block;
    if (shared_.members == 1) return value;
    if (shared_.members > 32 && threadIdx.x == 0) for_block = value;
    gather();
    return shared_.members == 32 ? __shfl_sync(~0U, value, 0) : for_block;
  }

  const Shared& shared_;
  int thread_;
  Word messages_ = 0;
};

}  // namespace memstrata::alloc::service
