#pragma once

#include "bench/predict/model/walk.hpp"
#include "kernels/common/indexed/shape.hpp"

// Adds the accesses of Gather's and Scatter's kernels over a matrix to a demand, which must already
// have its work and streams.
namespace memstrata::model {

// Describes `arrays` fields, in each of which an item has `scalars` adjacent scalars.
Target target_of(int arrays, int scalars, std::int64_t scalar_bytes, indexed::Fields fields,
                 const Rates& rates);

// Throws Unavailable if one row could keep a device waiting.
void require_short_rows(std::int64_t longest);

// Refers to a matrix in CSR, of which a pass covers `copies`.
struct Rows {
  const Numbers& row_offsets;
  const Numbers& column_indices;
  std::int64_t columns;
  double copies;
  // More lanes share a row that would give one lane more entries than this.
  std::int64_t most_per_lane = indexed::max_indices;
};

// Says how a kernel goes through rows in CSR. The defaults are those of a plain loop.
struct RowKernel {
  int lanes = 1;  // This many of a GPU's lanes share a row.
  int batch = 1;  // A thread takes this many entries at a time.
  int team_size = range_team_size;
  std::int64_t turns = 1;  // A GPU's group of lanes takes this many rows, one after another.
  std::int64_t scratch_bytes = 0;  // Each team has this much.
};

void add_rows(Demand& demand, const Rows& rows, const Target& target, const RowKernel& kernel,
              const Rates& rates);

void add_slices(Demand& demand, const sparse::HostSlicedEll& slices, double copies,
                const Target& target, int components, const Rates& rates);

}  // namespace memstrata::model
