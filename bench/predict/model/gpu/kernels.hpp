#pragma once

#include "bench/predict/model/gpu/launch.hpp"
#include "bench/predict/model/product_tiles.hpp"
#include "core/family/workload.hpp"
#include "kernels/common/indexed/row_plan.hpp"
#include "kernels/common/indexed/shape.hpp"

// Describes the GPU kernels that take a matrix. Each trace follows the loads, stores and waits of
// its kernel, so the two must change together. The counts of other instructions are those of the
// code that nvcc 13 makes. The kernels keep references to the matrices that they are given.
namespace memstrata::model::gpu {

// Refers to copies of a matrix in CSR, which lie along the diagonal.
struct Csr {
  struct Row {
    std::uint32_t first = 0;  // This counts the entries of all copies.
    std::uint32_t length = 0;
    const std::uint32_t* indices = nullptr;
    std::uint32_t first_column = 0;  // The row's copy starts at this column.

    std::uint32_t entry(std::uint32_t k) const { return k < length ? first + k : idle; }
    std::uint32_t column(std::uint32_t k) const {
      return k < length ? first_column + indices[k] : idle;
    }
  };

  std::span<const std::uint32_t> row_offsets;
  std::span<const std::uint32_t> column_indices;
  std::int64_t columns = 0;
  std::int64_t copies = 1;

  std::int64_t rows() const { return std::ssize(row_offsets) - 1; }
  std::int64_t all_rows() const { return copies * rows(); }

  // A row beyond the last copy is empty.
  Row row(std::int64_t number) const;

  // Returns the stragglers of a kernel whose teams each take so many rows.
  std::vector<std::int64_t> stragglers(std::int64_t team_rows) const;
};

// Says what a kernel does with each entry.
struct Terms {
  Target items;    // The column indices address these.
  Target outputs;  // Each row has one of these. A kernel that adds to the items reads it.
  indexed::Fields fields;
  int instructions = 1;  // The arithmetic of an entry takes as long as this many.
  int batch = 4;         // The tuned kernel for CSR keeps this many entries in flight.
  bool is_lean = true;   // It has few enough registers for full occupancy.

  Array gathered() const { return {0, items, Array::Use::gathered}; }
  Array own() const { return {1, outputs}; }
};

// These two give each row to one thread. The second also loads a value for each entry.
Kernel plain_gather(const Csr& csr, const Terms& terms);
Kernel plain_product(const Csr& csr, int scalar_bytes);

// Returns the launches of indexed::RowKernel for each plan that it tries.
std::vector<Launches> tuned_rows(const Csr& csr, const Terms& terms,
                                 const indexed::BlockLimits& limits,
                                 const std::vector<indexed::RowPlan>& plans,
                                 const Machine& machine);

// Adds up the pieces of this many rows, with `lanes` lanes for each.
Kernel join_pieces(std::int64_t rows, int lanes, const Terms& terms);

// These return the launches that sum each row's items, and that add to them atomically.
Launches slice_sums(const sparse::HostSlicedEll& slices, std::int64_t copies, const Terms& terms);
Launches slice_additions(const sparse::HostSlicedEll& slices, std::int64_t copies,
                         const Terms& terms);

// Returns the footprint of a pass over the slices.
Footprint footprint_of(const sparse::HostSlicedEll& slices, std::int64_t copies, const Terms& terms,
                       const Work& work);

// This is the kernel of sparse::DeviceMatrix.
Kernel tiled_product(const ProductTiles& tiles, int scalar_bytes);

}  // namespace memstrata::model::gpu
