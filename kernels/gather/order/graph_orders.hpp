#pragma once

#include "kernels/gather/matrix/sparsity.hpp"

// Orders that libraries find for the result of `graph_of`. Entry i is the vertex that becomes i.
namespace memstrata::gather {

// Reverse Cuthill-McKee. Defined only in a build with Kokkos Kernels.
Numbers rcm_order(const Sparsity& graph);

// Part after part, each of about `part_size` vertices. Defined only in a build with METIS.
Numbers partition_order(const Sparsity& graph, std::int64_t part_size);

}  // namespace memstrata::gather
