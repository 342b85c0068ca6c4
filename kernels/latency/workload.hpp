#pragma once

#include <functional>
#include <memory>

#include "core/kokkos/kokkos.hpp"
#include "kernels/latency/create.hpp"

namespace memstrata::latency {

// Each starts a cache line of its own. All nodes form a single ring in random order.
struct Node {
  const Node* next;
};

struct Outcome {
  const Node* end;
  Index cycles;
};

struct Chase {
  const Node* nodes;
  Index count;
  Index spacing;  // the n-th is nodes[n * spacing]
  const Node* start;
  Index hops;
  Outcome* outcome;
};

using Kernel = std::function<void(const Chase&)>;

// The ring, formulas and check around a kernel.
std::unique_ptr<Workload> make_workload(const Case& chase, Kernel kernel);

}  // namespace memstrata::latency
