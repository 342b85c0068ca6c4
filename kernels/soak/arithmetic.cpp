// Every checksum is exact, so a single wrong bit is an error. Each kernel has a scalar reference.

#include <cmath>
#include <vector>

#include "core/base/sizes.hpp"
#include "core/kokkos/atomics.hpp"
#include "kernels/soak/kernels.hpp"
#include "kernels/soak/tensor_cores.hpp"

namespace memstrata::soak {
inline namespace MEMSTRATA_FORM {
namespace {

// A GPU's thread rotates points (x, y) by x -= e y, y += e x. That map keeps areas, so an error
// never fades, and all bits of the operands keep changing. IEEE 754 defines every bit of the
// result.
template <class T, int Points>
struct Rotation {
  static constexpr int flops_per_step = 4 * Points;
  T x[Points];
  T y[Points];
  T e[Points];

  KOKKOS_FORCEINLINE_FUNCTION Rotation(std::uint64_t seed, int problem) {
    const Random random(seed, sizeof(T));
    MEMSTRATA_UNROLL
    for (int p = 0; p < Points; ++p) {
      const int first = 3 * (problem * Points + p);
      x[p] = random.real<T>(first);
      y[p] = random.real<T>(first + 1);
      e[p] = random.real<T>(first + 2) / 2;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void step() {
    MEMSTRATA_UNROLL
    for (int p = 0; p < Points; ++p) x[p] = std::fma(-e[p], y[p], x[p]);
    MEMSTRATA_UNROLL
    for (int p = 0; p < Points; ++p) y[p] = std::fma(e[p], x[p], y[p]);
  }

  KOKKOS_FORCEINLINE_FUNCTION void fold_into(Word& checksum) const {
    MEMSTRATA_UNROLL
    for (int p = 0; p < Points; ++p) {
      fold(checksum, x[p]);
      fold(checksum, y[p]);
    }
  }

  // This is the reference, which takes one point at a time.
  void fold_expected(Word& checksum, int steps) const {
    for (int p = 0; p < Points; ++p) {
      T first = x[p];
      T second = y[p];
      for (int n = 0; n < steps; ++n) {
        first = std::fma(e[p], -second, first);
        second = std::fma(e[p], first, second);
      }
      fold(checksum, first);
      fold(checksum, second);
    }
  }
};

// The doubles take every second step, which leaves most of the time to the tensor cores.
using Floats = Rotation<float, 8>;
using Doubles = Rotation<double, 4>;

// The device's code decides, since the host does not know which architecture that was built for.
bool has_tensor_cores() {
  Index found = 0;
  Kokkos::parallel_reduce(
      "Soak::probe", Range(0, 1),
      KOKKOS_LAMBDA(Index, Index & sum) { sum += MEMSTRATA_SOAK_TENSOR_CORES; }, found);
  return found != 0;
}

// Each thread keeps the float units, the double units and the tensor cores busy.
template <bool UsesDoubles>
struct GpuCompute {
  static constexpr int team_size = 256;
  Word* checksums;
  Index items;
  int steps;
  std::uint64_t seed;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const int problem = team.team_rank() % Batch::problems;
    Floats floats(seed, problem);
    Doubles doubles(seed, problem);
    MatrixProducts products(seed, problem);
    std::uint32_t of_products = 0;
    MEMSTRATA_NO_UNROLL
    for (int round = 1; round <= steps / MatrixProducts::round_steps; ++round) {
      products.begin_round(round);
      MEMSTRATA_UNROLL
      for (int n = 0; n < MatrixProducts::round_steps; ++n) {
        products.step();
        floats.step();
        if (UsesDoubles && n % 2 == 0) doubles.step();
      }
      products.end_round(of_products);
    }
    Word checksum = of_products;
    floats.fold_into(checksum);
    doubles.fold_into(checksum);
    const Index item = Index{team.league_rank()} * team_size + team.team_rank();
    if (item < items) checksums[item] = checksum;
  }
};

std::vector<Word> expected_on_gpu(const ArithmeticConfig& config) {
  const bool multiplies = has_tensor_cores();
  const int rounds = config.steps / MatrixProducts::round_steps;
  std::vector<Word> expected(Batch::problems);
  for (int problem = 0; problem < Batch::problems; ++problem) {
    Word& checksum = expected[problem];
    checksum = MatrixProducts::expected(config.seed, problem, rounds, multiplies);
    Floats(config.seed, problem).fold_expected(checksum, config.steps);
    Doubles(config.seed, problem)
        .fold_expected(checksum, config.uses_doubles ? config.steps / 2 : 0);
  }
  return expected;
}

// A CPU runs the inner kernel of a matrix product on operands in its L1. They are whole numbers
// below 2^20, so 4096 products sum exactly in a double, with or without fused multiply-adds.
constexpr int tile_rows = 4;
constexpr int tile_vectors = 3;
constexpr int vector_doubles = cpu_vector_bytes / sizeof(double);
constexpr int tile_columns = tile_vectors * vector_doubles;
constexpr int tile_depth = 64;
// The right matrix comes first. Each problem's left one starts a row further on.
constexpr int first_left_operand = tile_depth * tile_columns;
constexpr int operand_count = first_left_operand + (tile_depth + Batch::problems) * tile_rows;

KOKKOS_INLINE_FUNCTION std::int64_t operand(std::uint64_t seed, Index index) {
  return static_cast<std::int64_t>(Random(seed, 3).bits(index)) / (std::int64_t{1} << 43);
}

struct CpuCompute {
  Batch batch;

  __attribute__((flatten)) Word solve(auto problem) const {
    const double* const lefts = batch.operands + first_left_operand + problem * tile_rows;
    CpuVector<double> sums[tile_rows * tile_vectors] = {};
    for (int step = 0; step < batch.config.steps; ++step) {
      const Index k = step % tile_depth;
      const double* const right = batch.operands + k * tile_columns;
      for_each_index<tile_rows * tile_vectors>([&](Index n) {
        sums[n] += lefts[k * tile_rows + n / tile_vectors] *
                   load_vector(right + n % tile_vectors * vector_doubles);
      });
    }
    double tile[tile_rows * tile_columns];
    for_each_index<tile_rows * tile_vectors>(
        [&](Index n) { store_vector(tile + n * vector_doubles, sums[n]); });
    Word checksum = 0;
    for (const double sum : tile) fold(checksum, sum);
    return checksum;
  }

  void operator()(const auto& team) const {
    const Index thread = team.league_rank();
    const Index threads = batch.config.threads;
    if (thread >= threads) return;
    const Index end = batch.config.items * (thread + 1) / threads;
    for (Index item = batch.config.items * thread / threads; item < end; ++item) {
      batch.checksums[item] = solve(item % Batch::problems);
    }
  }
};

std::vector<Word> expected_on_cpu(const ArithmeticConfig& config) {
  std::vector<Word> expected(Batch::problems);
  for (int problem = 0; problem < Batch::problems; ++problem) {
    for (int n = 0; n < tile_rows * tile_columns; ++n) {
      std::int64_t sum = 0;
      for (int k = 0; k < tile_depth; ++k) {
        sum += operand(config.seed,
                       first_left_operand + (problem + k) * tile_rows + n / tile_columns) *
               operand(config.seed, k * tile_columns + n % tile_columns);
      }
      const int repeats = config.steps / tile_depth;
      fold(expected[problem], static_cast<double>(sum * repeats));
    }
  }
  return expected;
}

// Counts the wrong checksums, and poisons all for the next launch.
void check_and_poison(const Array<Word>& checksums, const Array<Word>& expected,
                      const Array<Index>& wrong) {
  Kokkos::parallel_for(
      "Soak::check", Range(0, static_cast<Index>(checksums.size())), KOKKOS_LAMBDA(Index i) {
        const Word right = expected(i % Batch::problems);
        if (checksums(i) != right) add_atomically(wrong(0), Index{1});
        checksums(i) = ~right;
      });
}

template <bool UsesDoubles>
void compute_on_gpu(const Batch& batch) {
  const ArithmeticConfig& config = batch.config;
  constexpr int size = GpuCompute<UsesDoubles>::team_size;
  const auto teams = static_cast<int>(divide_up(config.items, size));
  Kokkos::parallel_for(
      "Soak::arithmetic", BoundedTeams<size, 2>(teams, size),
      GpuCompute<UsesDoubles>{batch.checksums, config.items, config.steps, config.seed});
}

}  // namespace

void compute(const Batch& batch) {
  if constexpr (on_gpu) {
    (batch.config.uses_doubles ? compute_on_gpu<true> : compute_on_gpu<false>)(batch);
  } else {
    Kokkos::parallel_for("Soak::arithmetic", team_per_thread(batch.config.threads),
                         CpuCompute{batch});
  }
}

KernelLoad make_arithmetic_load(const ArithmeticConfig& config,
                                const std::function<void(const Batch&)>& kernel) {
  const auto operands = allocate<double>("Soak::operands", operand_count);
  const std::uint64_t seed = config.seed;
  Kokkos::parallel_for(
      "Soak::fill", Range(0, operand_count),
      KOKKOS_LAMBDA(Index i) { operands(i) = static_cast<double>(operand(seed, i)); });

  std::vector<Word> reference = on_gpu ? expected_on_gpu(config) : expected_on_cpu(config);
  const auto expected = allocate<Word>("Soak::expected", Batch::problems);
  Kokkos::deep_copy(expected, Array<Word, Kokkos::HostSpace>(reference.data(), reference.size()));
  const Array<Word> checksums("Soak::checksums", config.items);
  const Array<Index> wrong("Soak::wrong_checksums", 1);

  const int flops_per_step =
      on_gpu ? Floats::flops_per_step + (config.uses_doubles ? Doubles::flops_per_step / 2 : 0)
             : 2 * tile_rows * tile_columns;
  return {static_cast<double>(config.items) * config.steps * flops_per_step,
          [=] {
            kernel({config, checksums.data(), operands.data()});
            check_and_poison(checksums, expected, wrong);
            Exec().fence();
          },
          [=] { return take_count(wrong); }};
}

KernelLoad create_arithmetic_load(const ArithmeticConfig& config) {
  return make_arithmetic_load(config, compute);
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::soak
