#pragma once

#include "kernels/gather/layout/fields.hpp"
#include "kernels/gather/layout/slices.hpp"

namespace memstrata::gather {

// Of summing the rows of all copies, from items of `item_bytes` into scalars of `scalar_bytes`.
// `touched_columns` are those of one copy.
Work row_sum_work(const Slices& one, std::int64_t copies, int components, std::int64_t scalar_bytes,
                  double touched_columns);

Work sliced_work(const MatrixCase& one, const Slices& slices, int components);

// Throws Unavailable unless the copies fit beside `other_bytes`. Only the slices know their
// padding.
void require_room(const Slices& one, std::int64_t copies, std::int64_t other_bytes,
                  const Machine& machine);

// Gather with U = F = 1 and a real scalar, on slices of the case's matrix.
std::unique_ptr<Workload> create_sliced(const MatrixCase& one, const Slices& slices, Fields fields,
                                        bool paired, std::uint64_t seed);

}  // namespace memstrata::gather
