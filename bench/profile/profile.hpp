#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bench/profile/placement.hpp"
#include "core/base/output_file.hpp"

// One process's kernels and copies, beside the limits. All of its text is safe to print.
namespace memstrata::profile {

using judge::Reading;

// A kernel whose calls average less than this is bound by its launch.
inline constexpr std::uint64_t short_call_ns = 10'000;
// A rate of so many times a level's limit cannot be that level's.
inline constexpr double far_beyond_limit = 1.5;

// All calls of one kernel or copy within the same regions.
struct Row {
  std::string regions;  // They are joined by slashes, the outermost first.
  std::string label;    // That of a copy is "destination <- source".
  std::string kind;     // A kernel is for, reduce, scan or native. A copy has its direction.
  std::string space;    // That of a copy is "destination <- source" too.
  Timing timing = Timing::host;
  Totals totals{};
  double seconds = 0;

  // These are rates a second. `declared_rate` is what the program declared, or what a copy moved.
  Reading dram_rate, l2_rate, declared_rate, flops_rate, fp64_instruction_rate;
  std::string unknown;  // This says why there is no rate of bytes, or no limit for it.

  // The row comes nearest to this limit: a level, `link` or `arithmetic`.
  std::string bottleneck;
  Reading limit_fraction;
  // The bytes come from this level at this rate. It is the bottleneck, unless arithmetic is.
  std::string level;
  Reading level_rate, level_limit;
  Reading saving_seconds;  // The row could be this much shorter at most.

  double waste = 0;  // If it moves far more bytes than it declares, this is the factor.
  bool is_launch_bound = false;
  bool is_estimate = false;  // Much of its time is in launches unlike those that were sampled.
  bool is_needless = false;
  bool is_pageable = false;
  bool is_many_and_small = false;

  // Its declared bytes cannot all have come from the level that they are compared with.
  bool is_beyond_limit() const { return !dram_rate && limit_fraction > far_beyond_limit; }
  // Kokkos launches it to construct or destroy the elements of a View, so it takes no declaration.
  bool is_of_view() const { return label.starts_with("Kokkos::View::"); }
  std::string title() const { return regions.empty() ? label : regions + '/' + label; }
  std::vector<std::string> remarks() const;  // They name the flags above, and what is unknown.
};

struct Allocations {
  std::string space;
  std::uint64_t peak_bytes = 0, count = 0, largest_bytes = 0;
  std::string largest_label;
};

struct Profile {
  std::string program, host;
  std::string backend,
      device_name;  // These are of the GPU, or else of the host's space with the most threads.
  Job job;
  bool finalized = false;
  double seconds = 0;       // This runs from Kokkos::initialize to the last event.
  double idle_seconds = 0;  // No kernel and no copy ran for this long.
  // The greatest saving comes first. Rows without one follow, the longest first.
  std::vector<Row> kernels, copies;
  std::vector<Allocations> allocations;
  std::vector<judge::Limits> limits;  // There is an entry for each execution space.
  std::string limits_source;
  bool lacks_host_limits = false;     // Work on the host has rates, but no limits to stand beside.
  std::vector<std::string> caveats;   // These sentences say what is unknown or doubtful.
  std::vector<std::string> findings;  // These say what to look at, the most important first.
};

Profile make_profile(const Record& record, const Job& job, const MachineLimits& machine);

std::vector<std::string> findings_of(const Profile& profile);

// Returns the profile as tables and sentences of at most 100 columns.
std::string to_text(const Profile& profile);

std::string to_json(const Profile& profile, const Command& command, const Ending& ending);

FileKind profile_kind();

}  // namespace memstrata::profile
