#pragma once

#include <cstdint>

#include "core/family/workload.hpp"
#include "kernels/gather/shape.hpp"

namespace memstrata::gather {

// The size of a case's connectivity, whether it is a window's or a matrix's.
struct Totals {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;
  double touched_columns = 0;  // that some entry names
};

Totals window_totals(const Shape& shape);

// Of plain, tuned and paired. A row's offset takes `offset_bytes`, or 0 if rows have one length.
Work gather_work(const Totals& totals, const Shape& shape, std::int64_t offset_bytes);
Work spmv_work(const Totals& totals, const Shape& shape, std::int64_t offset_bytes);

}  // namespace memstrata::gather
