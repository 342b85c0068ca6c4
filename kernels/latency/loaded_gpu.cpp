#include <cmath>

#include "core/kokkos/check.hpp"
#include "core/kokkos/kokkos.hpp"
#include "core/kokkos/pack.hpp"
#include "kernels/latency/chase.hpp"

namespace memstrata::latency {
namespace {

using Word = std::uint64_t;
using Step = Pack<Word>;

constexpr int loads_in_turn = 4;
// Readers poll the stop flag this rarely, or its line would be the GPU's busiest.
constexpr int turns_per_look = 16;
constexpr Index longest_wait = Index{1} << 35;  // This many cycles take about 20 s.

// Records what one thread did in the last pass.
struct Reader {
  Index turns;
  Index cycles;
  Word sum;
};

// Reader r loads step r of each row, and loops over the rows.
struct Readers {
  const Step* steps;
  Reader* results;
  Index* all_turns;  // These count since the last reset.
  Index count;
  Index rows;  // This is a multiple of loads_in_turn.
};

struct ChaseAndRead {
  Chase chase;
  Readers readers;
  volatile Index* ended;  // This is the last pass whose chase is over.
  Index pass;
  Index turn_cycles;  // A reader starts its turns this far apart.

  KOKKOS_INLINE_FUNCTION void operator()(const Team& team) const {
    if (team.league_rank() > 0) {
      read(Index{team.league_rank() - 1} * team.team_size() + team.team_rank());
    } else if (team.team_rank() == 0) {
      Follow<Access::cached>{chase}(team);
      *ended = pass;
    }
  }

  KOKKOS_INLINE_FUNCTION void read(Index reader) const {
    const Index start = cycle_count();
    // Warps take their turns at different times, so that the load is even.
    Index due = turn_cycles / 64 * (reader / 32 * 37 % 64 + 1);
    Reader own{};
    Index row = 0;
    do {
      for (int n = 0; n < turns_per_look; ++n) {
        if (cycle_count() - start < due) {
          nap();
          continue;
        }
        Step values[loads_in_turn];
        for_each_of<loads_in_turn>([&](int l) {
          values[l] = load_global<true>(readers.steps + (row + l) * readers.count + reader);
        });
        for_each_of<loads_in_turn>(
            [&](int l) { own.sum += values[l].lane[0] + values[l].lane[1]; });
        row = row + loads_in_turn < readers.rows ? row + loads_in_turn : 0;
        due += turn_cycles;
        ++own.turns;
      }
      own.cycles = cycle_count() - start;
    } while (*ended != pass && own.cycles < longest_wait);
    readers.results[reader] = own;
    readers.all_turns[reader] += own.turns;
  }
};

struct IsRight {
  Readers readers;
  Random random;

  KOKKOS_INLINE_FUNCTION bool operator()(Index reader) const {
    const Reader& own = readers.results[reader];
    const Index loads = own.turns * loads_in_turn;
    Word sum = 0;
    for (Index row = 0; row < readers.rows; ++row) {
      const Index first = 2 * (row * readers.count + reader);
      const Index visits = loads / readers.rows + (row < loads % readers.rows ? 1 : 0);
      sum += (random.bits(first) + random.bits(first + 1)) * visits;
    }
    return own.sum == sum && own.cycles < longest_wait;
  }
};

void fill_words(const Array<Word>& words, Random random) {
  Kokkos::parallel_for(
      "Latency::fill", Range(0, static_cast<Index>(words.size())),
      KOKKOS_LAMBDA(Index i) { words(i) = random.bits(i); });
}

double sum_of(const Array<Index>& values) {
  Index total = 0;
  Kokkos::parallel_reduce(
      "Latency::turns", Range(0, static_cast<Index>(values.size())),
      KOKKOS_LAMBDA(Index i, Index & sum) { sum += values(i); }, total);
  return static_cast<double>(total);
}

class LoadedGpu final : public Workload {
 public:
  LoadedGpu(const ChaseConfig& chase, const Load& load, int units, int team_size, int offset)
      : policy_(units, team_size),
        random_(chase.seed, 1),
        results_(allocate<Reader>("Latency::readers", Index{units - 1} * team_size)),
        all_turns_("Latency::turns", results_.size()),
        ended_("Latency::ended", 1) {
    const auto count = static_cast<Index>(results_.size());
    const Index rows = std::max<Index>(1, load.bytes / turn_bytes / count) * loads_in_turn;
    words_ = allocate_aligned<Word>("Latency::load", 2 * (rows * count + offset));
    fill_words(words_, random_);
    readers_ = {reinterpret_cast<const Step*>(words_.data()) + offset, results_.data(),
                all_turns_.data(), count, rows};
    ring_ = make_workload(
        chase, [this](const Chase& hops) { pass(hops); },
        std::make_shared<Placed>(chase.placement));

    LoadedGpu::reset();
    ring_->run();
    const double turns = sum_of(all_turns_) / static_cast<double>(count);
    Counters unchecked = ring_->counters({});
    const double cycles = unchecked["latency_cycles"] * ring_->work().items / turns;
    turn_cycles_ = load.share >= 1  ? 0
                   : load.share > 0 ? std::llround(cycles / load.share)
                                    : 64 * longest_wait;
    LoadedGpu::reset();
  }

  void reset() override {
    ring_->reset();
    fill_array("Latency::reset", all_turns_, Index{0});
    passes_at_reset_ = passes_;
  }

  void run() override { ring_->run(); }
  Work work() const override { return ring_->work(); }

  Problem verify() override {
    if (Problem problem = ring_->verify()) return problem;
    return check_each("Latency::verify", readers_.count, IsRight{readers_, random_});
  }

  Counters counters(const Timing& timing) const override {
    Counters counters = ring_->counters(timing);
    const double seconds = timing.pass_seconds * static_cast<double>(passes_ - passes_at_reset_);
    counters["load_bytes_per_second"] = sum_of(all_turns_) * turn_bytes / seconds;
    return counters;
  }

 private:
  static constexpr Index turn_bytes = loads_in_turn * sizeof(Step);

  void pass(const Chase& hops) {
    Kokkos::parallel_for("Latency::loaded", policy_,
                         ChaseAndRead{hops, readers_, ended_.data(), ++passes_, turn_cycles_});
  }

  Teams policy_;
  Random random_;
  Array<Reader> results_;
  Array<Index> all_turns_;
  Array<Index> ended_;
  Array<Word> words_;
  Readers readers_{};
  std::unique_ptr<Workload> ring_;
  Index turn_cycles_ = 0;
  Index passes_ = 0;
  Index passes_at_reset_ = 0;
};

}  // namespace

std::unique_ptr<Workload> create_loaded_gpu(const ChaseConfig& chase, const Load& load, int units,
                                            int team_size, int offset) {
  return std::make_unique<LoadedGpu>(chase, load, units, team_size, offset);
}

}  // namespace memstrata::latency
