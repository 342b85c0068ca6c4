#pragma once

#include "bench/predict/model/walk.hpp"
#include "kernels/common/indexed/shape.hpp"

// Adds the accesses of a CPU's kernels over a matrix to a demand, which must already have its work
// and streams.
namespace memstrata::model {

// Describes `arrays` fields, in each of which an item has `scalars` adjacent scalars.
Target target_of(int arrays, int scalars, std::int64_t scalar_bytes, indexed::Fields fields,
                 const Rates& rates);

// Throws Unavailable if one row could keep a device waiting. A simulation needs no such limit.
void require_short_rows(std::int64_t longest);

// Refers to a matrix in CSR, of which a pass covers `copies`.
struct Rows {
  const Numbers& row_offsets;
  const Numbers& column_indices;
  std::int64_t columns;
  double copies;
};

// A thread takes `batch` entries of a row at a time.
void add_rows(Demand& demand, const Rows& rows, const Target& target, int batch,
              const Rates& rates);

void add_slices(Demand& demand, const sparse::HostSlicedEll& slices, double copies,
                const Target& target, int components, const Rates& rates);

}  // namespace memstrata::model
