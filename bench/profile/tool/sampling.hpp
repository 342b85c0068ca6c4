// Chooses the launches whose counters are read, and estimates the counts of all launches from them.

#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "bench/profile/tool/record.hpp"

namespace memstrata::profile {

// When launches of one shape are next sampled. A shape is a GPU function with a size of grid.
struct Schedule {
  std::uint64_t launches = 0, samples = 0;
  std::uint64_t due_ns = 0;
  std::uint64_t launches_to_skip = 0;  // These pass once the sample is due.
  // A reduction has one grid for all large sizes. While one of them lacks a sample, launches are
  // sampled in a row, so that a cycle such as multigrid's is covered.
  bool lacks_sample = false;
  std::uint64_t extra_samples = 0;
};

// Keeps the cost of samples within a share of the run's time, and divides it among the shapes.
class Sampler {
 public:
  // Each shape's first samples may overdraw the budget by this much, so that short runs get bytes.
  static constexpr std::int64_t overdraft_ns = 100'000'000;
  // Each label's first samples may overdraw it by this much. A program's set-up can have so many
  // shapes that it would leave nothing for the kernels of its main loop.
  static constexpr std::int64_t label_overdraft_ns = 500'000'000;

  Sampler(double share, std::uint64_t start_ns) : share_(share), start_ns_(start_ns) {}

  bool enabled() const { return share_ > 0; }
  // Returns the time that may still be spent, which is negative while the budget is overdrawn.
  std::int64_t credit_ns(std::uint64_t now_ns) const;
  void spend(std::uint64_t ns) { spent_ns_ += ns; }

  // Counts a launch, and returns whether to sample it. Its label has had so many samples.
  bool choose(Schedule& schedule, std::uint64_t label_samples, std::uint64_t now_ns);
  // Pays for a sample, and plans the shape's next one.
  void plan_next(Schedule& schedule, std::uint64_t cost_ns, std::uint64_t now_ns);

 private:
  double share_;
  std::uint64_t start_ns_;
  std::uint64_t spent_ns_ = 0;
  std::uint64_t repeated_shapes_ = 0;
  std::minstd_rand random_;
};

// A stratified estimate of one label's counts. A stratum holds the launches of one shape whose
// times are within a factor of 2, so sizes that stay in a cache and sizes that do not are apart.
class CountEstimate {
 public:
  static constexpr std::size_t max_strata = 256;

  // The counts of a launch that `is_sampled` follow later.
  void add_launch(std::uint64_t shape, std::uint64_t ns, bool is_sampled);
  // A shape's first launch finds cold caches, so the stratum's next sample replaces its sample.
  void add_sample(std::uint64_t shape, std::uint64_t ns, const Counts& counts, bool first_launch);
  // Returns the counts of all added launches together, which are 0 without a sample.
  Counts total() const;
  // Returns whether much of the shape's time is in launches that are unlike every sampled one.
  bool lacks_sample(std::uint64_t shape) const;
  // Returns the time of the launches that are unlike every one whose counts have come.
  std::uint64_t extrapolated_ns() const;

 private:
  struct Stratum {
    std::uint64_t shape;
    int octave;
    std::uint64_t launches = 0, ns = 0;
    std::uint64_t samples = 0, sampled_ns = 0;
    Counts sampled{};
    bool has_first_launch = false, has_sampled_launch = false;

    int distance(std::uint64_t other_shape, int other_octave) const;
    bool is_like(const Stratum& other) const;
  };

  Stratum& stratum(std::uint64_t shape, std::uint64_t ns);

  std::vector<Stratum> strata_;
};

}  // namespace memstrata::profile
