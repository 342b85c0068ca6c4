#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "core/machine/pages.hpp"

namespace memstrata {

// Says where the threads and the data of a case on the host must lie. An empty placement leaves
// both to the system.
struct Placement {
  // The first `workers` threads share the work.
  int workers = 0;
  // These are the CPUs of the host backend's threads, in the order of `team_per_thread`.
  std::vector<int> cpus;
  // These are the NUMA nodes of each worker's share of an array. Without any, first touch decides.
  std::vector<int> nodes;
};

// Returns the Linux thread IDs of the host backend's threads.
std::vector<pid_t> host_thread_ids();

// Holds the threads on their CPUs while it lives. Throws Unavailable if it cannot.
class Placed {
 public:
  explicit Placed(Placement placement);
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;
  ~Placed();

  // Divides the array's pages among the NUMA nodes of the workers from `first` to before `end`. By
  // default these are all workers.
  template <class View>
  void place(const View& array, int first = 0, int end = 0) {
    if (placement_.nodes.empty()) return;
    const auto nodes = placement_.nodes.begin();
    pages_.place(array.data(), array.size() * sizeof(*array.data()),
                 {nodes + first, end > 0 ? nodes + end : placement_.nodes.end()});
  }

  // Throws Unavailable if a page lies on another node. Call it after the arrays were touched.
  void confirm() const { pages_.confirm(); }

 private:
  void release();

  Placement placement_;
  std::vector<std::shared_ptr<void>> bindings_;
  PlacedPages pages_;
};

}  // namespace memstrata
