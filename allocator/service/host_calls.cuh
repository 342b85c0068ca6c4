#pragma once

#include <functional>
#include <vector>

#include "allocator/service/protocol.cuh"

namespace memstrata::alloc::service {

// Answers the calls that device threads make to registered host functions.
class HostCalls {
 public:
  using Function = std::function<unsigned(unsigned)>;

  HostCalls(int callers, std::vector<Function> table)
      : callers_(callers),
        table_(std::move(table)),
        words_(cuda::allocate<Word>(cuda::Space::pinned, 2 * std::int64_t{callers})) {}

  volatile Word* calls() const { return words_.get(); }
  volatile Word* results() const { return words_.get() + callers_; }

  void clear() const { std::fill_n(words_.get(), 2 * callers_, 0); }

  // Polls every mailbox once, and answers the new calls.
  void serve() const {
    for (int caller = 0; caller < callers_; ++caller) {
      const Word call = calls()[caller];
      if (call >> 32 == results()[caller] >> 32) continue;
      const Function& function = table_.at(call >> 32 & 0xffff);
      results()[caller] = (call >> 32 << 32) | function(static_cast<unsigned>(call));
    }
  }

 private:
  int callers_;
  std::vector<Function> table_;
  std::shared_ptr<Word[]> words_;
};

}  // namespace memstrata::alloc::service
