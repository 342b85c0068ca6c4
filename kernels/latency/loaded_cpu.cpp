#include <atomic>
#include <cmath>

#include "core/base/stopwatch.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/cpu_vector.hpp"
#include "kernels/latency/chase.hpp"

namespace memstrata::latency {
namespace {

// A thread waits for another for at most this many seconds.
constexpr double longest_wait = 30;

// Counts what one thread has read since the last reset. It loops over its own slice.
struct alignas(256) Reader {
  Index blocks = 0;
  std::uint64_t sum = 0;
  double seconds = 0;
};

// The first worker chases the pointers, and the others read until it is done.
class LoadedLatency final : public Workload {
 public:
  LoadedLatency(const ChaseConfig& chase, const Load& load, ReadBlock read)
      : read_(read),
        random_(chase.seed, 1),
        readers_(chase.placement.workers - 1),
        slice_blocks_(std::max<Index>(1, load.bytes / 8 / block_words / std::ssize(readers_))),
        words_(allocate<std::uint64_t>("Latency::load",
                                       slice_blocks_ * block_words * std::ssize(readers_))) {
    const auto placed = std::make_shared<Placed>(chase.placement);
    placed->place(words_, 1);
    Kokkos::parallel_for("Latency::fill", Range(0, static_cast<Index>(words_.size())),
                         [this](Index i) { words_(i) = random_.bits(i); });
    ring_ = make_workload(
        chase, [this](const Chase& hops) { pass(hops); }, placed);

    for (int trial = 0; trial < 4; ++trial) ring_->run();
    const double blocks_per_second = bytes_per_second() / (8 * block_words);
    block_seconds_ = load.share >= 1 ? 0
                     : load.share > 0
                         ? static_cast<double>(readers_.size()) / (load.share * blocks_per_second)
                         : HUGE_VAL;
    LoadedLatency::reset();
  }

  void reset() override {
    ring_->reset();
    readers_.assign(readers_.size(), {});
  }

  void run() override { ring_->run(); }

  // The time leaves out the wait for the readers to start and to stop.
  std::optional<double> run_timed(std::int64_t passes) override {
    chase_seconds_ = 0;
    for (; passes > 0; --passes) run();
    return chase_seconds_;
  }

  Work work() const override { return ring_->work(); }

  Problem verify() override {
    if (waited_too_long_) return "the threads did not run at the same time";
    if (Problem problem = ring_->verify()) return problem;
    std::atomic<int> wrong = 0;
    Kokkos::parallel_for("Latency::verify", Range(0, std::ssize(readers_)), [&](Index reader) {
      if (readers_[reader].sum != expected_sum(reader)) ++wrong;
    });
    Exec().fence();
    if (wrong == 0) return {};
    return "the sums of " + std::to_string(wrong) + " reading threads differ from the reference";
  }

  Counters counters(const Timing& timing) const override {
    Counters counters = ring_->counters(timing);
    counters["load_bytes_per_second"] = bytes_per_second();
    return counters;
  }

 private:
  void pass(const Chase& hops) {
    started_ = 0;
    stop_ = false;
    const auto readers = static_cast<int>(readers_.size());
    Kokkos::parallel_for("Latency::loaded", team_per_thread(), [&](const Team& team) {
      const int thread = team.league_rank();
      if (thread > 0 && thread <= readers) read_until_stopped(thread - 1);
      if (thread > 0) return;
      Stopwatch stopwatch;
      while (started_ < readers && in_time(stopwatch.seconds())) {
      }
      stopwatch.restart();
      Follow<Access::cached>{hops}(team);
      chase_seconds_ += stopwatch.seconds();
      stop_ = true;
    });
    Exec().fence();
  }

  void read_until_stopped(Index number) {
    Reader own = readers_[number];
    const std::uint64_t* const slice = words_.data() + number * slice_blocks_ * block_words;
    const Stopwatch stopwatch;
    ++started_;
    double now = 0;
    for (Index done = 0; !stop_.load(std::memory_order_relaxed) && in_time(now);) {
      // Reading the clock drains the loads in flight, so a reader that is behind leaves it alone.
      const bool due = static_cast<double>(done + 1) * block_seconds_ <= now;
      if (!due || done % 1024 == 0) now = stopwatch.seconds();
      if (!due) continue;
      own.sum += read_(slice + own.blocks++ % slice_blocks_ * block_words);
      ++done;
    }
    own.seconds += stopwatch.seconds();
    readers_[number] = own;
  }

  bool in_time(double seconds) {
    if (seconds > longest_wait) waited_too_long_ = true;
    return seconds <= longest_wait;
  }

  double bytes_per_second() const {
    double rate = 0;
    for (const Reader& reader : readers_) {
      rate += static_cast<double>(reader.blocks) * 8 * block_words / reader.seconds;
    }
    return rate;
  }

  std::uint64_t expected_sum(Index reader) const {
    const Index length = slice_blocks_ * block_words;
    const Index words = readers_[reader].blocks * block_words;
    const Index laps = words / length;
    const Index rest = words % length;
    std::uint64_t sum = 0;
    for (Index w = 0; w < std::min(length, words); ++w) {
      sum += random_.bits(reader * length + w) * (laps + (w < rest ? 1 : 0));
    }
    return sum;
  }

  // Every reader polls `stop_`, so nothing else is on its line.
  alignas(256) std::atomic<bool> stop_ = false;
  alignas(256) std::atomic<int> started_ = 0;
  std::atomic<bool> waited_too_long_ = false;
  ReadBlock read_;
  Random random_;
  std::vector<Reader> readers_;
  Index slice_blocks_;
  Array<std::uint64_t> words_;
  std::unique_ptr<Workload> ring_;
  double block_seconds_ = 0;  // A reader starts its blocks this far apart.
  double chase_seconds_ = 0;
};

}  // namespace

std::uint64_t sum_block(const std::uint64_t* block) {
  constexpr int lanes = cpu_vector_bytes / sizeof(std::uint64_t);
  CpuVector<std::uint64_t> sums = {};
  for (Index w = 0; w < block_words; w += lanes) sums += load_vector(block + w);
  std::uint64_t sum = 0;
  for (int l = 0; l < lanes; ++l) sum += sums[l];
  return sum;
}

std::unique_ptr<Workload> create_loaded(const ChaseConfig& chase, const Load& load,
                                        ReadBlock read) {
  return std::make_unique<LoadedLatency>(chase, load, read);
}

}  // namespace memstrata::latency
