#include <fmt/format.h>

#include <algorithm>

#include "bench/accept/verdict.hpp"
#include "bench/measure/conditions.hpp"
#include "bench/modes.hpp"
#include "bench/soak/outputs.hpp"
#include "bench/soak/steadiness.hpp"
#include "bench/soak/supervisor.hpp"

namespace memstrata::soak {
namespace {

using accept::Verdict;
using Word = Verdict::Word;

// Under a soak's load, a link that four GPUs share still carries a quarter of its one-way rate.
Problem why_too_slow(const Row& row) {
  std::optional<Link> link;
  keep_best_link(link, row.counters);
  if (row.source->plan.part != Part::link || !link) return {};
  const double rate = row.counters.at("bytes_per_second");
  if (4 * rate >= link->bytes_per_second()) return {};
  return fmt::format("{:.1f} GB/s is little for PCIe {} x{}; check it with --suite=accept",
                     rate / 1e9, link->generation, link->width);
}

class Soak final : public Mode {
 public:
  explicit Soak(const Options& options) : options_(options) {}

  Problem why_not_under_mpi() const override {
    return "--suite=soak needs a node to itself; start it there as one process";
  }

  std::optional<std::vector<Case>> own_cases(const Setup& setup) override {
    plan_ = plan_soak(options_, setup);
    records_.of_targets.assign(plan_.targets.size(), Record(options_.soak_seconds));
    return plan_.cases;
  }

  bool measure(const std::vector<Case>& cases, const Sensors& sensors,
               const AddOutcomes& add) override {
    const auto add_all = [&](bool finished) {
      for (const Case& reported : cases) {
        const std::vector<Outcome> outcomes = outcomes_for(reported);
        if (!outcomes.empty()) add(reported, outcomes, finished);
      }
    };
    supervise(plan_.targets, options_, sensors, records_, [&] { add_all(false); });
    add_all(true);
    return true;
  }

  void edit_context(Json& context) const override {
    const std::lock_guard lock(records_.mutex);
    context["soak"] = describe_timelines(plan_.targets, records_.of_targets);
  }

  bool replaces_tables() const override { return true; }

  std::string summary_so_far() const override {
    const std::lock_guard lock(records_.mutex);
    return summary_table(plan_.targets, records_.of_targets);
  }

  void conclude(const Measured& measured, Conclusion& conclusion) override {
    std::vector<Verdict> verdicts = judge_courses(measured.results);
    // A part's own course is evidence enough where no other part is comparable.
    std::ranges::copy_if(accept::judge_tests(measured.results, plan_.tests, {}, measured.findings),
                         std::back_inserter(verdicts),
                         [](const Verdict& verdict) { return verdict.word != Word::not_judged; });
    conclusion.text += summary_table(plan_.targets, records_.of_targets);
    accept::report_verdicts(verdicts, measured, options_.format == "console", conclusion);
  }

 private:
  std::vector<Verdict> judge_courses(const Results& results) const {
    std::vector<Verdict> verdicts;
    const auto add = [&verdicts](const accept::NodePart& part, Word word, const std::string& why) {
      verdicts.push_back({part, word, {why}, judge::Source::soak});
    };
    for (const Case& reported : results.cases) {
      const auto [target, kind] = plan_.parts.at(reported.index);
      const accept::PartTest& test = plan_.tests.at(reported.index);
      const Record& record = records_.of_targets[target];
      if (const Problem throttling = throttling_of(record);
          throttling && kind->part == Part::cores) {
        add(test.part, Word::suspect, *throttling);
      }
      if (results.rows[reported.index].at(0).status != Status::passed) continue;
      const auto [answer, reason] = judge_steadiness(*kind, reported.family->figure, record);
      if (answer == judge::Answer::regression) {
        add(test.part, Word::suspect, reason);
      } else if (answer == judge::Answer::cannot_tell || test.doubt) {
        add(test.part, Word::cannot_tell, test.doubt.value_or(reason));
      } else if (const Problem slow = why_too_slow(results.rows[reported.index].at(0))) {
        add(test.part, Word::cannot_tell, *slow);
      } else {
        add(test.part, Word::sound, reason);
      }
    }
    return verdicts;
  }

  std::vector<Outcome> outcomes_for(const Case& reported) const {
    if (reported.obstacle) {
      return {{.status = Status::skipped,
               .message = *reported.obstacle,
               .skip_cause = reported.skip_cause}};
    }
    const LoadedPart& part = plan_.parts.at(reported.index);
    return outcomes_of(*part.kind, reported.family->figure, records_.of_targets[part.target]);
  }

  const Options& options_;
  SoakPlan plan_;
  SharedRecords records_;
};

}  // namespace
}  // namespace memstrata::soak

namespace memstrata {

std::unique_ptr<Mode> make_soak_mode(const Options& options) {
  return std::make_unique<soak::Soak>(options);
}

}  // namespace memstrata
