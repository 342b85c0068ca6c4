#pragma once

#include "kernels/soak/kernels.hpp"

// Only NVIDIA's GPUs from Ampere on have the instruction. Elsewhere no product is added.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define MEMSTRATA_SOAK_TENSOR_CORES 1
#else
#define MEMSTRATA_SOAK_TENSOR_CORES 0
#endif

namespace memstrata::soak {
inline namespace MEMSTRATA_FORM {

// On tensor cores, a warp multiplies two 16 x 16 matrices in half precision with four 16 x 8 ones.
// Their elements are random whole numbers up to 500. A round adds each product `round_steps` times,
// which stays below 2^24, so the sums are exact in float however the hardware rounds.
class MatrixProducts {
 public:
  static constexpr int round_steps = 4;

  // PTX defines which elements each lane holds.
  KOKKOS_FORCEINLINE_FUNCTION MatrixProducts(std::uint64_t seed, int lane) {
    MEMSTRATA_UNROLL
    for (int n = 0; n < 8; ++n) {
      left_[n / 4][n % 4] = pair(seed, n / 4, lane / 4 + n % 2 * 8, lane % 4 * 2 + n / 2 % 2 * 8);
      right_[n / 2][n % 2] = pair(seed, lefts + n / 2, lane / 4, lane % 4 * 2 + n % 2 * 8);
    }
  }

  // The sums start at the round's number, so that no compiler can reuse an earlier round.
  KOKKOS_FORCEINLINE_FUNCTION void begin_round(int round) {
    MEMSTRATA_UNROLL
    for (int n = 0; n < 4 * products; ++n) sums_[n / 4][n % 4] = static_cast<float>(round);
  }

  KOKKOS_FORCEINLINE_FUNCTION void step() {
#if MEMSTRATA_SOAK_TENSOR_CORES
#pragma unroll
    for (int p = 0; p < products; ++p) {
      const auto& a = left_[left_of(p)];
      const auto& b = right_[right_of(p)];
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
          "{%8,%9}, {%0,%1,%2,%3};"
          : "+f"(sums_[p][0]), "+f"(sums_[p][1]), "+f"(sums_[p][2]), "+f"(sums_[p][3])
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    }
#endif
  }

  KOKKOS_FORCEINLINE_FUNCTION void end_round(std::uint32_t& checksum) const {
    MEMSTRATA_UNROLL
    for (int n = 0; n < 4 * products; ++n) fold(checksum, sums_[n / 4][n % 4]);
  }

  // This is the reference for rounds from 1 to `rounds`. It multiplies rows by columns.
  static std::uint32_t expected(std::uint64_t seed, int lane, int rounds, bool has_tensor_cores) {
    int dots[4 * products] = {};
    for (int n = 0; n < 4 * products && has_tensor_cores; ++n) {
      const int row = lane / 4 + n % 4 / 2 * 8;
      const int column = lane % 4 * 2 + n % 2;
      for (int k = 0; k < 16; ++k) {
        dots[n] += element(seed, left_of(n / 4), row, k) *
                   element(seed, lefts + right_of(n / 4), column, k);
      }
    }
    std::uint32_t checksum = 0;
    for (int round = 1; round <= rounds; ++round) {
      for (const int dot : dots) fold(checksum, static_cast<float>(round + round_steps * dot));
    }
    return checksum;
  }

 private:
  static constexpr int lefts = 2;
  static constexpr int rights = 4;
  static constexpr int products = lefts * rights;

  // A line is a row of a left matrix, or a column of a right one.
  KOKKOS_FORCEINLINE_FUNCTION static int element(std::uint64_t seed, int matrix, int line, int k) {
    return static_cast<int>(Random(seed, 2).below((matrix * 16 + line) * 16 + k, 1001)) - 500;
  }

  // Packs the elements k and k + 1 of a line.
  KOKKOS_FORCEINLINE_FUNCTION static std::uint32_t pair(std::uint64_t seed, int matrix, int line,
                                                        int k) {
    [[maybe_unused]] const auto low = static_cast<float>(element(seed, matrix, line, k));
    [[maybe_unused]] const auto high = static_cast<float>(element(seed, matrix, line, k + 1));
    std::uint32_t halves = 0;
#if MEMSTRATA_SOAK_TENSOR_CORES
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(halves) : "f"(high), "f"(low));
#endif
    return halves;
  }

  // Both operands differ between consecutive products, so that many wires switch.
  KOKKOS_FORCEINLINE_FUNCTION static int left_of(int product) { return product % lefts; }
  KOKKOS_FORCEINLINE_FUNCTION static int right_of(int product) {
    return (product + product / rights) % rights;
  }

  std::uint32_t left_[lefts][4] = {};
  std::uint32_t right_[rights][2] = {};
  float sums_[products][4] = {};
};

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::soak
