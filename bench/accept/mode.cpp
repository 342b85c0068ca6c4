#include <set>

#include "bench/accept/verdict.hpp"
#include "bench/modes.hpp"

namespace memstrata::accept {
namespace {

class Acceptance final : public Mode {
 public:
  explicit Acceptance(const Options& options) : prints_verdicts_(options.format == "console") {}

  Problem why_not_under_mpi() const override {
    return "--suite=accept needs a node to itself; start it there as one process";
  }

  std::optional<std::vector<Request>> requests(const Setup& setup) override {
    plan_ = plan_tests(setup.machine);
    return plan_.requests;
  }

  void conclude(const Measured& measured, Conclusion& conclusion) override {
    std::set<std::string> near_limit;
    for (const judge::CaseResult& result : measured.run->cases) {
      if (judge::is_near_limit(result)) near_limit.insert(result.name);
    }
    report_verdicts(judge_tests(measured.results, plan_.tests, near_limit, measured.findings),
                    measured, prints_verdicts_, conclusion);
  }

 private:
  bool prints_verdicts_;
  TestPlan plan_;
};

// Returns why a case was not measured, unless the node's design rules it out. Another process may
// hold a peer GPU by right, as in exclusive-process mode.
Problem why_not_measured(const Row& row) {
  const Case& planned = *row.source;
  if (planned.plan.part == Part::peer_link || (planned.obstacle && !planned.lacks_memory))
    return {};
  if (row.status == Status::skipped) return row.message;
  if (!row.spread || row.spread->problems.empty()) return {};
  const Spread::RankProblem& first = row.spread->problems.front();
  return name_rank(*row.spread->rank_list, first.rank) + ": " + first.message;
}

// The checks on health and --expect, which every mode shares, give most of its conclusion.
class HealthCheck final : public Mode {
 public:
  explicit HealthCheck(const Options& options) : covers_every_gpu_(options.covers_every_gpu) {}

  std::optional<std::vector<Request>> requests(const Setup& setup) override {
    if (!covers_every_gpu_ || setup.machine.other_gpus.empty()) return {};
    return health_of_every_gpu(setup.machine);
  }

  void conclude(const Measured& measured, Conclusion& conclusion) override {
    for (const std::vector<Row>& rows : measured.results.rows) {
      const Problem cause = rows.empty() ? Problem() : why_not_measured(rows.front());
      if (!cause || conclusion.undecided) continue;
      conclusion.undecided = rows.front().source->name + " was not measured: " + *cause;
    }
  }

 private:
  bool covers_every_gpu_;
};

}  // namespace
}  // namespace memstrata::accept

namespace memstrata {

std::unique_ptr<Mode> make_accept_mode(const Options& options) {
  return std::make_unique<accept::Acceptance>(options);
}

std::unique_ptr<Mode> make_health_mode(const Options& options) {
  return std::make_unique<accept::HealthCheck>(options);
}

}  // namespace memstrata
