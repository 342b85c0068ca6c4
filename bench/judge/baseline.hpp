#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/judge/run.hpp"
#include "bench/judge/selection.hpp"
#include "bench/judge/verdict.hpp"

// Checks a run against a baseline, for bench --expect, bench-fleet --expect and bench-compare
// --fail-on-regression.
namespace memstrata::judge {

// What changes the metrics of a process without showing in the names of its cases.
struct Setup {
  std::string device_name;  // As Rank has it.
  std::string backend;
  bool on_gpu = false;
  int threads = 0;       // 0 on a GPU.
  int host_threads = 0;  // Those of a GPU build's host; 0 if no case ran there.
  int ranks_per_host = 1;
  bool flush_cache = false;
  bool optimized = true;
  bool kokkos_tool = false;

  bool operator==(const Setup&) const = default;
};

// One for each rank.
std::vector<Setup> setups_of(const Run& run);

// Returns why nothing follows from comparing the two, such as "the baseline ran with 1 thread, and
// this run with 2". Absent if they are comparable.
std::optional<std::string> why_not_comparable(const Setup& baseline, const Setup& run);
std::optional<std::string> why_not_comparable(const Run& baseline, const Run& run);

// The part of that which is about the cases: each names another suite, and the run lacks a case of
// the baseline.
std::optional<std::string> why_of_another_suite(const Run& baseline, const Run& run);

// Throws UsageError if the run is a prediction, was cut short, has a failed case or has no metric.
void require_baseline(const Run& baseline);

// Returns a warning for each weak spot of a baseline, such as cases that were disturbed.
std::vector<std::string> baseline_warnings(const Run& baseline);

// How one rank did in one case. It points into both runs.
struct Check {
  const CaseResult* expected = nullptr;  // Null for a failed case that the baseline lacks.
  const CaseResult* found = nullptr;     // Null if the run lacks it; that is one check, of rank 0.
  int rank = 0;
  Answer answer = Answer::pass;
  std::optional<double> measured = std::nullopt;  // The rank's median, if it could be compared.
  double tolerance = 0;
  std::string cause;  // Empty for a pass. "bytes_per_second is 90.00 GB/s, and 100.0 GB/s ..."
  // It is set if this rank of the baseline stands for `rank`, in place of the median of all.
  std::optional<int> expected_rank = std::nullopt;

  double expected_value() const;  // It is 0 if the baseline lacks the case.
};

struct BaselineRules {
  Tolerances tolerances;
  // This holds where `tolerances` say nothing. Without it, default_tolerance_of does.
  std::optional<double> default_tolerance = std::nullopt;
  double tolerance_of_others = 0.1;                    // As default_tolerance_of takes it.
  std::optional<double> assumed_noise = std::nullopt;  // As in Rules.
  // Where both sides ran once and no noise is assumed, the tolerance alone decides. bench-compare
  // turns this off, and asks for --noise.
  bool judges_single_runs = true;

  Rules for_cases(const CaseResult& expected, int repetitions_of_run) const;
};

// Whether a limit of the process, and so no fault of the node, gave the run other default sizes.
bool limit_changed_sizes(const Run& baseline, const Run& run);

struct BaselineReport {
  // One for each rank and each case that the baseline measured, on each GPU that ran such a case.
  // The regressions come first, then what is undecided, then the passes; each kind has its greatest
  // loss first.
  std::vector<Check> checks;
  // Set if the runs are not comparable, or the run was cut short.
  std::optional<std::string> obstacle;

  // With an obstacle it is cannot_tell, and otherwise the greatest of the checks' answers.
  Answer answer() const;
};

// Whether the place of a rank's GPU tells its slot. A job that is given only some of a host's GPUs
// numbers them in its own way.
bool has_places(const Run& run, int rank);

// Returns for each rank of the run the baseline's rank that stands for it in a case, or nothing
// where their median does. Links differ by design between the ranks of a host, so there it is the
// middle one of the ranks in the same place on their hosts, or without places in the slowest.
std::vector<std::optional<int>> counterpart_ranks(const Run& baseline, const CaseResult& expected,
                                                  const Run& run);

// A case that failed, was skipped or is missing is a regression, unless a limit of the process
// explains that. A GPU whose case the baseline lacks is held against the baseline's own GPU. Call
// require_baseline first, and check_health beside it.
BaselineReport check_baseline(const Run& baseline, const Run& run, const BaselineRules& rules);

}  // namespace memstrata::judge
