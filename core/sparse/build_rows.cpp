#include "core/sparse/build_rows.hpp"

#include <numeric>

#include "core/base/sizes.hpp"

namespace memstrata::sparse {
namespace {

void radix_sort(std::span<std::uint32_t> row) {
  const std::uint32_t least = std::ranges::min(row);
  const int bits = bits_of(std::ranges::max(row) - least);
  IndexVector spare(row.size());
  std::span<std::uint32_t> from = row;
  std::span<std::uint32_t> to = spare;
  for (int shift = 0; shift < bits; shift += 8) {
    const auto digit = [=](std::uint32_t index) { return ((index - least) >> shift) & 255U; };
    std::array<std::uint32_t, 256> next{};
    for (const std::uint32_t index : from) ++next[digit(index)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (const std::uint32_t index : from) to[next[digit(index)]++] = index;
    std::swap(from, to);
  }
  if (from.data() != row.data()) std::ranges::copy(from, row.begin());
}

}  // namespace

IndexVector balanced_ranges(const IndexVector& row_offsets) {
  constexpr std::int64_t least_work = 4 * parallel::default_grain;
  constexpr std::int64_t most_ranges = 512;
  const auto rows = static_cast<std::uint32_t>(row_offsets.size() - 1);
  const auto work_before = [&](std::uint32_t row) { return std::int64_t{row_offsets[row]} + row; };
  const std::int64_t share = std::max(least_work, divide_up(work_before(rows), most_ranges));
  IndexVector bounds = {0};
  while (bounds.back() < rows) {
    const std::int64_t goal = work_before(bounds.back()) + share;
    std::uint32_t low = bounds.back() + 1;
    for (std::uint32_t high = rows; low < high;) {
      const std::uint32_t middle = low + (high - low) / 2;
      work_before(middle) < goal ? low = middle + 1 : high = middle;
    }
    bounds.push_back(low);
  }
  return bounds;
}

void sort_row(std::span<std::uint32_t> row) {
  constexpr std::size_t longest_ranked = 96;
  constexpr std::size_t lanes = 8;
  if (std::is_sorted(row.begin(), row.end())) return;
  if (row.size() > longest_ranked) {
    radix_sort(row);
    return;
  }
  // An index belongs after all the smaller ones, which vector instructions count. Those compare
  // signed numbers, and every index fits one.
  std::array<std::int32_t, longest_ranked> indices;  // NOLINT(*-member-init)
  std::copy(row.begin(), row.end(), indices.begin());
  std::fill(row.begin(), row.end(), 0);
  for (std::size_t first = 0; first < row.size(); first += lanes) {
    const std::size_t count = std::min(lanes, row.size() - first);
    std::fill_n(indices.begin() + first + count, lanes - count, 0);
    std::array<std::int32_t, lanes> ranks{};
    for (std::size_t k = 0; k < row.size(); ++k) {
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        ranks[lane] += indices[k] < indices[first + lane] ? 1 : 0;
      }
    }
    for (std::size_t lane = 0; lane < count; ++lane) row[ranks[lane]] = indices[first + lane];
  }
  // Equal indices have the same rank, and leave zeros after it.
  for (std::size_t k = 1; k < row.size(); ++k) row[k] = std::max(row[k], row[k - 1]);
}

void sort_unique(IndexVector& indices, std::int64_t first) {
  sort_row(std::span(indices).subspan(first));
  indices.erase(std::unique(indices.begin() + first, indices.end()), indices.end());
}

}  // namespace memstrata::sparse
