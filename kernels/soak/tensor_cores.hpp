#pragma once

#include "kernels/soak/kernels.hpp"

// Only NVIDIA's GPUs from Ampere on have the instruction. Elsewhere the products stay 0.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define MEMSTRATA_SOAK_TENSOR_CORES 1
#else
#define MEMSTRATA_SOAK_TENSOR_CORES 0
#endif

namespace memstrata::soak {
inline namespace MEMSTRATA_FORM {

// On tensor cores, a warp adds up the products of two 16 x 32 matrices with four 32 x 8 ones. Their
// elements are random signed bytes, and the sums wrap at 32 bits.
struct MatrixProducts {
  static constexpr int lefts = 2;
  static constexpr int rights = 4;
  std::uint32_t a[lefts][4];
  std::uint32_t b[rights][2];
  std::uint32_t c[lefts * rights][4] = {};

  // Returns four elements of a left matrix's row, or of a right matrix's column.
  KOKKOS_FORCEINLINE_FUNCTION static std::uint32_t elements(std::uint64_t seed, int matrix,
                                                            int line, int quad) {
    return static_cast<std::uint32_t>(Random(seed, 2).bits((matrix * 16 + line) * 8 + quad));
  }

  // PTX defines which elements each lane holds.
  KOKKOS_FORCEINLINE_FUNCTION MatrixProducts(std::uint64_t seed, int lane) {
    MEMSTRATA_UNROLL
    for (int n = 0; n < 8; ++n) {
      a[n / 4][n % 4] = elements(seed, n / 4, lane / 4 + n % 2 * 8, lane % 4 + n / 2 % 2 * 4);
      b[n / 2][n % 2] = elements(seed, lefts + n / 2, lane / 4, lane % 4 + n % 2 * 4);
    }
  }

  // Both operands differ between consecutive products, so that many wires switch.
  KOKKOS_FORCEINLINE_FUNCTION static int left_of(int product) { return product % lefts; }
  KOKKOS_FORCEINLINE_FUNCTION static int right_of(int product) {
    return (product + product / rights) % rights;
  }

  KOKKOS_FORCEINLINE_FUNCTION void step() {
#if MEMSTRATA_SOAK_TENSOR_CORES
#pragma unroll
    for (int p = 0; p < lefts * rights; ++p) {
      const auto& left = a[left_of(p)];
      const auto& right = b[right_of(p)];
      asm volatile(
          "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
          "{%0,%1,%2,%3};"
          : "+r"(c[p][0]), "+r"(c[p][1]), "+r"(c[p][2]), "+r"(c[p][3])
          : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
    }
#endif
  }

  KOKKOS_FORCEINLINE_FUNCTION void fold_into(Word& checksum) const {
    MEMSTRATA_UNROLL
    for (int n = 0; n < 4 * lefts * rights; ++n) fold(checksum, c[n / 4][n % 4]);
  }

  // This is the reference, which multiplies rows by columns.
  static void fold_expected(Word& checksum, std::uint64_t seed, int lane, int steps) {
    for (int n = 0; n < 4 * lefts * rights; ++n) {
      const int row = lane / 4 + n % 4 / 2 * 8;
      const int column = lane % 4 * 2 + n % 2;
      std::int64_t sum = 0;
      for (int k = 0; k < 32; ++k) {
        const auto element = [&](int matrix, int line) {
          return static_cast<std::int8_t>(elements(seed, matrix, line, k / 4) >> (k % 4 * 8));
        };
        sum +=
            std::int64_t{element(left_of(n / 4), row)} * element(lefts + right_of(n / 4), column);
      }
      fold(checksum, static_cast<std::uint32_t>(sum * steps));
    }
  }
};

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::soak
