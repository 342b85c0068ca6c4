#include "core/sparse/matrix.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <iterator>
#include <memory>
#include <numeric>
#include <utility>

#include "core/base/digest.hpp"
#include "core/base/sizes.hpp"
#include "core/sparse/build_rows.hpp"

namespace memstrata::sparse {
namespace {

std::span<std::uint32_t> writable_row(Sparsity& matrix, std::int64_t i) {
  return std::span(matrix.column_indices).subspan(matrix.row_offsets[i], matrix.row(i).size());
}

struct RowStatistics {
  std::int64_t empty = 0;
  std::int64_t shortest = max_matrix_size;
  std::int64_t longest = 0;
  double squared_deviations = 0;
  std::int64_t distances = 0;
  std::int64_t max_distance = 0;

  void operator+=(const RowStatistics& other) {
    empty += other.empty;
    shortest = std::min(shortest, other.shortest);
    longest = std::max(longest, other.longest);
    squared_deviations += other.squared_deviations;
    distances += other.distances;
    max_distance = std::max(max_distance, other.max_distance);
  }
};

RowStatistics statistics_of_row(const Sparsity& matrix, std::int64_t i, double mean_length) {
  const auto row = matrix.row(i);
  const std::int64_t length = std::ssize(row);
  const double deviation = static_cast<double>(length) - mean_length;
  RowStatistics result{length == 0 ? 1 : 0, length, length, deviation * deviation};
  if (length == 0) return result;
  // A rectangle's diagonal runs from corner to corner.
  const std::int64_t diagonal =
      matrix.columns == matrix.rows() ? i : i * matrix.columns / matrix.rows();
  for (const std::uint32_t j : row) result.distances += std::abs(j - diagonal);
  result.max_distance = std::max(diagonal - row.front(), row.back() - diagonal);
  return result;
}

// Returns the least length that more than half of the rows do not exceed.
std::int64_t median_length(const Sparsity& matrix, std::int64_t shortest, std::int64_t longest) {
  longest = std::min(longest, 2 * std::ssize(matrix.column_indices) / matrix.rows());
  while (shortest < longest) {
    const std::int64_t middle = (shortest + longest) / 2;
    const std::int64_t within = parallel::sum(matrix.rows(), [&](std::int64_t i) {
      return matrix.row_offsets[i + 1] - matrix.row_offsets[i] <= middle ? 1 : 0;
    });
    within > matrix.rows() / 2 ? longest = middle : shortest = middle + 1;
  }
  return shortest;
}

std::int64_t count_touched_columns(const Sparsity& matrix) {
  std::vector<std::atomic<std::uint64_t>> touched(divide_up(matrix.columns, 64));
  parallel::for_each(std::ssize(matrix.column_indices), [&](std::int64_t entry) {
    const std::uint32_t j = matrix.column_indices[entry];
    const std::uint64_t bit = std::uint64_t{1} << (j % 64);
    if ((touched[j / 64].load(std::memory_order_relaxed) & bit) == 0) touched[j / 64] |= bit;
  });
  return parallel::sum(std::ssize(touched),
                       [&](std::int64_t word) { return std::popcount(touched[word].load()); });
}

// The vertices are the columns, and then the rows.
Sparsity bipartite_graph(const Sparsity& matrix) {
  const Sparsity mirror = transposed(matrix);
  const auto columns = static_cast<std::uint32_t>(matrix.columns);
  IndexVector work = mirror.row_offsets;
  work.resize(columns + matrix.row_offsets.size());
  parallel::for_each(matrix.rows(), [&](std::int64_t i) {
    work[columns + i + 1] = mirror.row_offsets.back() + matrix.row_offsets[i + 1];
  });
  return build_rows(work, columns + matrix.rows(), [&] {
    return [&](std::uint32_t vertex, IndexVector& neighbours) {
      const auto first = std::ssize(neighbours);
      if (vertex < columns) {
        for (const std::uint32_t i : mirror.row(vertex)) neighbours.push_back(columns + i);
      } else {
        for (const std::uint32_t j : matrix.row(vertex - columns)) neighbours.push_back(j);
      }
      sort_unique(neighbours, first);
    };
  });
}

}  // namespace

Matrix::Matrix(Sparsity pattern)
    : Sparsity(std::move(pattern)),
      totals{std::ssize(row_offsets) - 1, columns, std::ssize(column_indices)} {
  const auto real = [](std::int64_t number) { return static_cast<double>(number); };
  const double mean_row = real(totals.entries) / real(totals.rows);
  const IndexVector bounds = balanced_ranges(row_offsets);
  const auto sort_and_measure = [&](std::int64_t range) {
    RowStatistics part;
    for (std::uint32_t i = bounds[range]; i < bounds[range + 1]; ++i) {
      sort_row(writable_row(*this, i));
      part += statistics_of_row(*this, i, mean_row);
    }
    return part;
  };
  const RowStatistics all = parallel::sum(std::ssize(bounds) - 1, sort_and_measure, 1);
  empty_rows = all.empty;
  shortest_row = all.shortest;
  longest_row = all.longest;
  median_row = median_length(*this, shortest_row, longest_row);
  row_length_stddev = std::sqrt(all.squared_deviations / real(totals.rows));
  mean_distance = real(all.distances) / real(totals.entries);
  max_distance = all.max_distance;
  totals.touched_columns = real(count_touched_columns(*this));

  input::Digest contents;
  contents.add(columns);
  contents.add_sum(digest_sum(row_offsets));
  contents.add_sum(digest_sum(column_indices));
  digest = contents.text();
}

// This is a radix sort in two passes. The first deals the entries out to buckets of neighbouring
// columns, and the second sorts each bucket within a core's cache.
Sparsity transposed(const Sparsity& matrix) {
  const int bits = std::min(16, bits_of(matrix.columns / 512));
  const std::int64_t buckets = (matrix.columns >> bits) + 1;
  const IndexVector bounds = balanced_ranges(matrix.row_offsets);
  const std::int64_t ranges = std::ssize(bounds) - 1;

  std::vector<IndexVector> cursors(ranges);
  parallel::for_tasks(ranges, [&](std::int64_t range) {
    IndexVector counts(buckets);
    const std::uint32_t end = matrix.row_offsets[bounds[range + 1]];
    for (std::uint32_t entry = matrix.row_offsets[bounds[range]]; entry < end; ++entry) {
      ++counts[matrix.column_indices[entry] >> bits];
    }
    cursors[range] = std::move(counts);
  });
  IndexVector bucket_offsets = {0};
  for (std::int64_t bucket = 0; bucket < buckets; ++bucket) {
    std::uint32_t next = bucket_offsets.back();
    for (IndexVector& counts : cursors) next += std::exchange(counts[bucket], next);
    bucket_offsets.push_back(next);
  }

  Sparsity result{matrix.rows(), parallel::zeros<std::uint32_t>(matrix.columns + 1),
                  parallel::zeros<std::uint32_t>(bucket_offsets.back())};
  // A vector would be cleared on one core.
  const std::size_t entries = matrix.column_indices.size();
  const auto storage = std::make_unique_for_overwrite<std::uint16_t[]>(entries);
  const std::span low_bits(storage.get(), entries);
  parallel::prefault(low_bits.data(), low_bits.size_bytes());
  parallel::for_tasks(ranges, [&](std::int64_t range) {
    IndexVector next = cursors[range];
    for (std::uint32_t i = bounds[range]; i < bounds[range + 1]; ++i) {
      for (const std::uint32_t j : matrix.row(i)) {
        const std::uint32_t place = next[j >> bits]++;
        result.column_indices[place] = i;
        low_bits[place] = static_cast<std::uint16_t>(j & ((1U << bits) - 1));
      }
    }
  });
  for_row_ranges(bucket_offsets, [&](std::int64_t first_bucket, std::int64_t end_bucket) {
    IndexVector rows;
    IndexVector next;
    for (std::int64_t bucket = first_bucket; bucket < end_bucket; ++bucket) {
      const std::uint32_t first = bucket_offsets[bucket];
      const auto keys = low_bits.subspan(first, bucket_offsets[bucket + 1] - first);
      next.assign(std::min(std::int64_t{1} << bits, matrix.columns - (bucket << bits)), 0);
      for (const std::uint16_t key : keys) ++next[key];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), first);
      rows.assign(result.column_indices.data() + first,
                  result.column_indices.data() + first + keys.size());
      for (std::size_t k = 0; k < keys.size(); ++k)
        result.column_indices[next[keys[k]]++] = rows[k];
      std::ranges::copy(next, result.row_offsets.begin() + (bucket << bits) + 1);
    }
  });
  return result;
}

Sparsity permuted(const Sparsity& matrix, const IndexVector& old_rows,
                  const IndexVector& old_columns) {
  constexpr std::uint32_t rows_ahead = 8;
  const IndexVector new_columns = inverse(old_columns);
  Sparsity result{matrix.columns, parallel::zeros<std::uint32_t>(matrix.rows() + 1),
                  parallel::zeros<std::uint32_t>(std::ssize(matrix.column_indices))};
  IndexVector& offsets = result.row_offsets;
  auto old_offsets = parallel::zeros<std::uint32_t>(matrix.rows());
  parallel::for_each(matrix.rows(), [&](std::int64_t i) {
    old_offsets[i] = matrix.row_offsets[old_rows[i]];
    offsets[i + 1] = static_cast<std::uint32_t>(matrix.row(old_rows[i]).size());
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const std::uint32_t* const from = matrix.column_indices.data();
  std::uint32_t* const to = result.column_indices.data();
  // In loops of their own, many of the cache misses are in flight at once.
  for_row_ranges(offsets, [&](std::uint32_t begin, std::uint32_t end) {
    for (std::uint32_t i = begin; i < end; ++i) {
      if (i + rows_ahead < end) __builtin_prefetch(from + old_offsets[i + rows_ahead]);
      std::copy_n(from + old_offsets[i], offsets[i + 1] - offsets[i], to + offsets[i]);
    }
    for (std::uint32_t& j : std::span(to + offsets[begin], to + offsets[end])) j = new_columns[j];
    for (std::uint32_t i = begin; i < end; ++i) sort_row(writable_row(result, i));
  });
  return result;
}

Sparsity graph_of(const Sparsity& matrix) {
  if (matrix.rows() != matrix.columns) return bipartite_graph(matrix);
  const Sparsity mirror = transposed(matrix);
  return build_rows(matrix.row_offsets, matrix.columns, [&] {
    return [&, row = IndexVector()](std::uint32_t i, IndexVector& neighbours) mutable {
      row.assign(matrix.row(i).begin(), matrix.row(i).end());
      sort_row(row);
      const auto first = std::ssize(neighbours);
      neighbours.resize(first + row.size() + mirror.row(i).size());
      const auto begin = neighbours.begin() + first;
      const auto end = std::ranges::set_union(row, mirror.row(i), begin).out;
      neighbours.erase(std::unique(begin, std::remove(begin, end, i)), neighbours.end());
    };
  });
}

IndexVector sorted_by(IndexVector keys, std::int64_t bound) {
  IndexVector offsets = identity(std::ssize(keys) + 1);
  return transposed({bound, std::move(offsets), std::move(keys)}).column_indices;
}

std::uint64_t digest_sum(const IndexVector& numbers) {
  return parallel::sum(std::ssize(numbers),
                       [&](std::int64_t i) { return input::Digest::term(i, numbers[i]); });
}

IndexVector identity(std::int64_t count) {
  auto result = parallel::zeros<std::uint32_t>(count);
  parallel::for_each(count, [&](std::int64_t i) { result[i] = static_cast<std::uint32_t>(i); });
  return result;
}

IndexVector inverse(const IndexVector& permutation) {
  auto result = parallel::zeros<std::uint32_t>(std::ssize(permutation));
  parallel::for_each(std::ssize(permutation), [&](std::int64_t i) {
    result[permutation[i]] = static_cast<std::uint32_t>(i);
  });
  return result;
}

}  // namespace memstrata::sparse
