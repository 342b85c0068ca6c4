#include <gtest/gtest.h>

#include "tests/kernels/harness.hpp"

#include "kernels/spmv/product.hpp"
#include "tests/support/meshes.hpp"

namespace memstrata::spmv {
namespace {

// Adds each row from its end, which rounds differently from the reference. The entry `wrong` takes
// the next column, and `missing` is left out.
template <class T>
void faulty_product(const indexed::CsrProduct<T>& csr, Index wrong, Index missing) {
  const auto columns = static_cast<Index>(csr.x.size());
  Kokkos::parallel_for(
      "faulty", Range(0, static_cast<Index>(csr.y.size())), KOKKOS_LAMBDA(Index i) {
        T sum = 0;
        for (Index entry = csr.row_offsets(i + 1) - 1; entry >= csr.row_offsets(i); --entry) {
          const Index j = (csr.column_indices(entry) + (entry == wrong ? 1 : 0)) % columns;
          if (entry != missing) sum += csr.values(entry) * csr.x(j);
        }
        csr.y(i) = sum;
      });
}

template <class T>
bool passes_with(const sparse::Matrix& matrix, Index wrong, Index missing, bool is_idle = false) {
  return testing::passes(product_workload<T>({&matrix, 2}, 1, [=](const auto& csr) {
    return Kernel{[=] {
      if (!is_idle) faulty_product(csr, wrong, missing);
    }};
  }));
}

template <class T>
void expect_every_fault_to_fail() {
  const sparse::Matrix matrix = testing::with_rows({3, 0, 1, 30'000, 27});
  EXPECT_TRUE(passes_with<T>(matrix, -1, -1));
  EXPECT_FALSE(passes_with<T>(matrix, -1, -1, true));
  // The entries are in a short row, in the long one, and at the end of the second copy.
  for (const Index entry : {Index{1}, Index{20'000}, 2 * matrix.totals.entries - 1}) {
    EXPECT_FALSE(passes_with<T>(matrix, entry, -1)) << entry;
    EXPECT_FALSE(passes_with<T>(matrix, -1, entry)) << entry;
  }
}

TEST(SpMV, AnIdleKernelAWrongIndexAndAMissingEntryFail) {
  expect_every_fault_to_fail<float>();
  expect_every_fault_to_fail<double>();
}

TEST(SpMV, EveryVariantPassesOnUnevenRows) {
  const sparse::Matrix matrix = testing::uneven();
  for (const int S : {1, 2}) {
    const RepeatedMatrix repeated{&matrix, 3, {.S = S}};
    EXPECT_TRUE(testing::passes(create_plain(repeated, 7)));
    for (const auto format : {sparse::Format::automatic, sparse::Format::blocks}) {
      EXPECT_TRUE(testing::passes(create_tuned(repeated, format, 7)));
    }
#if MEMSTRATA_HAS_KOKKOS_KERNELS
    EXPECT_TRUE(testing::passes(create_kokkos_kernels(repeated, 7)));
#endif
  }
}

TEST(SpMV, ALibraryThatComputesNothingFails) {
  const sparse::Matrix matrix = testing::grid(4);
  const Library idle = [](const CsrPointers& /*csr*/) { return Algorithms{[] {}, [] {}}; };
  EXPECT_FALSE(testing::passes(create_with(idle, {&matrix}, 1)));
}

}  // namespace
}  // namespace memstrata::spmv
