#pragma once

#include "bench/expect/findings.hpp"
#include "bench/judge/run.hpp"
#include "bench/run/mode.hpp"
#include "bench/run/session.hpp"

namespace memstrata {

// Returns this run as the judge would read its file, so that every program gives the same answer.
judge::Run as_saved(const Json& context, const Results& results);

// --expect answers: is this run as fast as an earlier one?
class Baseline {
 public:
  // Throws UsageError unless the file of --expect is a complete result with no failed case.
  explicit Baseline(const Options& options);

  const judge::Run& run() const { return baseline_; }

  // Throws UsageError if nothing would follow from comparing these cases with the baseline, unless
  // the node has a fault that the run should go on to report, such as lost CPUs.
  void check_comparable(const Json& context, const std::vector<Case>& cases) const;

  // Checks the results, and measures again what did not pass. The conclusion's context must already
  // describe the end of the run.
  Findings conclude(Session& session, const Results& results, Conclusion& conclusion) const;

 private:
  Findings check(const Json& context, const Results& results, const std::vector<Rank>& ranks) const;
  void retry(Findings& findings, Session& session, const Json& context, const Results& first) const;

  const Options& options_;
  judge::Run baseline_;
};

}  // namespace memstrata
