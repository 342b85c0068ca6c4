#include <fmt/format.h>

#include <algorithm>

#include "bench/advise/adviser.hpp"
#include "bench/modes.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/sparse/reorder/order_file.hpp"

namespace memstrata::advice {
namespace {

std::vector<Candidate> candidates_of(const Results& results) {
  std::vector<Candidate> candidates;
  for (const Case& measured : results.cases) {
    Candidate candidate{measured.family->name, measured.name, measured.point};
    for (const Row& row : results.rows[measured.index]) {
      if (row.status != Status::passed) {
        candidate.skip_reason = (row.status == Status::failed ? "FAILED: " : "") + row.message;
      } else if (row.statistic.empty()) {
        candidate.repetitions.push_back(row.counters);
      }
    }
    candidates.push_back(std::move(candidate));
  }
  return candidates;
}

Json describe_advice(const Advice& advice) {
  Json rankings = Json::array();
  for (const Ranking& ranking : advice.rankings) {
    Json entries = Json::array();
    for (const Ranking::Entry& entry : ranking.entries) {
      entries.push_back({{"place", entry.place},
                         {"choice", entry.choice},
                         {"name", entry.name},
                         {"seconds", entry.seconds},
                         {"least_seconds", entry.least_seconds},
                         {"most_seconds", entry.most_seconds},
                         {"gain", entry.gain},
                         {"prepare_seconds", entry.prepare_seconds},
                         {"disturbed", entry.disturbed}});
      if (entry.break_even_passes) entries.back()["passes_to_pay"] = *entry.break_even_passes;
    }
    rankings.push_back(
        {{"subject", ranking.subject}, {"baseline", ranking.baseline}, {"entries", entries}});
  }
  return {
      {"rankings", rankings}, {"notes", advice.notes}, {"recommendation", advice.recommendation}};
}

std::string ranking_table(const Ranking& ranking) {
  std::vector<std::vector<std::string>> rows = {
      {"", "", "time/pass", "range", "gain", "preparing", "break-even", ""}};
  for (const Ranking::Entry& entry : ranking.entries) {
    const bool is_tie =
        std::ranges::count(ranking.entries, entry.place, &Ranking::Entry::place) > 1;
    const double range = (entry.most_seconds - entry.least_seconds) / entry.seconds;
    rows.push_back({fmt::format("{}{}", is_tie ? "=" : "", entry.place), entry.choice,
                    format_seconds(entry.seconds), fmt::format("{:.0f}%", 100 * range),
                    fmt::format("{:.2f}", entry.gain),
                    entry.prepare_seconds > 0 ? format_seconds(entry.prepare_seconds) : "",
                    entry.break_even_passes ? fmt::format("{:.0f}", *entry.break_even_passes) : "",
                    entry.disturbed ? "disturbed by other work" : ""});
  }
  return fmt::format("\nOne {} over one copy; the baseline is {}\n{}", ranking.subject,
                     ranking.baseline, align_columns(rows, "rlrrrrrl", "  "));
}

std::string advice_text(const Advice& advice) {
  std::string text;
  for (const Ranking& ranking : advice.rankings) text += ranking_table(ranking);
  text += '\n';
  for (const std::string& note : advice.notes) text += printable(note) + '\n';
  return text + '\n' + advice.recommendation + '\n';
}

class AdviceMode final : public Mode {
 public:
  explicit AdviceMode(const Options& options)
      : options_(options), requests_(choose(options.advise, options.advise_words)) {}

  Problem why_not_under_mpi() const override {
    return "--advise needs a device to itself; start it as one process";
  }

  std::optional<std::vector<Request>> requests(const Setup& /*setup*/) override {
    return requests_;
  }

  void open_outputs(const std::vector<std::filesystem::path>& inputs) override {
    if (options_.advise_out.empty()) return;
    require_no_input(options_.advise_out, "--advise-out", inputs);
    const auto resolved = [](const std::string& path) {
      std::error_code unknown;
      return std::filesystem::weakly_canonical(std::filesystem::absolute(path), unknown);
    };
    if (!options_.out.empty() && resolved(options_.advise_out) == resolved(options_.out)) {
      throw UsageError("--advise-out and --benchmark_out name the same file");
    }
    require_same_kind(options_.advise_out, sparse::order_file_kind());
    order_file_.emplace(options_.advise_out);
  }

  bool replaces_tables() const override { return true; }

  void conclude(const Measured& measured, Conclusion& conclusion) override {
    const Advice advice = advice::conclude(candidates_of(measured.results), measured.setup);
    conclusion.context["advice"] = describe_advice(advice);
    conclusion.text = advice_text(advice);
    if (!advice.file) conclusion.undecided = "--advise could not measure enough to advise";
    try {
      if (order_file_ && advice.file) order_file_->write(advice.file());
    } catch (const UsageError& error) {
      conclusion.unwritten = error.what();
    }
  }

 private:
  const Options& options_;
  std::vector<Request> requests_;
  std::optional<OutputFile> order_file_;
};

}  // namespace
}  // namespace memstrata::advice

namespace memstrata {

std::unique_ptr<Mode> make_advice_mode(const Options& options) {
  return std::make_unique<advice::AdviceMode>(options);
}

}  // namespace memstrata
