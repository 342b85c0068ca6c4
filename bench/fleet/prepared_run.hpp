#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/fleet/baselines.hpp"
#include "bench/judge/health.hpp"

namespace memstrata::fleet {

// How one member of a run did in one case.
struct MemberResult {
  std::size_t member = 0;
  std::optional<std::size_t> peer;  // This member is at the other end of a copy between GPUs.
  Reading reading;
  int ranks_measured = 0;
  const std::string* error = nullptr;  // It points into the run, unless no rank failed.
};

// A run, with all that can be worked out from it alone. Any number of threads may make these.
struct PreparedRun {
  // Throws UsageError if the file cannot be read, is a prediction, or lacks its date or its hosts.
  PreparedRun(const std::string& path, bool short_hosts, const Baselines& baselines);

  judge::Run run;
  double time = 0;
  Members members;
  std::vector<std::string> keys;                   // It has the series_key of each case.
  std::vector<std::vector<MemberResult>> results;  // It has those of each case.
  std::vector<MemberChecks> checks;
  judge::HealthEvidence evidence;
};

}  // namespace memstrata::fleet
