#pragma once

#include <algorithm>
#include <atomic>

#ifdef __linux__
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "memstrata/heap/atomics.hpp"

namespace memstrata::heap_detail {

// Counts the threads that are taking blocks from other threads' queues. While there are none, a
// queue's owner needs neither a read-modify-write operation nor a fence. A thief pays for both with
// an asymmetric fence: Linux's membarrier, which acts as a fence in every thread of the process.
class Thieves {
 public:
  // A thief may call BlockQueue::steal between these, if `enter` has returned true.
  bool enter() {
    ++count_;
    return !has_barrier_ || barrier(/*registers=*/false);
  }
  void leave() { --count_; }

  bool any() const { return count_.load(std::memory_order_acquire) != 0; }

 private:
  static bool barrier([[maybe_unused]] bool registers) {
#ifdef __linux__
    const int command =
        registers ? MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED : MEMBARRIER_CMD_PRIVATE_EXPEDITED;
    return syscall(SYS_membarrier, command, 0, 0) == 0;
#else
    return false;
#endif
  }

  bool has_barrier_ = barrier(/*registers=*/true);
  // Without the barrier, owners must always act as if there were a thief.
  std::atomic<unsigned> count_{has_barrier_ ? 0U : 1U};
};

// A bounded work-stealing queue of free blocks. One thread owns it. No operation waits, so a thief
// can empty the queue of a thread that is busy, is idle or has ended.
class BlockQueue {
 public:
  static constexpr unsigned capacity = 128;

  // Only the owner gets an exact answer.
  unsigned size() const {
    const Word head = head_.load(std::memory_order_acquire);
    return static_cast<unsigned>(tail_.load(std::memory_order_relaxed) - head);
  }

  // Only the owner may push, and only up to `capacity`.
  void push(char* const* blocks, unsigned count) {
    const Word tail = tail_.load(std::memory_order_relaxed);
    for (Word n = 0; n < count; ++n) {
      blocks_[(tail + n) % capacity].store(blocks[n], std::memory_order_relaxed);
    }
    tail_.store(tail + count, std::memory_order_release);
  }

  // Returns the oldest block, or null if there is none. Only the owner may call this. It is
  // Dekker's protocol: either the owner sees the thief, or the thief sees `popping_`.
  char* pop(const Thieves& thieves) {
    char* block = nullptr;
    popping_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (thieves.any()) {
      popping_.store(false, std::memory_order_release);
      return take(&block, 1) > 0 ? block : nullptr;
    }
    const Word head = head_.load(std::memory_order_relaxed);
    if (head != tail_.load(std::memory_order_relaxed)) {
      block = blocks_[head % capacity].load(std::memory_order_relaxed);
      head_.store(head + 1, std::memory_order_release);
    }
    popping_.store(false, std::memory_order_release);
    return block;
  }

  // Moves up to `most` of the oldest blocks to `blocks`, and returns their number. Only the owner
  // may call this, unless it is certain not to use the queue meanwhile.
  unsigned take(char** blocks, unsigned most) {
    for (Word head = head_.load(std::memory_order_acquire);;) {
      const Word count = std::min<Word>(tail_.load(std::memory_order_acquire) - head, most);
      if (count == 0) return 0;
      for (Word n = 0; n < count; ++n) {
        blocks[n] = blocks_[(head + n) % capacity].load(std::memory_order_relaxed);
      }
      if (head_.compare_exchange_weak(head, head + count, std::memory_order_acq_rel)) {
        return static_cast<unsigned>(count);
      }
    }
  }

  // Takes all blocks for a thief, or none if the owner is within the few instructions of a pop.
  unsigned steal(char** blocks) {
    return popping_.load(std::memory_order_acquire) ? 0 : take(blocks, capacity);
  }

 private:
  std::atomic<Word> head_{0};
  std::atomic<Word> tail_{0};
  std::atomic<bool> popping_{false};
  std::atomic<char*> blocks_[capacity] = {};
};

}  // namespace memstrata::heap_detail
