#include "kernels/core_to_core/atomics.hpp"

#include <algorithm>
#include <utility>

#include "core/base/errors.hpp"
#include "core/base/statistics.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/gpu_instructions.hpp"

namespace memstrata::core_to_core {
namespace {

constexpr Index probe_spacing = probe_spacing_bytes / Index{sizeof(std::uint64_t)};

// The additions form a Fibonacci sequence, which leaves a word at this multiple of its input.
constexpr std::uint64_t fibonacci_factor() {
  std::uint64_t previous = 1;
  std::uint64_t current = 1;
  for (int n = 0; n < atomics_per_line; ++n) previous = std::exchange(current, current + previous);
  return current;
}

Problem check_words(const AtomicProbe& probe, Random random) {
  constexpr std::uint64_t factor = fibonacci_factor();
  return check_each(
      "CoreToCore::check", probed_lines, KOKKOS_LAMBDA(Index line) {
        return probe.words[line * probe_spacing] == factor * random.bits(line);
      });
}

class AtomicsWorkload final : public Workload {
 public:
  AtomicsWorkload(Lines lines, std::uint64_t seed, std::function<void(const AtomicProbe&)> kernel)
      : lines_(lines), random_(seed, 0), kernel_(std::move(kernel)) {
    const auto inputs = Kokkos::create_mirror_view(inputs_);
    for (Index line = 0; line < probed_lines; ++line) inputs(line) = random_.bits(line);
    Kokkos::deep_copy(inputs_, inputs);
    AtomicsWorkload::reset();
  }

  void reset() override { poison_array("CoreToCore::poison", words_); }
  void run() override { kernel_(probe()); }
  Work work() const override { return {}; }
  Problem verify() override { return check_words(probe(), random_); }

  Counters counters(const Timing& timing) const override {
    const auto cycles = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), cycles_);
    std::vector<double> latencies(probed_lines);
    for (Index line = 0; line < probed_lines; ++line) {
      latencies[line] = static_cast<double>(cycles(line)) / atomics_per_line;
    }
    // The last entry counts the cycles of the whole pass, which gives the clock's rate.
    const double cycle_ns = timing.pass_seconds * 1e9 / static_cast<double>(cycles(probed_lines));
    if (lines_ != Lines::all) {
      const auto boundary = find_partition_boundary(latencies);
      if (!boundary) {
        throw Unavailable(
            "this GPU's L2 shows no near and far half; distance=gpu covers all of it");
      }
      std::erase_if(latencies, [&](double latency) {
        return (latency > *boundary) != (lines_ == Lines::far);
      });
    }
    return {{"latency_ns", mean(latencies) * cycle_ns},
            {"min_latency_ns", std::ranges::min(latencies) * cycle_ns},
            {"max_latency_ns", std::ranges::max(latencies) * cycle_ns},
            {"latency_cycles", mean(latencies)},
            {"line_share", static_cast<double>(latencies.size()) / probed_lines}};
  }

 private:
  AtomicProbe probe() const { return {words_.data(), inputs_.data(), cycles_.data()}; }

  Lines lines_;
  Random random_;
  std::function<void(const AtomicProbe&)> kernel_;
  Array<std::uint64_t> words_ =
      allocate<std::uint64_t>("CoreToCore::words", probed_lines* probe_spacing);
  Array<std::uint64_t> inputs_ = allocate<std::uint64_t>("CoreToCore::inputs", probed_lines);
  Array<std::int64_t> cycles_{"CoreToCore::cycles", probed_lines + 1};
};

}  // namespace

void probe_atomics(const AtomicProbe& probe) {
  Kokkos::parallel_for(
      "CoreToCore", Range(0, 1), KOKKOS_LAMBDA(Index first) {
        const Index start = cycle_count();
        MEMSTRATA_NO_UNROLL
        for (Index line = first; line < probed_lines; ++line) {
          std::uint64_t* word = probe.words + line * probe_spacing;
          // This brings the line into L2 and its page into the TLB before the clock starts.
          Kokkos::atomic_exchange(word, probe.inputs[line]);
          std::uint64_t value = Kokkos::atomic_fetch_add(word, std::uint64_t{0});
          // A store waits for its value, so the clock is read only after the atomic has returned.
          volatile std::int64_t* cycles = probe.cycles + line;
          *cycles = static_cast<std::int64_t>(value);
          const Index before = cycle_count();
          MEMSTRATA_UNROLL
          for (int n = 0; n < atomics_per_line; ++n) value = Kokkos::atomic_fetch_add(word, value);
          *cycles = static_cast<std::int64_t>(value);
          *cycles = cycle_count() - before;
        }
        probe.cycles[probed_lines] = cycle_count() - start;
      });
}

// The boundary is in the widest gap that leaves a quarter of the lines on either side. Within a
// partition the latencies differ too, by the distance to each slice, but in steps of a few percent.
std::optional<double> find_partition_boundary(std::vector<double> latencies) {
  constexpr double least_gap = 1.1;
  std::ranges::sort(latencies);
  const std::size_t quarter = std::max<std::size_t>(latencies.size() / 4, 1);
  std::optional<double> boundary;
  double widest = least_gap;
  for (std::size_t above = quarter; above + quarter <= latencies.size(); ++above) {
    if (latencies[above] <= widest * latencies[above - 1]) continue;
    widest = latencies[above] / latencies[above - 1];
    boundary = (latencies[above] + latencies[above - 1]) / 2;
  }
  return boundary;
}

std::unique_ptr<Workload> create_atomics(Lines lines, std::uint64_t seed,
                                         std::function<void(const AtomicProbe&)> kernel) {
  return std::make_unique<AtomicsWorkload>(lines, seed, std::move(kernel));
}

}  // namespace memstrata::core_to_core
