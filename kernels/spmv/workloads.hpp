#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/sparse/spmv/format.hpp"
#include "kernels/common/indexed/work.hpp"

// These create SpMV's workloads. A matrix's values and x are hashes of the seed.
namespace memstrata::spmv {

using indexed::RepeatedMatrix;

// A library's algorithms for one product. Each call enqueues a multiplication.
using Algorithms = std::vector<std::function<void()>>;

// The operands of y = A x in the device's memory, for a library that takes bare pointers.
struct CsrPointers {
  sparse::Totals totals;
  bool is_float = false;
  int* row_offsets = nullptr;
  int* column_indices = nullptr;
  void* values = nullptr;
  void* x = nullptr;
  void* y = nullptr;
  // A GPU library must enqueue its work in this stream, which is the one that the harness waits
  // for.
  void* stream = nullptr;
};

using Library = std::function<Algorithms(const CsrPointers&)>;

std::unique_ptr<Workload> create_tuned(const RepeatedMatrix& repeated, sparse::Format format,
                                       std::uint64_t seed);
std::unique_ptr<Workload> create_plain(const RepeatedMatrix& repeated, std::uint64_t seed);

// These two try the library's algorithms, and keep the fastest.
std::unique_ptr<Workload> create_with(const Library& library, const RepeatedMatrix& repeated,
                                      std::uint64_t seed);
// Only a build with Kokkos Kernels defines this.
std::unique_ptr<Workload> create_kokkos_kernels(const RepeatedMatrix& repeated, std::uint64_t seed);

// Loads cuSPARSE, and throws Unavailable if the machine lacks it. Only a build that found its
// header defines this.
Library load_cusparse();

}  // namespace memstrata::spmv
