#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "core/machine/pages.hpp"

namespace memstrata {

// Where the threads and the data of a case on the host lie. Empty: wherever they are by themselves.
struct Placement {
  int workers = 0;        // the first threads, which share the work
  std::vector<int> cpus;  // of the host backend's threads, in the order of `team_a_thread`
  std::vector<int>
      nodes;  // of each worker's share of an array; empty where the first touch decides
};

// Linux's numbers of the host backend's threads.
std::vector<pid_t> host_thread_ids();

// Holds the threads on their CPUs while it lives. Throws Unavailable if it cannot.
class Placed {
 public:
  explicit Placed(Placement placement);
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;
  ~Placed();

  // For the workers from `first` to before `end`, or for all.
  template <class View>
  void place(const View& array, int first = 0, int end = 0) {
    if (placement_.nodes.empty()) return;
    const auto nodes = placement_.nodes.begin();
    pages_.place(array.data(), array.size() * sizeof(*array.data()),
                 {nodes + first, end > 0 ? nodes + end : placement_.nodes.end()});
  }

  // After the arrays were used. Throws Unavailable if they lie elsewhere.
  void confirm() const { pages_.confirm(); }

 private:
  void release();

  Placement placement_;
  std::vector<std::shared_ptr<void>> bindings_;
  PlacedPages pages_;
};

}  // namespace memstrata
