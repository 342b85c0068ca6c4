#pragma once

#include <cstdint>

#include "core/base/random.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/pattern/layout.hpp"

namespace memstrata::pattern {

// Spatter's doubles are only moved. As integers they add up exactly, in any order.
using Word = std::uint64_t;

inline constexpr Word poison_word = 0x7ff8'dead'beef'0001;

// One side's patterns. Both are empty for the dense buffer.
struct Patterns {
  Array<Index> outer;
  Array<Index> inner;
};

struct Arrays {
  Config config;
  Layout layout;
  Patterns load_patterns;
  Patterns store_patterns;
  // Sparse, or the dense buffer of a scatter. Word w is Random::bits(w), so no two are equal.
  Array<Word> source;
  // Sparse, or a gather's sums: dense buffers, which add up to the result.
  Array<Word> target;
};

// A table of value(0) to value(count - 1).
template <class Table>
Array<Index> upload(const std::string& label, const Table& value, Index count) {
  if (count == 0) return {};
  auto array = allocate<Index>(label, count);
  const auto mirror = Kokkos::create_mirror_view(array);
  for (Index j = 0; j < count; ++j) mirror(j) = value[j];
  Kokkos::deep_copy(array, mirror);
  return array;
}

void run_pass(const Arrays& arrays);

// The arrays, formulas and check around a kernel.
std::unique_ptr<Workload> make_workload(const Config& config, const Layout& layout,
                                        std::uint64_t seed,
                                        const std::function<void(const Arrays&)>& kernel);

// The checks do not know who did which access, and compute the source's words anew.
Problem check_sums(const Config& config, const Array<Word>& sums, Random source, bool folded);
Problem check_stores(const Config& config, const Array<Word>& target, Random source);

}  // namespace memstrata::pattern
