#include "bench/profile/tool/sampling.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

namespace memstrata::profile {
namespace {

// The first launch is sampled in case it is the only one, and the third for its warm caches.
constexpr std::uint64_t early_samples = 2;
constexpr std::uint64_t max_extra_samples = 32;
// After each this many samples of a shape, the wait for the next grows by its first length.
constexpr double samples_per_slowdown = 16;

void add_scaled(Counts& sum, const Counts& counts, double factor) {
  sum.dram_read_bytes += factor * counts.dram_read_bytes;
  sum.dram_write_bytes += factor * counts.dram_write_bytes;
  sum.l2_bytes += factor * counts.l2_bytes;
  sum.l2_requested_bytes += factor * counts.l2_requested_bytes;
  sum.fp64_instructions += factor * counts.fp64_instructions;
}

// Returns a launch's work as a multiple of a sampled launch's. Times vary a little for the same
// work. Beyond that, work is taken to be in proportion to time.
double relative_work(double ns, double sampled_ns, bool same_shape) {
  const bool same_work = same_shape && std::abs(ns - sampled_ns) <= 1000 + 0.05 * sampled_ns;
  return same_work ? 1 : ns / std::max(sampled_ns, 1.0);
}

double mean_of(std::uint64_t sum, std::uint64_t count) {
  return static_cast<double>(sum) / static_cast<double>(count);
}

}  // namespace

std::int64_t Sampler::credit_ns(std::uint64_t now_ns) const {
  const auto elapsed_ns = static_cast<std::int64_t>(now_ns - start_ns_);
  return static_cast<std::int64_t>(share_ * static_cast<double>(elapsed_ns)) -
         static_cast<std::int64_t>(spent_ns_);
}

bool Sampler::choose(Schedule& schedule, std::uint64_t label_samples, std::uint64_t now_ns) {
  if (++schedule.launches == 3) ++repeated_shapes_;
  const std::int64_t overdraft = label_samples < early_samples ? label_overdraft_ns : overdraft_ns;
  if (!enabled() || credit_ns(now_ns) <= -overdraft) return false;
  if (schedule.lacks_sample && schedule.extra_samples < max_extra_samples) {
    ++schedule.extra_samples;
    return true;
  }
  if (now_ns < schedule.due_ns) return false;
  if (schedule.launches_to_skip > 0) {
    --schedule.launches_to_skip;
    return false;
  }
  return schedule.samples < early_samples || credit_ns(now_ns) > 0;
}

void Sampler::plan_next(Schedule& schedule, std::uint64_t cost_ns, std::uint64_t now_ns) {
  spend(cost_ns);
  if (schedule.launches == 1) {
    schedule.samples = schedule.launches_to_skip = 1;
    return;
  }
  schedule.samples = std::max(schedule.samples + 1, early_samples);
  // At this pace all shapes together use less than the budget, so rare shapes still find credit.
  const double slowdown = 1 + static_cast<double>(schedule.samples) / samples_per_slowdown;
  const double wait_ns =
      static_cast<double>(cost_ns * std::max<std::uint64_t>(repeated_shapes_, 1)) / share_;
  // Random waits and skips keep the samples from falling on one step of a program's cycle.
  const double jitter = std::uniform_real_distribution(0.5, 1.5)(random_);
  schedule.due_ns = now_ns + static_cast<std::uint64_t>(wait_ns * slowdown * jitter);
  schedule.launches_to_skip = random_() % std::min<std::uint64_t>(schedule.launches / 2, 32);
}

int CountEstimate::Stratum::distance(std::uint64_t other_shape, int other_octave) const {
  constexpr int octaves = 64;
  return std::abs(octave - other_octave) + (shape == other_shape ? 0 : octaves);
}

// Launches of one size may lie on both sides of the border between two strata.
bool CountEstimate::Stratum::is_like(const Stratum& other) const {
  if (shape != other.shape || launches == 0 || other.launches == 0) return false;
  const double ratio = mean_of(ns + 1, launches) / mean_of(other.ns + 1, other.launches);
  return ratio > 0.7 && ratio < 1.4;
}

CountEstimate::Stratum& CountEstimate::stratum(std::uint64_t shape, std::uint64_t ns) {
  const int octave = 64 - std::countl_zero(ns);
  const auto distance = [&](const Stratum& other) { return other.distance(shape, octave); };
  const auto nearest = std::ranges::min_element(strata_, {}, distance);
  if (nearest != strata_.end() && (distance(*nearest) == 0 || strata_.size() == max_strata)) {
    return *nearest;
  }
  return strata_.emplace_back(Stratum{shape, octave});
}

void CountEstimate::add_launch(std::uint64_t shape, std::uint64_t ns, bool is_sampled) {
  Stratum& own = stratum(shape, ns);
  ++own.launches;
  own.ns += ns;
  own.has_sampled_launch |= is_sampled;
}

void CountEstimate::add_sample(std::uint64_t shape, std::uint64_t ns, const Counts& counts,
                               bool first_launch) {
  Stratum& own = stratum(shape, ns);
  if (own.has_first_launch) {
    own.samples = own.sampled_ns = 0;
    own.sampled = {};
  }
  ++own.samples;
  own.sampled_ns += ns;
  own.has_first_launch = first_launch && own.samples == 1;
  add_scaled(own.sampled, counts, 1);
}

Counts CountEstimate::total() const {
  Counts sum{};
  for (const Stratum& own : strata_) {
    // A stratum without a sample takes the rates of the nearest one that has any.
    const Stratum& source = *std::ranges::min_element(strata_, {}, [&](const Stratum& other) {
      return other.samples > 0 ? other.distance(own.shape, own.octave) : INT_MAX;
    });
    if (own.launches == 0 || source.samples == 0) continue;
    const double work =
        relative_work(mean_of(own.ns, own.launches), mean_of(source.sampled_ns, source.samples),
                      own.shape == source.shape);
    add_scaled(sum, source.sampled, work * mean_of(own.launches, source.samples));
  }
  return sum;
}

bool CountEstimate::lacks_sample(std::uint64_t shape) const {
  std::uint64_t all_ns = 0;
  std::uint64_t unlike_ns = 0;
  for (const Stratum& own : strata_) {
    if (own.shape != shape) continue;
    const auto is_like = [&](const Stratum& other) {
      return other.has_sampled_launch && own.is_like(other);
    };
    all_ns += own.ns;
    if (std::ranges::none_of(strata_, is_like)) unlike_ns += own.ns;
  }
  return unlike_ns > all_ns / 20;
}

std::uint64_t CountEstimate::extrapolated_ns() const {
  std::uint64_t sum_ns = 0;
  for (const Stratum& own : strata_) {
    const auto is_like = [&](const Stratum& other) {
      return other.samples > 0 && own.is_like(other);
    };
    if (std::ranges::none_of(strata_, is_like)) sum_ns += own.ns;
  }
  return sum_ns;
}

}  // namespace memstrata::profile
