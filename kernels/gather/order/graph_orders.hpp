#pragma once

#include "kernels/gather/matrix/sparsity.hpp"

// Orders that libraries find for the result of `graph_of`. Entry i is the vertex that becomes i.
namespace memstrata::gather {

// Reverse Cuthill-McKee. Defined only in a build with Boost. Kokkos Kernels' would need a
// running Kokkos, and so in a GPU build a GPU, which bench-predict does without.
Numbers rcm_order(const Sparsity& graph);

// Part after part, each of about `part_size` vertices. Throws Unavailable once it has taken that
// much of a CPU's time. Defined only in a build with METIS.
Numbers partition_order(const Sparsity& graph, std::int64_t part_size, std::int64_t most_seconds);

}  // namespace memstrata::gather
