#include "kernels/gather/matrix/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/digest.hpp"

namespace memstrata::gather {
namespace {

std::int64_t median_length(const std::vector<std::uint32_t>& offsets) {
  std::vector<std::uint32_t> lengths(offsets.size());
  std::adjacent_difference(offsets.begin(), offsets.end(), lengths.begin());
  const auto middle = lengths.begin() + (std::ssize(lengths) + 1) / 2;
  std::nth_element(lengths.begin() + 1, middle, lengths.end());
  return *middle;
}

}  // namespace

Matrix::Matrix(std::int64_t column_count, Numbers row_offsets, Numbers entry_columns)
    : Sparsity{column_count, std::move(row_offsets), std::move(entry_columns)},
      totals{std::ssize(offsets) - 1, column_count, std::ssize(indices)},
      median_row(median_length(offsets)) {
  const auto real = [](std::int64_t number) { return static_cast<double>(number); };
  const double mean_row = real(totals.entries) / real(totals.rows);
  std::int64_t shortest_row = totals.entries;
  std::int64_t empty_rows = 0;
  double squares = 0;
  std::int64_t distances = 0;
  std::int64_t farthest = 0;
  std::vector<bool> touched(column_count);
  for (std::int64_t i = 0; i < totals.rows; ++i) {
    std::sort(indices.begin() + offsets[i], indices.begin() + offsets[i + 1]);
    const std::int64_t length = offsets[i + 1] - offsets[i];
    shortest_row = std::min(shortest_row, length);
    longest_row = std::max(longest_row, length);
    empty_rows += length == 0 ? 1 : 0;
    squares += (real(length) - mean_row) * (real(length) - mean_row);
    // A rectangle's diagonal runs from corner to corner.
    const std::int64_t diagonal = i * column_count / totals.rows;
    for (std::uint32_t entry = offsets[i]; entry < offsets[i + 1]; ++entry) {
      const std::int64_t distance = std::abs(indices[entry] - diagonal);
      distances += distance;
      farthest = std::max(farthest, distance);
      touched[indices[entry]] = true;
    }
  }
  totals.touched_columns = real(std::count(touched.begin(), touched.end(), true));
  mean_distance = real(distances) / real(totals.entries);
  facts = {{"matrix_rows", totals.rows},
           {"matrix_columns", totals.columns},
           {"matrix_entries", totals.entries},
           {"empty_rows", empty_rows},
           {"row_length_min", shortest_row},
           {"row_length_median", median_row},
           {"row_length_mean", mean_row},
           {"row_length_stddev", std::sqrt(squares / real(totals.rows))},
           {"row_length_max", longest_row},
           {"index_distance_mean", mean_distance},
           {"index_distance_max", farthest}};

  input::Digest contents;
  contents.add(column_count);
  contents.add_all(offsets);
  contents.add_all(indices);
  digest = contents.text();
}

}  // namespace memstrata::gather
