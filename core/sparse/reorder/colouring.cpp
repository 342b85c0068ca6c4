#include "core/sparse/reorder/colouring.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/base/sizes.hpp"
#include "core/sparse/build_rows.hpp"

namespace memstrata::sparse {
namespace {

constexpr int colours_per_round = 64;

// Consecutive rows, and the range of their columns.
struct Stripe {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::uint32_t least_column = max_matrix_size;
  std::uint32_t most_column = 0;
};

// The stripes of one wave share no column, so they can be coloured at the same time.
using Waves = std::vector<std::vector<Stripe>>;

// In a banded matrix this gives a few waves. With no band, each stripe has a wave of its own.
Waves waves_of(const Sparsity& matrix) {
  const std::int64_t stripe_rows =
      std::max(4 * parallel::default_grain, divide_up(matrix.rows(), 64));
  const auto stripe_of = [&matrix](std::uint32_t begin, std::uint32_t end) {
    Stripe stripe{begin, end};
    for (auto entry = matrix.row_offsets[begin]; entry < matrix.row_offsets[end]; ++entry) {
      stripe.least_column = std::min(stripe.least_column, matrix.column_indices[entry]);
      stripe.most_column = std::max(stripe.most_column, matrix.column_indices[entry]);
    }
    return stripe;
  };
  Waves waves;
  for (const Stripe& stripe : parallel::map_ranges(matrix.rows(), stripe_of, stripe_rows)) {
    const auto is_apart = [&stripe](const Stripe& other) {
      return other.most_column < stripe.least_column || stripe.most_column < other.least_column;
    };
    const auto wave = std::ranges::find_if(
        waves, [&](const auto& others) { return std::ranges::all_of(others, is_apart); });
    (wave != waves.end() ? *wave : waves.emplace_back()).push_back(stripe);
  }
  return waves;
}

// Returns the columns of each block of `block_rows` rows, of which a few may repeat.
Sparsity columns_of_blocks(const Sparsity& matrix, std::int64_t block_rows) {
  IndexVector entries;
  for (std::int64_t i = 0; i < matrix.rows(); i += block_rows)
    entries.push_back(matrix.row_offsets[i]);
  entries.push_back(matrix.row_offsets.back());
  return build_rows(entries, matrix.columns, [&] {
    return [&, seen = RecentIndices()](std::uint32_t block, IndexVector& columns) mutable {
      seen.clear();
      for (std::uint32_t entry = entries[block]; entry < entries[block + 1]; ++entry) {
        if (seen.add(matrix.column_indices[entry])) columns.push_back(matrix.column_indices[entry]);
      }
    };
  });
}

// Returns the colour of each row. Each round hands out as many colours as a word has bits.
std::optional<IndexVector> colour_greedily(const Sparsity& matrix, const Waves& waves,
                                           std::uint32_t most_colours) {
  IndexVector colours(matrix.rows(), most_colours);
  for (std::uint32_t first = 0; first < most_colours; first += colours_per_round) {
    const bool is_last_round = first + colours_per_round == most_colours;
    auto used_at = parallel::zeros<std::uint64_t>(matrix.columns);
    std::atomic<bool> leaves_rows = false;
    const auto colour_stripe = [&](const Stripe& stripe) {
      for (std::uint32_t i = stripe.begin; i < stripe.end; ++i) {
        if (colours[i] != most_colours) continue;
        std::uint64_t used = 0;
        for (const std::uint32_t j : matrix.row(i)) used |= used_at[j];
        const int free = std::countr_one(used);
        if (free == colours_per_round) {
          if (!leaves_rows) leaves_rows = true;
          if (is_last_round) return;
          continue;
        }
        for (const std::uint32_t j : matrix.row(i)) used_at[j] |= std::uint64_t{1} << free;
        colours[i] = first + free;
      }
    };
    for (const auto& wave : waves) {
      parallel::for_tasks(std::ssize(wave),
                          [&](std::int64_t stripe) { colour_stripe(wave[stripe]); });
    }
    if (!leaves_rows) return colours;
  }
  return {};
}

}  // namespace

std::optional<Colouring> colour(const Sparsity& matrix, std::int64_t run_rows, bool for_gpu) {
  std::optional<IndexVector> colours;
  if (!for_gpu) {
    // The blocks are few, and take the fewest colours in their own order.
    const Sparsity blocks = columns_of_blocks(matrix, run_rows);
    const Stripe all{0, static_cast<std::uint32_t>(blocks.rows())};
    if (const auto of_blocks = colour_greedily(blocks, {{all}}, colours_per_round)) {
      colours = parallel::zeros<std::uint32_t>(matrix.rows());
      parallel::for_each(matrix.rows(),
                         [&](std::int64_t i) { (*colours)[i] = (*of_blocks)[i / run_rows]; });
    }
  }
  if (!colours) colours = colour_greedily(matrix, waves_of(matrix), max_colours);
  if (!colours) return {};

  Sparsity rows_by_colour =
      transposed({max_colours, identity(matrix.rows() + 1), std::move(*colours)});
  const IndexVector& starts = rows_by_colour.row_offsets;
  Colouring result{std::move(rows_by_colour.column_indices), {0}, {0}};
  for (int c = 0; starts[c] < starts.back(); ++c) {
    for (std::int64_t first = starts[c]; first < starts[c + 1]; first += run_rows) {
      result.run_offsets.push_back(
          static_cast<std::uint32_t>(std::min<std::int64_t>(first + run_rows, starts[c + 1])));
    }
    result.colour_offsets.push_back(static_cast<std::uint32_t>(result.run_offsets.size() - 1));
  }
  return result;
}

}  // namespace memstrata::sparse
