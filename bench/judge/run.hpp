#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "bench/judge/fact.hpp"
#include "bench/judge/hardware.hpp"
#include "bench/judge/sample.hpp"
#include "bench/judge/vocabulary.hpp"

// A result file in memory. All of its text is printable: control characters are written out.
namespace memstrata::judge {

// Says why two cases may differ in an axis and still stand in a ratio.
enum class Freedom {
  fixed,    // They may not.
  repeats,  // It only repeats the pass.
  amount,   // It is the amount of data, and the case is beyond the caches.
  choice,   // The device chose the value.
  cache,    // It is the size of a cache level, which follows what is known of that cache.
};

// Returns the spelling of the JSON. That of `fixed` is empty.
std::string_view name_of(Freedom freedom);

struct AxisValue {
  std::string name;
  std::variant<std::int64_t, std::string> value;  // A file is "name@digest".
  Freedom freedom = Freedom::fixed;

  std::optional<std::int64_t> number() const;
  std::string text() const;  // As the case's name has it.
};

// The counter by which a case is compared, which the JSON calls its `figure`.
struct Metric {
  std::string counter;
  std::string unit;
  double scale = 1;  // The counter times this is in the unit.
  bool higher_is_better = true;
};

struct Rank {
  int number = 0;
  std::string host;
  std::string device_name;
  Fact facts;  // Its whole entry of the context's `ranks`; null for a run without MPI.
  std::size_t host_index = 0;  // This is its host's index in Run::hosts.
  int place = 0;               // This many earlier ranks are on its host.
  int ranks_on_host = 1;

  std::string describe() const;  // "rank 3 on node17"
};

// What one rank measured in one case.
struct RankResult {
  Status status = Status::passed;
  std::string message;  // Says why it failed or was skipped.
  SkipCause skip_cause = SkipCause::unknown;
  std::optional<Sample> sample;  // Absent unless the rank has a metric above 0.
  std::optional<double> mean;    // The mean of its repetitions.
  bool passed_on_retry = false;  // If so, `sample` holds the retry that passed.
  double core_wait_fraction = 0;
  double other_processes = 0;
  // NVML's mask, or unknown_throttle_reason. Absent or 0 if nothing held its clock down.
  std::optional<std::uint32_t> throttle_reasons;
};

inline constexpr std::uint32_t unknown_throttle_reason = 1U << 31U;

// An entry of a row's `rank_problems`.
struct RankProblem {
  int rank = 0;
  std::string status;
  std::string message;
};

// An entry of a row's `pair_latencies_ns`. The CPUs are given by their places in `sampled_cpus`.
struct PairLatency {
  int first = 0;
  int second = 0;
  double nanoseconds = 0;
};

// One case, with its repetitions folded into one.
struct CaseResult {
  std::string name;
  std::string label;
  std::string family;
  std::vector<AxisValue> axes;  // In the order of the name.
  Part part = Part::cores;
  bool placed = false;      // It ran on a chosen part of the host.
  std::optional<int> gpu;   // This is the ordinal, if it ran on another GPU than the process's own.
  std::optional<int> peer;  // This is the ordinal of the one GPU at the other end of a peer link.
  std::string path;         // This is the kind of path that it copied over, if that is known.
  bool saturates = false;   // A sound part comes near its hardware limit in it.
  Metric metric;
  // This is the hardware's limit in the metric's counter, if the case saturates and it is known.
  std::optional<double> limit;
  std::string bottleneck;  // This names what limits it, such as "dram", if the row says.
  std::string level;       // Its bytes are compared with the measured limit of this level.
  std::vector<std::string> remarks;  // These are what a profile says of it.
  // Only a case that measured pairs of CPUs has these. They are of its first repetition.
  std::vector<int> sampled_cpus;
  std::vector<PairLatency> pair_latencies;

  Status status = Status::passed;  // A case that was not verified has failed.
  std::string message;
  SkipCause skip_cause = SkipCause::unknown;

  using Counters = std::map<std::string, double, std::less<>>;

  // Every number of its rows, as the mean of the repetitions. `throttle_reasons` is their union.
  // Empty unless it passed.
  Counters counters;
  Counters medians;  // The same as medians. Empty if it ran once.
  int repetitions = 1;
  std::vector<double> values;       // The metric of each repetition, if the file has them.
  std::optional<double> deviation;  // The standard deviation of the metric.
  // What verdicts rest on. Under MPI each repetition is the median of the ranks. Absent unless the
  // case passed with a metric above 0.
  std::optional<Sample> sample;

  std::vector<RankResult> ranks;  // One for each of Run::ranks, and so never empty.
  std::vector<int> outliers;      // Ranks, the worst first.
  std::vector<RankProblem> rank_problems;

  const AxisValue* axis(std::string_view axis_name) const;  // Null if it has none.
  double counter(std::string_view counter_name) const;      // 0 if it has none.
  double median(std::string_view counter_name) const;       // 0 if it has none.
  std::vector<std::string_view> flags() const;              // Those of known_flags that are set.

  // Whether it has a metric that is neither above the hardware's limit nor within its uncertainty.
  bool credible() const;

  // Returns that rank's sample. Without a rank, it returns the whole case's sample.
  const std::optional<Sample>& sample_of(std::optional<int> rank) const;

  bool is_rate() const;
  // Whether a pass is so short that launching it takes much of its time.
  bool is_launch_bound() const;

  // Returns the share of the hardware's limit that a credible rate reached, if the limit is known.
  std::optional<double> share_of_limit() const;
};

struct Cache {
  int level = 0;
  std::int64_t bytes = 0;
  std::int64_t instances = 0;
};

// An entry of the context's `misses` or `undecided`, which bench --expect wrote.
struct RecordedFinding {
  std::string case_name;  // As the baseline has it.
  std::string run_name;   // As this run has it; empty if it measured none.
  int rank = 0;
  std::string host;
  double expected = 0;
  std::optional<double> measured;
  std::string text;
};

// An entry of the context's `verdict`.
struct RecordedVerdict {
  std::string part;  // "the memory of GPU 5"
  std::string word;  // "sound", "suspect", "cannot tell", "not measured" or "not judged"
  std::vector<std::string> reasons;
  Part kind = Part::host;
  std::optional<int> gpu = std::nullopt;
  std::string gpu_uuid;
  std::optional<int> numa_node = std::nullopt;
  Source source = Source::comparable_parts;
};

struct Run {
  std::string path;  // Messages name the run by this.
  std::string name;  // Tables name it by this, which is by default the stem of the path.
  Fact context;
  std::vector<Cache> caches;
  // Never empty: a run without MPI has one rank, with the context's host and device_model().
  std::vector<Rank> ranks;
  std::vector<Host> hosts;  // Each host is there once, in the order of the ranks.
  // Empty for a run without a GPU. Otherwise each rank's own comes first, and then `other_gpus`.
  std::vector<Gpu> gpus;
  // They are in the order of the file. Only a run with a `cuda_error` has none.
  std::vector<CaseResult> cases;
  std::vector<RecordedVerdict> verdicts;
  std::vector<RecordedFinding> misses;     // The worst first.
  std::vector<RecordedFinding> undecided;  // The worst first.

  bool is_of_older_release = false;  // Its rows do not describe themselves.

  // Null if there is none. It takes time in proportion to the number of cases.
  const CaseResult* find(std::string_view case_name) const;

  // Returns the GPU that a rank's result of the case belongs to, or null if the case ran on the
  // host. A copy between GPUs belongs to the GPU that it starts from.
  const Gpu* gpu_of(const CaseResult& result, int rank = 0) const;

  // Returns the GPU of rank 0's process with this ordinal, or null.
  const Gpu* gpu_numbered(int ordinal) const;

  const std::string& cuda_error() const;  // Empty unless CUDA could not start.
  bool used_mpi() const;
  bool predicted() const;   // bench-predict wrote it.
  bool is_profile() const;  // bench-profile wrote it.
  bool complete() const;
  bool on_gpu() const;
  bool optimized() const;
  const std::string& device_model() const;  // `gpu_name`, or else `device_name`.

  // "AMD EPYC 9R14, openmp backend, 2 threads"
  std::string summary() const;

  // Returns the status, the flags, the outliers and the ranks' problems of one of its cases.
  std::vector<std::string> notes(const CaseResult& result) const;
};

}  // namespace memstrata::judge
