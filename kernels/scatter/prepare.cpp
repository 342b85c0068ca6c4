#include <fmt/format.h>

#include <algorithm>

#include "core/base/errors.hpp"
#include "core/base/stopwatch.hpp"
#include "kernels/gather/layout/gather.hpp"
#include "kernels/gather/window_rows.hpp"
#include "kernels/scatter/case.hpp"
#include "kernels/scatter/colouring.hpp"

namespace memstrata::scatter {
namespace {

// A float holds every sum of this many values exactly; see Values.
constexpr std::uint32_t max_float_terms = 16384;

void require_exact_sums(const gather::Sparsity& rows) {
  gather::Numbers terms(rows.columns);
  for (const std::uint32_t j : rows.indices) ++terms[j];
  if (const std::uint32_t most = std::ranges::max(terms); most > max_float_terms) {
    throw Unavailable(fmt::format(
        "a column has {} entries, too long a sum to check in float; with S=1, it has at most {}",
        most, max_float_terms));
  }
}

}  // namespace

std::int64_t Case::field_bytes(Method method, const Machine& machine) const {
  const bool duplicates = method == Method::scatter_view && !machine.device.is_gpu;
  const std::int64_t outputs = duplicates ? 1 + machine.threads : 1;
  const std::int64_t item = fields.components * shape.scalar_bytes();
  const std::int64_t file = matrix != nullptr ? 4 * (one.entries + one.rows + 1) : 0;
  return file + copies * (item * (one.rows + outputs * one.columns) + 8 * one.columns);
}

gather::Slices prepare(const Case& one, const gather::Sparsity& rows, Method method,
                       const Machine& machine) {
  if (one.shape.S == 1) require_exact_sums(rows);
  const gather::Slicing slicing =
      slicing_for(one.layout, machine, one.shape.scalar_bytes(), method == Method::transposed);
  const Stopwatch stopwatch;
  gather::Slices slices;
  if (method == Method::transposed) {
    slices = slice(transposed(rows), slicing);
    slices.seconds = stopwatch.seconds();
  } else if (method == Method::coloured) {
    const auto colouring = colour(rows, machine.device.is_gpu);
    if (!colouring) throw Unavailable(fmt::format("it needs more than {} colours", max_colours));
    slices = slice(rows, slicing, *colouring);
    slices.seconds = stopwatch.seconds();
  } else {
    slices = slice(rows, slicing);
  }
  require_room(slices, one.copies, one.field_bytes(method, machine), machine);
  return slices;
}

Work work_of(const Case& one, const gather::Slices& slices, Method method) {
  const int components = one.fields.components;
  const std::int64_t s = one.shape.scalar_bytes();
  const auto all = [&one](std::int64_t each) { return static_cast<double>(one.copies * each); };
  Work work;
  if (method == Method::transposed) {
    // At most the rows that have an entry are loaded.
    const auto empty = one.matrix != nullptr ? one.matrix->facts.at("empty_rows") : 0;
    work =
        row_sum_work(slices, one.copies, components, s, static_cast<double>(one.one.rows) - empty);
  } else {
    // An addition loads and stores. A tile also clears and reads each place, and adds it on.
    const std::int64_t fields = s * (one.one.rows + one.one.columns);
    const std::int64_t additions = s * (2 * slices.entries + 4 * std::ssize(slices.staged));
    const std::int64_t walks = one.layout == Layout::tiles ? components : 1;
    work.bytes = all(components * (fields + additions) + walks * slices.index_bytes());
    work.dram_bytes = all(slices.bytes() + components * fields);
  }
  work.flops = work.items = all(components * slices.entries);
  work.passes = one.shape.R;
  return work;
}

gather::Sparsity window_rows(const Case& one) {
  const gather::Shape& shape = one.shape;
  const gather::WindowRows window(shape, one.seed);
  gather::Sparsity rows{shape.N, gather::Numbers(shape.N + 1), gather::Numbers(shape.N * shape.K)};
  for (std::int64_t i = 0; i < shape.N; ++i) {
    rows.offsets[i + 1] = static_cast<std::uint32_t>(window.first(i + 1));
    for (std::int64_t k = 0; k < shape.K; ++k)
      rows.indices[window.first(i) + k] = window.index(i, k);
  }
  return rows;
}

}  // namespace memstrata::scatter
