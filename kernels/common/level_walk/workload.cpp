#include "kernels/common/level_walk/workload.hpp"

#include <cstring>

#include "core/base/stopwatch.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/cpu_vector.hpp"
#include "core/kokkos/kokkos.hpp"
#include "core/machine/cpu_facts.hpp"

namespace memstrata::bandwidth {
inline namespace MEMSTRATA_FORM {
namespace {

constexpr Index words_per_step = step_bytes(on_gpu) / sizeof(Word);

// An H100 that reads L1 draws up to 2% more power at some addresses than at others, so runs compare
// best when the low bits are the same. A CPU's prefetchers run to the end of a page, which should
// not be in another thread's slice.
constexpr Index page = 4 * kib;
constexpr Index input_alignment = on_gpu ? 32 * mib : page;

KOKKOS_INLINE_FUNCTION Word bits_of(float number) {
  Word bits = 0;
  memcpy(&bits, &number, sizeof(bits));
  return bits;
}

struct Data {
  Random random;
  bool zeros;
  bool floats;

  explicit Data(const Plan& plan)
      : random(plan.seed, 0), zeros(plan.zeros), floats(plan.op == Op::triad) {}

  // Returns a number so small that a triad of two such numbers is exact.
  KOKKOS_INLINE_FUNCTION float number(Index i) const {
    return static_cast<float>(random.bits(i) % (1 << 21));
  }

  KOKKOS_INLINE_FUNCTION Word operator()(Index i) const {
    return zeros ? 0 : floats ? bits_of(number(i)) : static_cast<Word>(random.bits(i));
  }
};

// Computes the sum that each thread of a reading kernel must have, from the plan alone.
struct ExpectedSum {
  Data data;
  Index positions, laps, walkers, slices, row_positions, threads, cpu_steps;
  int loads;

  KOKKOS_INLINE_FUNCTION Word at(Index position) const {
    Word sum = 0;
    for (Index column = 0; column < line_words; ++column) {
      Word joined = 0;
      for (Index w = column; w < words_per_step; w += line_words)
        joined ^= data(position * words_per_step + w);
      sum += joined;
    }
    return sum;
  }

  KOKKOS_INLINE_FUNCTION Word operator()(Index thread) const {
    Word sum = 0;
    if constexpr (on_gpu) {
      const auto start = [this](Index slice) {
        const Index rows = positions / row_positions;
        return (rows / slices * slice + (slice < rows % slices ? slice : rows % slices)) *
               row_positions;
      };
      const Index first = start(thread / walkers % slices);
      const Index count = start(thread / walkers % slices + 1) - first;
      for (Index n = thread % walkers, step = 0; n < laps * count; n += walkers, ++step) {
        if (step % depth < loads) sum += at(first + n % count);
      }
    } else {
      const Index first = thread * positions / threads;
      const Index end = (thread + 1) * positions / threads;
      const Index count = end > first ? end - first : 1;
      Index issued = 0;
      for (Index step = 0; step < cpu_steps; ++step) issued += step % depth < loads ? 1 : 0;
      for (Index p = 0; p < count; ++p) {
        sum += at(first + p) * static_cast<Word>(issued / count + (p < issued % count ? 1 : 0));
      }
    }
    return sum;
  }
};

Problem check(const Plan& plan, const Array<Word>& output) {
  const Data data(plan);
  const ExpectedSum sum{data,           plan.positions,   plan.laps,
                        plan.walkers(), plan.slices,      plan.row_positions,
                        plan.threads(), plan.cpu_steps(), plan.loads};
  const Op op = plan.op;
  const Index words = plan.words();
  const std::uint64_t seed = plan.seed;
  return check_each(
      "Bandwidth::verify", static_cast<Index>(output.size()), KOKKOS_LAMBDA(Index i) {
        if (op == Op::read) return output(i) == sum(i);
        const Index word = i < words ? i : i % words;
        if (op == Op::copy) return output(i) == data(word);
        if (op == Op::triad) {
          return output(i) == bits_of(data.number(word) + triad_factor * data.number(words + word));
        }
        return output(i) == static_cast<Word>((word + seed) * write_factor);
      });
}

}  // namespace

Array<Word> make_input(const Plan& plan, Placed& placed) {
  const Index words = inputs_of(plan.op) * plan.words();
  auto input = allocate_at_multiple<Word>("Bandwidth::input", words, input_alignment);
  for (Index first = 0; first < words; first += plan.words()) {
    placed.place(Kokkos::subview(input, std::pair(first, first + plan.words())));
  }
  const Data data(plan);
  Kokkos::parallel_for(
      "Bandwidth::fill", Range(0, words), KOKKOS_LAMBDA(Index i) { input(i) = data(i); });
  return input;
}

std::unique_ptr<Workload> make_workload(const Plan& plan, const Array<Word>& input,
                                        const Kernel& kernel,
                                        const std::shared_ptr<Placed>& placed) {
  const Index copies = plan.access == Plan::Access::scratch ? plan.teams : 1;
  const auto output = allocate_at_multiple<Word>(
      "Bandwidth::output", plan.op == Op::read ? plan.threads() : plan.words() * copies, page);
  if (plan.op != Op::read) placed->place(output);
  const auto steps = static_cast<double>(plan.issued_steps());
  const auto threads = static_cast<double>(plan.threads());
  const double bytes = arrays_of(plan.op) * steps * step_bytes(on_gpu);
  const double peak = plan.peak_bytes_per_clock;
  Steps all = {.work = {.bytes = bytes,
                        .dram_bytes = plan.in_memory ? bytes : 0,
                        .passes = on_gpu ? 8 : 1,
                        .least_cycles = peak > 0 ? bytes / peak : 0},
               .reset = [=] { fill_array("Bandwidth::poison", output, poison_word); },
               .run =
                   [=] {
                     kernel(plan, {input.data(), output.data()});
                   },
               .verify = [=] { return check(plan, output); },
               .counters = [=](const Timing&) -> Counters {
                 placed->confirm();
                 Counters counters = {{"kernel_threads", threads},
                                      {"loads_per_thread", inputs_of(plan.op) * steps / threads},
                                      {"bytes_per_load", step_bytes(on_gpu)}};
                 if (!on_gpu && !plan.in_memory && cpu_vector_bytes < widest_vector_bytes()) {
                   counters["narrow_vectors"] = 1;
                 }
                 return counters;
               }};
  // If threads synchronized after every pass, each pass would last as long as its most disturbed
  // thread.
  if (plan.runs_ahead) {
    all.work.iterations_per_fence = 64;
    all.run_timed = [=](std::int64_t passes) {
      Plan together = plan;
      together.passes = passes;
      const Stopwatch stopwatch;
      kernel(together, {input.data(), output.data()});
      Exec().fence();
      return stopwatch.seconds();
    };
  }
  return workload_of(std::move(all));
}

Workloads make_workloads(const Plan& plan, const std::vector<int>& loads,
                         const Placement& placement) {
  const auto placed = std::make_shared<Placed>(placement);
  const Array<Word> input = make_input(plan, *placed);
  Workloads workloads;
  for (Plan each = plan; const int issued : loads) {
    each.loads = issued;
    each.loads_vary = loads != std::vector{depth};
    workloads.push_back(make_workload(each, input, choose_kernel(plan), placed));
  }
  return workloads;
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::bandwidth
