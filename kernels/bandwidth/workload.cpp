#include "kernels/bandwidth/workload.hpp"

#include <utility>

#include "core/base/random.hpp"
#include "core/base/sizes.hpp"
#include "core/kokkos/aligned.hpp"
#include "core/kokkos/check.hpp"

namespace memstrata::bandwidth {
namespace {

constexpr Index words_per_step = step_bytes(on_gpu) / sizeof(Word);

// An H100 that reads L1 draws up to 2% more power at some addresses than at others, so runs compare
// best when the low bits are the same.
constexpr Index alignment = 32 * mib;

struct Data {
  Random random;
  bool zeros;
  KOKKOS_INLINE_FUNCTION Word operator()(Index i) const {
    return zeros ? 0 : static_cast<Word>(random.bits(i));
  }
};

// What a thread of a reading kernel must have summed, from the plan alone.
struct ExpectedSum {
  Data data;
  Index positions, laps, walkers, slices, row_positions, threads, cpu_steps;
  int loads;

  KOKKOS_INLINE_FUNCTION Word at(Index position) const {
    Word sum = 0;
    for (Index w = 0; w < words_per_step; ++w) sum += data(position * words_per_step + w);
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

class BandwidthWorkload final : public Workload {
 public:
  // Twins share their input, so that they read the same memory.
  BandwidthWorkload(const Plan& plan, bool with_twin, Kernel kernel, Array<Word> input)
      : plan_(plan),
        with_twin_(with_twin),
        kernel_(std::move(kernel)),
        input_(std::move(input)),
        output_(allocate_aligned<Word>("Bandwidth::output", output_words())) {
    BandwidthWorkload::reset();
  }

  void reset() override { fill_array("Bandwidth::poison", output_, poison_word); }
  void run() override { kernel_(plan_, {input_.data(), output_.data()}); }

  Problem verify() override {
    const Data data{{plan_.seed, 0}, plan_.zeros};
    const ExpectedSum sum{data,         plan_.positions,     plan_.laps,      plan_.walkers(),
                          plan_.slices, plan_.row_positions, plan_.threads(), plan_.cpu_steps(),
                          plan_.loads};
    const Array<Word> output = output_;
    const Op op = plan_.op;
    const Index words = plan_.words();
    const std::uint64_t seed = plan_.seed;
    return check_each(
        "Bandwidth::verify", output_words(), KOKKOS_LAMBDA(Index i) {
          if (op == Op::read) return output(i) == sum(i);
          const Index word = i < words ? i : i % words;
          if (op == Op::copy) return output(i) == data(word);
          return output(i) == static_cast<Word>((word + seed) * write_factor);
        });
  }

  Work work() const override {
    const double streams = plan_.op == Op::copy ? 2 : 1;
    const double bytes = streams * static_cast<double>(plan_.issued_steps() * step_bytes(on_gpu));
    const double peak = plan_.peak_bytes_per_second;
    return {.bytes = bytes,
            .dram_bytes = plan_.in_memory ? bytes : 0,
            .least_seconds = peak > 0 ? bytes / peak : 0,
            .passes = on_gpu ? 8 : 1};
  }

  Counters counters(const Timing& /*timing*/) const override {
    const auto threads = static_cast<double>(plan_.threads());
    return {{"kernel_threads", threads},
            {"loads_per_thread",
             plan_.op == Op::write ? 0 : static_cast<double>(plan_.issued_steps()) / threads},
            {"bytes_per_load", step_bytes(on_gpu)}};
  }

  std::unique_ptr<Workload> twin() const override {
    if (!with_twin_) return nullptr;
    Plan lighter = plan_;
    lighter.loads = depth / 2;
    return std::make_unique<BandwidthWorkload>(lighter, false, kernel_, input_);
  }

 private:
  Index output_words() const {
    if (plan_.op == Op::read) return plan_.threads();
    return plan_.words() * (plan_.access == Plan::Access::scratch ? plan_.teams : 1);
  }

  Plan plan_;
  bool with_twin_;
  Kernel kernel_;
  Array<Word> input_;
  Array<Word> output_;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const Plan& plan, bool with_twin, Kernel kernel) {
  const Index words = plan.op == Op::write ? 0 : plan.words();
  const auto input = allocate_aligned<Word>("Bandwidth::input", words, alignment);
  const Data data{{plan.seed, 0}, plan.zeros};
  Kokkos::parallel_for(
      "Bandwidth::fill", Range(0, words), KOKKOS_LAMBDA(Index i) { input(i) = data(i); });
  return std::make_unique<BandwidthWorkload>(plan, with_twin, std::move(kernel), input);
}

}  // namespace memstrata::bandwidth
