#include "kernels/scatter/assembly.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/base/errors.hpp"
#include "core/base/parallel.hpp"
#include "core/base/sizes.hpp"
#include "core/base/stopwatch.hpp"

namespace memstrata::scatter {
namespace {

// A float holds every sum of this many values exactly; see Values.
constexpr std::uint32_t max_float_terms = 16384;

void require_exact_sums(const sparse::Sparsity& rows) {
  std::vector<std::atomic<std::uint32_t>> terms(rows.columns);
  parallel::for_each(std::ssize(rows.column_indices), [&](std::int64_t entry) {
    terms[rows.column_indices[entry]].fetch_add(1, std::memory_order_relaxed);
  });
  if (const std::uint32_t most =
          *std::ranges::max_element(terms, {}, [](const auto& count) { return count.load(); });
      most > max_float_terms) {
    throw Unavailable(fmt::format(
        "a column has {} entries, too long a sum to check in float; with S=1, it has at most {}",
        most, max_float_terms));
  }
}

}  // namespace

int private_outputs(Method method, const Machine& machine) {
  const bool duplicates = !machine.device.is_gpu && machine.backend != "serial";
  return method == Method::scatter_view && duplicates ? machine.threads : 0;
}

std::int64_t Assembly::field_bytes(Method method, const Machine& machine) const {
  const std::int64_t outputs = 1 + private_outputs(method, machine);
  const std::int64_t item = fields.components * shape.scalar_bytes();
  const std::int64_t file = matrix != nullptr ? 4 * (totals.entries + totals.rows + 1) : 0;
  return file + copies * (item * (totals.rows + outputs * totals.columns) + 8 * totals.columns);
}

bool sums_csr_rows(const Assembly& assembly, Method method, const Device& device) {
  return device.is_gpu && method == Method::transposed && assembly.layout == Layout::csr &&
         assembly.fields.components == 1;
}

indexed::RowProfile profile_of(const Assembly& assembly, const sparse::HostSlicedEll& slices) {
  return indexed::profile_of(slices.slice_offsets, slices.column_indices, slices.columns,
                             assembly.copies, assembly.shape.scalar_bytes());
}

sparse::HostSlicedEll prepare(const Assembly& assembly, const sparse::Sparsity& rows, Method method,
                              const Machine& machine) {
  if (assembly.shape.S == 1) require_exact_sums(rows);
  const sparse::Slicing slicing = slicing_for(
      assembly.layout, machine, assembly.shape.scalar_bytes(), method == Method::transposed);
  const Stopwatch stopwatch;
  sparse::HostSlicedEll slices;
  if (sums_csr_rows(assembly, method, machine.device)) {
    sparse::Sparsity columns = transposed(rows);
    slices = {.slicing = slicing,
              .rows = rows.columns,
              .columns = rows.rows(),
              .entries = std::ssize(rows.column_indices),
              .slice_offsets = std::move(columns.row_offsets),
              .column_indices = std::move(columns.column_indices),
              .build_seconds = stopwatch.seconds()};
  } else if (method == Method::transposed) {
    slices = slice(transposed(rows), slicing);
    slices.build_seconds = stopwatch.seconds();
  } else if (method == Method::coloured) {
    const auto colouring = colour(rows, sparse::sorted_rows, machine.device.is_gpu);
    if (!colouring)
      throw Unavailable(fmt::format("it needs more than {} colours", sparse::max_colours));
    slices = slice(rows, slicing, *colouring);
    slices.build_seconds = stopwatch.seconds();
  } else {
    slices = slice(rows, slicing);
  }
  indexed::require_room(slices, assembly.copies, assembly.field_bytes(method, machine), machine);
  return slices;
}

Work work_of(const Assembly& assembly, const sparse::HostSlicedEll& slices, Method method) {
  const int components = assembly.fields.components;
  const std::int64_t s = assembly.shape.scalar_bytes();
  const auto all = [&assembly](std::int64_t each) {
    return static_cast<double>(assembly.copies * each);
  };
  Work work;
  if (method == Method::transposed) {
    // At most the rows that have an entry are loaded.
    const std::int64_t empty = assembly.matrix != nullptr ? assembly.matrix->empty_rows : 0;
    work = indexed::row_sum_work(slices, assembly.copies, components, s,
                                 static_cast<double>(assembly.totals.rows - empty));
  } else {
    // An addition loads and stores. A tile also clears and reads each staged item, and adds it on.
    const std::int64_t fields = s * (assembly.totals.rows + assembly.totals.columns);
    const std::int64_t additions = s * (2 * slices.entries + 4 * std::ssize(slices.tile_columns));
    const std::int64_t walks = assembly.layout == Layout::tiles ? components : 1;
    work.bytes = all(components * (fields + additions) + walks * slices.index_bytes());
    work.dram_bytes = all(slices.bytes() + components * fields);
  }
  work.flops = work.items = all(components * slices.entries);
  work.passes = assembly.shape.R;
  return work;
}

sparse::Sparsity window_rows(const Assembly& assembly) {
  const indexed::Shape& shape = assembly.shape;
  const indexed::WindowRows window(shape, assembly.seed);
  sparse::Sparsity rows{shape.N, parallel::zeros<std::uint32_t>(shape.N + 1),
                        parallel::zeros<std::uint32_t>(shape.N * shape.K)};
  const auto write_row = [&](std::int64_t i) {
    rows.row_offsets[i + 1] = static_cast<std::uint32_t>(window.first(i + 1));
    for (std::int64_t k = 0; k < shape.K; ++k)
      rows.column_indices[window.first(i) + k] = window.index(i, k);
  };
  parallel::for_each(shape.N, write_row, divide_up(parallel::default_grain, shape.K));
  return rows;
}

}  // namespace memstrata::scatter
