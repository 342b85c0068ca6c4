#include "kernels/scatter/colouring.hpp"

#include <algorithm>
#include <bit>

#include "core/base/sizes.hpp"

namespace memstrata::scatter {
namespace {

using gather::Numbers;

constexpr int colours_per_round = 64;

// The blocks of `block_rows` rows that have each colour. A round gives out the bits of one word.
std::optional<std::vector<Numbers>> colour_blocks(const gather::Sparsity& matrix,
                                                  std::int64_t block_rows, int most_colours) {
  Numbers left = gather::identity(divide_up(matrix.rows(), block_rows));
  std::vector<Numbers> colours;
  for (int first = 0; !left.empty(); first += colours_per_round) {
    if (first == most_colours) return {};
    colours.resize(first + colours_per_round);
    std::vector<std::uint64_t> used_at(matrix.columns);
    Numbers later;
    for (const std::uint32_t block : left) {
      const std::int64_t end = std::min((block + 1) * block_rows, matrix.rows());
      const std::span columns(matrix.indices.data() + matrix.offsets[block * block_rows],
                              matrix.indices.data() + matrix.offsets[end]);
      std::uint64_t used = 0;
      for (const std::uint32_t j : columns) used |= used_at[j];
      const int free = std::countr_one(used);
      if (free == colours_per_round) {
        later.push_back(block);
        continue;
      }
      for (const std::uint32_t j : columns) used_at[j] |= std::uint64_t{1} << free;
      colours[first + free].push_back(block);
    }
    left = std::move(later);
  }
  std::erase_if(colours, [](const Numbers& blocks) { return blocks.empty(); });
  return colours;
}

}  // namespace

std::optional<gather::Colouring> colour(const gather::Sparsity& matrix, bool for_gpu) {
  constexpr auto run_rows = static_cast<std::int64_t>(gather::sorted_rows);
  std::int64_t block_rows = run_rows;
  auto colours = for_gpu ? std::nullopt : colour_blocks(matrix, block_rows, colours_per_round);
  if (!colours) {
    block_rows = 1;
    colours = colour_blocks(matrix, block_rows, max_colours);
  }
  if (!colours) return {};

  gather::Colouring result{.run_starts = {0}, .colour_starts = {0}};
  for (const Numbers& blocks : *colours) {
    for (const std::uint32_t block : blocks) {
      const std::int64_t end = std::min((block + 1) * block_rows, matrix.rows());
      for (std::int64_t i = block * block_rows; i < end; ++i) {
        result.rows.push_back(static_cast<std::uint32_t>(i));
      }
      if (block == blocks.back() ||
          std::ssize(result.rows) - result.run_starts.back() == run_rows) {
        result.run_starts.push_back(static_cast<std::uint32_t>(result.rows.size()));
      }
    }
    result.colour_starts.push_back(static_cast<std::uint32_t>(result.run_starts.size() - 1));
  }
  return result;
}

}  // namespace memstrata::scatter
