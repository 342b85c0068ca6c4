#pragma once

#include <algorithm>

#include "core/base/sizes.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/cpu_lanes.hpp"
#include "kernels/gather/csr/arrays.hpp"

namespace memstrata::gather {

// Sums one block on a CPU core. `Far` prefetches the values, for columns beyond the core's own
// caches.
template <class Source, bool Far>
struct CoreKernel {
  using T = typename Source::Scalar;

  BlockPass<Source> pass;
  std::uint32_t last_entry;

  decltype(auto) load(std::uint32_t entry) const {
    if constexpr (Far) pass.source.prefetch(pass.column_indices[std::min(entry + 32, last_entry)]);
    return pair_at(pass.source, pass.column_indices[entry]);
  }

  // Adds four entries at a time, to hide the latency of the addition.
  template <class Term>
  T add(std::uint32_t entry, std::uint32_t end, const Term& term) const {
    static_assert(core_batch == 4);
    T sum(0);
    for (; entry + core_batch <= end; entry += core_batch) {
      prefetch(pass.column_indices + std::min(entry + 256, last_entry));
      sum += (term(entry) + term(entry + 1)) + (term(entry + 2) + term(entry + 3));
    }
    for (; entry < end; ++entry) sum += term(entry);
    return sum;
  }

  template <class Term>
  void add_rows(const Block& block, const Term& term) const {
    if (block.rows == 0) {
      pass.partial_sums[block.first_row] =
          add(block.first_entry, block.first_entry + block.entries, term);
    }
    for (std::uint32_t row = block.first_row; row < block.first_row + block.rows; ++row) {
      pass.output[row] = add(pass.row_offsets[row], pass.row_offsets[row + 1], term);
    }
  }

  // Gives each entry one vector lane, whichever row it belongs to.
  void write_terms(const Block& block, T* terms) const {
    constexpr std::uint32_t width = Lanes<T>::count;
    const std::uint32_t* const indices = pass.column_indices + block.first_entry;
    const std::uint32_t whole = block.entries / width * width;
    std::uint32_t rest[width] = {};
    std::copy(indices + whole, indices + block.entries, rest);
    for (std::uint32_t done = 0; done < block.entries; done += Chains<T>::batch * width) {
      const int count = std::min<int>(Chains<T>::batch, divide_up(block.entries - done, width));
      Chains<T> chains;
      chains.add(count, pass.U, pass.F, [&](int v) {
        const std::uint32_t at = done + v * width;
        prefetch(indices + at + 256);
        if constexpr (Far) prefetch_lanes(pass.source, at + 32 < whole ? indices + at + 32 : rest);
        return load_lanes(pass.source, at < whole ? indices + at : rest);
      });
      for (int v = 0; v < count; ++v) chains.sums[v].store(terms + done + v * width);
    }
  }

  __attribute__((flatten)) void operator()(Index number) const {
    const Block block = pass.blocks[number];
    if (pass.U == 1 && pass.F == 1) {
      return add_rows(block, [this](std::uint32_t entry) {
        const Pair<T>& pair = load(entry);
        return step(pair.a, pair.b);
      });
    }
    static_assert(core_block_entries % Lanes<T>::count == 0);
    T terms[core_block_entries];
    write_terms(block, terms);
    add_rows(block, [&](std::uint32_t entry) { return terms[entry - block.first_entry]; });
  }
};

}  // namespace memstrata::gather
