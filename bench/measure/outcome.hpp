#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bench/judge/sample.hpp"
#include "bench/plan/plan.hpp"

namespace memstrata {

enum class Status { passed, failed, skipped, silent };

struct Rank {
  std::string host;
  std::string device_name;
  std::string device_uuid;
  // These tell the ranks of a host apart, and can explain why one host differs.
  std::string cpus;
  std::vector<int> sockets;
  std::string host_cpu;
  std::string host_huge_pages;
  std::string driver_version;
  std::string facts;  // This JSON object holds the context's keys for its host and its GPU.
};

// Returns "rank 3 on node7 (GPU-1a2b...)", or without the rank if it is alone.
std::string name_rank(const std::vector<Rank>& rank_list, std::size_t rank);

using RankValues = std::vector<std::optional<double>>;

// How one case went on each of several ranks.
struct Spread {
  struct RankProblem {
    std::size_t rank = 0;
    Status status = Status::failed;
    std::string message;
    SkipCause skip_cause = SkipCause::unsupported;
  };

  std::shared_ptr<const std::vector<Rank>> rank_list;
  RankValues values;                         // These are of the family's metric.
  std::map<std::string, RankValues> causes;  // It has those `rank_causes` that some rank has.
  std::vector<std::size_t> outliers;
  std::vector<RankProblem> problems;
};

// One repetition of a case, on one rank or on all together.
struct Outcome {
  Status status = Status::passed;
  std::string message;  // It says why the case did not pass, or else why a trace was not written.
  double seconds = 0;   // This is the time of all iterations.
  Counters counters;
  std::optional<Spread> spread;
  std::int64_t iterations = 0;
  double cpu_seconds = 0;  // This is the CPU time of the launching thread.
  SkipCause skip_cause = SkipCause::unsupported;
  std::string details;  // See Workload::details.
};

// The counters that tell why one rank is slow, and above what value they do.
inline constexpr std::array<std::pair<const char*, double>, 3> rank_causes = {
    {{"core_wait_fraction", judge::disturbing_share},
     {"other_processes", 0},
     {"throttle_reasons", 0}}};

// Such a counter is a set of bits. Ranks unite theirs, and repetitions have no mean.
inline bool is_mask(const std::string& counter) {
  return counter.ends_with("_reasons") || counter.ends_with("_mask");
}

const char* status_name(Status status);

}  // namespace memstrata
