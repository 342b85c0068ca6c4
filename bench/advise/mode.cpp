#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bench/advise/adviser.hpp"
#include "bench/modes.hpp"
#include "core/base/console.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "kernels/common/indexed/order_output.hpp"

namespace memstrata::advice {
namespace {

using Table = std::vector<std::vector<std::string>>;

std::vector<Candidate> candidates_of(const Results& results) {
  std::vector<Candidate> candidates;
  for (const Case& measured : results.cases) {
    Candidate candidate{measured.family->name, measured.name, measured.point};
    for (const Row& row : results.rows[measured.index]) {
      if (row.status != Status::passed) {
        candidate.skip_reason = row.message;
        candidate.has_failed = row.status == Status::failed;
      } else if (row.statistic.empty()) {
        candidate.repetitions.push_back(row.counters);
      }
    }
    candidates.push_back(std::move(candidate));
  }
  return candidates;
}

std::string choice_of(const Candidate& candidate) {
  return fmt::format("order={} {}", candidate.order(), candidate.kernel());
}

const char* disturbance_of(const Candidate& candidate) {
  if (candidate.is_badly_disturbed()) return "disturbed by other work";
  return candidate.is_disturbed() ? "slightly disturbed" : "";
}

Json describe_ranking(const Ranking& ranking) {
  Json entries = Json::array();
  for (const Ranking::Entry& entry : ranking.entries) {
    const Candidate& candidate = *entry.candidate;
    entries.push_back({{"place", entry.place},
                       {"choice", choice_of(candidate)},
                       {"name", candidate.name},
                       {"seconds", candidate.seconds()},
                       {"least_seconds", candidate.least_seconds()},
                       {"most_seconds", candidate.most_seconds()},
                       {"gain", entry.gain},
                       {"prepare_seconds", candidate.prepare_seconds()},
                       {"disturbed", candidate.is_disturbed()}});
    if (entry.break_even_passes) entries.back()["passes_to_pay"] = *entry.break_even_passes;
  }
  Json gains = Json::array();
  for (const Ranking::Gain& gain : ranking.gains) {
    gains.push_back({{"over", gain.kernel},
                     {"renumbering", gain.renumbering},
                     {"layout", gain.layout},
                     {"gain", gain.renumbering * gain.layout}});
  }
  Json description = {{"subject", ranking.operation.name},
                      {"baseline", choice_of(*ranking.baseline)},
                      {"entries", entries},
                      {"gains", gains}};
  if (ranking.chosen != nullptr) description["recommended"] = choice_of(*ranking.chosen);
  return description;
}

Json describe_advice(const Advice& advice, const std::vector<std::string>& steps) {
  Json rankings = Json::array();
  for (const Ranking& ranking : advice.rankings) {
    if (ranking.baseline != nullptr) rankings.push_back(describe_ranking(ranking));
  }
  Json description = {{"rankings", rankings},
                      {"notes", advice.notes},
                      {"recommendation", fmt::format("{}", fmt::join(advice.recommendation, " "))},
                      {"steps", steps}};
  if (advice.order != nullptr) description["order"] = advice.order->order();
  if (advice.undecided) description["undecided"] = *advice.undecided;
  return description;
}

std::string ranking_table(const Ranking& ranking) {
  if (ranking.baseline == nullptr) return {};
  Table rows = {{"", "", "time/pass", "range", "gain", "preparing", "break-even", ""}};
  for (const Ranking::Entry& entry : ranking.entries) {
    const Candidate& candidate = *entry.candidate;
    const bool is_tie =
        std::ranges::count(ranking.entries, entry.place, &Ranking::Entry::place) > 1;
    const double range = candidate.most_seconds() - candidate.least_seconds();
    const double preparing = candidate.prepare_seconds();
    rows.push_back({fmt::format("{}{}", is_tie ? "=" : "", entry.place), choice_of(candidate),
                    format_seconds(candidate.seconds()),
                    fmt::format("{:.0f}%", 100 * range / candidate.seconds()),
                    fmt::format("{:.2f}", entry.gain),
                    preparing > 0 ? format_seconds(preparing) : "",
                    entry.break_even_passes ? fmt::format("{:.0f}", *entry.break_even_passes) : "",
                    disturbance_of(candidate)});
  }
  return fmt::format("\nOne {} over one copy; the baseline is {}\n{}", ranking.operation.spoken,
                     choice_of(*ranking.baseline), fit_table(rows, "rlrrrrrl", 2));
}

std::string gains_table(const Advice& advice) {
  Table rows = {{"", "", "renumbering alone", "the layout adds", "together"}};
  for (const Ranking& ranking : advice.rankings) {
    for (const Ranking::Gain& gain : ranking.gains) {
      rows.push_back({std::string(ranking.operation.spoken), gain.kernel,
                      fmt::format("{:.2f}", gain.renumbering), fmt::format("{:.2f}", gain.layout),
                      fmt::format("{:.2f}", gain.renumbering * gain.layout)});
    }
  }
  if (rows.size() == 1) return {};
  return "\nWhat the advice gains, by the kernel that you run today\n" +
         fit_table(rows, "llrrr", 2);
}

std::string paragraph(const std::vector<std::string>& lines) {
  std::string text = lines.empty() ? "" : "\n";
  for (const std::string& line : lines) text += printable(line) + '\n';
  return text;
}

std::string advice_text(const Advice& advice, const std::vector<std::string>& steps) {
  std::string text;
  for (const Ranking& ranking : advice.rankings) text += ranking_table(ranking);
  // The steps hold commands, which must stay on one line to be copied.
  return wrap_lines(text + paragraph(advice.notes) + gains_table(advice) +
                    paragraph(advice.recommendation)) +
         paragraph(steps);
}

class AdviceMode final : public Mode {
 public:
  explicit AdviceMode(const Options& options)
      : options_(options), schedule_(options.advise, options.advise_words) {}

  Problem why_not_under_mpi() const override {
    return "--advise needs a device to itself; start it as one process";
  }

  std::optional<std::vector<Request>> requests(const Setup& setup) override {
    setup_.emplace(setup);
    return schedule_.requests(setup);
  }

  Problem reason_to_leave_out(const Case& next, const Results& so_far) override {
    const std::vector<Candidate> candidates = candidates_of(so_far);
    return schedule_.reason_to_leave_out(candidates[next.index], candidates, setup_.value());
  }

  void open_outputs(const std::vector<std::filesystem::path>& inputs) override {
    if (options_.advise_out.empty() || !setup_) return;
    order_output_.emplace(options_.advise_out, "--advise-out",
                          schedule_.mesh(*setup_).has_elements(), inputs, options_.out);
  }

  bool replaces_tables() const override { return true; }

  void conclude(const Measured& measured, Conclusion& conclusion) override {
    const std::vector<Candidate> candidates = candidates_of(measured.results);
    const Advice advice = advice::conclude(candidates, schedule_, measured.setup);
    std::vector<std::filesystem::path> written;
    try {
      if (order_output_ && advice.order != nullptr) {
        order_output_->write(matrix_of(advice.order->point, measured.setup), advice.order->point);
        written = order_output_->paths();
      }
    } catch (const UsageError& error) {
      conclusion.unwritten = error.what();
    }
    const std::vector<std::string> steps = steps_to_apply(advice, measured.setup, written);
    conclusion.context["advice"] = describe_advice(advice, steps);
    conclusion.text = advice_text(advice, steps);
    if (advice.undecided) conclusion.undecided = advice.undecided;
  }

 private:
  const Options& options_;
  Schedule schedule_;
  std::optional<Setup> setup_;
  std::optional<indexed::OrderOutput> order_output_;
};

}  // namespace
}  // namespace memstrata::advice

namespace memstrata {

std::unique_ptr<Mode> make_advice_mode(const Options& options) {
  return std::make_unique<advice::AdviceMode>(options);
}

}  // namespace memstrata
