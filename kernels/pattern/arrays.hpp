#pragma once

#include <cstdint>

#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/pattern/tiling.hpp"

namespace memstrata::pattern {

// Spatter's doubles are only moved. As integers they add up exactly, in any order.
using Word = std::uint64_t;

inline constexpr Word poison_word = 0x7ff8'dead'beef'0001;

// Holds the patterns of the loads, or those of the stores. Both are empty for the dense buffer.
struct Patterns {
  Array<Index> outer;
  Array<Index> inner;
};

struct Arrays {
  Config config;
  Layout layout;
  Patterns load_patterns;
  Patterns store_patterns;
  std::shared_ptr<const Tiling> tiling;  // A layout with teams has none.
  // This is the sparse array, or a scatter's dense buffer. Word w is Random::bits(w), so no two are
  // equal.
  Array<Word> source;
  // This is the sparse array, or a gather's sums, which are dense buffers that add up to its
  // result.
  Array<Word> target;
};

// Copies value[0] to value[count - 1] into the device's memory.
template <class Table>
Array<Index> upload(const std::string& label, const Table& value, Index count) {
  if (count == 0) return {};
  auto array = allocate<Index>(label, count);
  const auto mirror = Kokkos::create_mirror_view(array);
  parallel::for_each(count, [&](Index j) { mirror(j) = value[j]; });
  Kokkos::deep_copy(array, mirror);
  return array;
}

void run_pass(const Arrays& arrays);

// Gives a kernel its arrays, formulas and check.
std::unique_ptr<Workload> make_workload(const Config& config, const Layout& layout,
                                        std::uint64_t seed,
                                        const std::function<void(const Arrays&)>& kernel);

}  // namespace memstrata::pattern
