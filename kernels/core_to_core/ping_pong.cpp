#include "kernels/core_to_core/ping_pong.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "core/base/errors.hpp"
#include "core/base/random.hpp"
#include "core/base/statistics.hpp"
#include "core/base/stopwatch.hpp"
#include "core/machine/host.hpp"

namespace memstrata::core_to_core {
namespace {

// The two threads of a pair share this. Only `abandoned` is written while they run.
struct Match {
  SharedCounters& counters;
  std::array<std::uint64_t, lines_per_pair> starts{};
  double deadline_seconds = 0;
  Stopwatch clock;
  std::atomic<bool> abandoned = false;
};

// Waits until the counter has the value, and increments it. Returns false if the match is over.
bool take_turn(std::atomic<std::uint64_t>& counter, std::uint64_t value, Match& match) {
  constexpr int attempts_between_checks = 1 << 16;
  for (;;) {
    for (int attempt = 0; attempt < attempts_between_checks; ++attempt) {
      std::uint64_t expected = value;
      if (counter.compare_exchange_strong(expected, value + 1, std::memory_order_relaxed)) {
        return true;
      }
    }
    if (match.abandoned || match.clock.seconds() > match.deadline_seconds) return false;
    // The other thread is not running. On a busy host the two could get alternate time slices for
    // ever, and a sleep shifts this one's.
    std::this_thread::sleep_for(std::chrono::microseconds(1));
  }
}

// Plays side 0 or 1, and returns the seconds of a transfer on each line. It returns nothing if the
// match ended early.
std::vector<double> play(Match& match, int side, int cpu) {
  const auto binding = bind_to_cpu(cpu);
  if (!binding) {
    match.abandoned = true;
    throw Unavailable(fmt::format("a thread cannot be bound to CPU {}", cpu));
  }
  std::vector<double> seconds(lines_per_pair);
  for (int line = 0; line < lines_per_pair; ++line) {
    std::atomic<std::uint64_t>& counter = match.counters.at(line).value;
    std::uint64_t value = match.starts.at(line) + side;
    const auto round_trips = [&](int count) {
      for (; count > 0; --count, value += 2) {
        if (!take_turn(counter, value, match)) return false;
      }
      return true;
    };
    if (!round_trips(untimed_round_trips)) return {};
    const Stopwatch stopwatch;
    if (!round_trips(timed_round_trips)) return {};
    seconds[line] = stopwatch.seconds() / (2 * timed_round_trips);
  }
  return seconds;
}

class PingPongWorkload final : public Workload {
 public:
  PingPongWorkload(std::vector<CpuPair> pairs, std::vector<Cpu> sample, std::uint64_t seed,
                   PingPong kernel)
      : pairs_(std::move(pairs)),
        sample_(std::move(sample)),
        starts_(seed, 0),
        kernel_(std::move(kernel)) {
    PingPongWorkload::reset();
  }

  void reset() override {
    for (int line = 0; line < lines_per_pair; ++line) counters_.at(line).value = starts_.bits(line);
    total_seconds_.assign(pairs_.size(), 0);
    passes_ = 0;
  }

  void run() override {
    constexpr double deadline_seconds = 5;
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
      total_seconds_[pair] += kernel_(pairs_[pair], counters_, deadline_seconds);
    }
    ++passes_;
  }

  Work work() const override { return {}; }

  Problem verify() override {
    const std::uint64_t increments =
        passes_ * pairs_.size() * 2 * (untimed_round_trips + timed_round_trips);
    for (int line = 0; line < lines_per_pair; ++line) {
      const std::uint64_t found = counters_.at(line).value - starts_.bits(line);
      if (found == increments) continue;
      return fmt::format("a counter was incremented {} times instead of {}", found, increments);
    }
    return {};
  }

  Counters counters(const Timing& /*timing*/) const override {
    const std::vector<double> latencies = nanoseconds();
    return {{"latency_ns", mean(latencies)},
            {"min_latency_ns", std::ranges::min(latencies)},
            {"max_latency_ns", std::ranges::max(latencies)},
            {"pairs", static_cast<double>(pairs_.size())}};
  }

  std::string details() const override {
    std::string cpus;
    for (const Cpu& cpu : sample_) cpus += fmt::format(",{}", cpu.number);
    std::string pairs;
    const std::vector<double> latencies = nanoseconds();
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
      pairs +=
          fmt::format(",[{},{},{:.1f}]", pairs_[pair].first, pairs_[pair].second, latencies[pair]);
    }
    return fmt::format(R"({{"sampled_cpus":[{}],"pair_latencies_ns":[{}]}})", cpus.substr(1),
                       pairs.substr(1));
  }

 private:
  std::vector<double> nanoseconds() const {
    std::vector<double> latencies = total_seconds_;
    for (double& latency : latencies) latency *= 1e9 / static_cast<double>(passes_);
    return latencies;
  }

  SharedCounters counters_{};
  std::vector<CpuPair> pairs_;
  std::vector<Cpu> sample_;
  Random starts_;
  PingPong kernel_;
  std::vector<double> total_seconds_;
  std::uint64_t passes_ = 0;
};

}  // namespace

double ping_pong(CpuPair pair, SharedCounters& counters, double deadline_seconds) {
  Match match{.counters = counters, .deadline_seconds = deadline_seconds};
  for (int line = 0; line < lines_per_pair; ++line) match.starts.at(line) = counters.at(line).value;
  // The calling thread plays neither side, so that its binding stays as it is.
  auto first = std::async(std::launch::async, play, std::ref(match), 0, pair.first);
  auto second = std::async(std::launch::async, play, std::ref(match), 1, pair.second);
  const std::vector<double> seconds = first.get();
  if (second.get().empty() || seconds.empty()) {
    throw Unavailable(
        fmt::format("the threads on CPUs {} and {} hardly ran at the same time in {} s; the host "
                    "is too busy",
                    pair.first, pair.second, deadline_seconds));
  }
  return median(seconds);
}

std::unique_ptr<Workload> create_ping_pong(std::vector<CpuPair> pairs, std::vector<Cpu> sample,
                                           std::uint64_t seed, PingPong kernel) {
  return std::make_unique<PingPongWorkload>(std::move(pairs), std::move(sample), seed,
                                            std::move(kernel));
}

}  // namespace memstrata::core_to_core
