#include "bench/advise/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bench/advise/adviser.hpp"
#include "core/base/console.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace memstrata::advice {
namespace {

using Table = std::vector<std::vector<std::string>>;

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
    if (candidate.is_predicted()) {
      entries.back().erase("prepare_seconds");
      entries.back()["least_seconds"] = candidate.per_copy("least_seconds_per_pass");
      entries.back()["most_seconds"] = candidate.per_copy("most_seconds_per_pass");
    } else if (entry.break_even_passes)
      entries.back()["passes_to_pay"] = *entry.break_even_passes;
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

// A prediction has its error range in place of the repetitions', and knows no cost of preparing.
void show_as_predicted(Table& rows, const Ranking& ranking) {
  rows.front() = {"", "", "time/pass", "low", "high", "gain"};
  for (std::size_t n = 0; n < ranking.entries.size(); ++n) {
    const Candidate& candidate = *ranking.entries[n].candidate;
    const std::vector<std::string> row = rows[n + 1];
    rows[n + 1] = {row[0],
                   row[1],
                   row[2],
                   format_seconds(candidate.per_copy("least_seconds_per_pass")),
                   format_seconds(candidate.per_copy("most_seconds_per_pass")),
                   row[4]};
  }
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
  if (ranking.baseline->is_predicted()) show_as_predicted(rows, ranking);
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

}  // namespace

Candidate candidate_of(const Case& planned, std::span<const Row> rows) {
  Candidate candidate{planned.family->name, planned.name, planned.point};
  for (const Row& row : rows) {
    if (row.status != Status::passed) {
      candidate.skip_reason = row.message;
      candidate.has_failed = row.status == Status::failed;
    } else if (row.statistic.empty()) {
      candidate.repetitions.push_back(row.counters);
    }
  }
  return candidate;
}

Report report_on(const std::vector<Candidate>& candidates, const Schedule& schedule,
                 const Setup& setup, const std::optional<indexed::OrderOutput>& order_output) {
  const Advice advice = conclude(candidates, schedule, setup);
  Report report{.undecided = advice.undecided};
  std::vector<std::filesystem::path> written;
  try {
    if (order_output && advice.order != nullptr) {
      order_output->write(matrix_of(advice.order->point, setup), advice.order->point);
      written = order_output->paths();
    }
  } catch (const UsageError& error) {
    report.unwritten = error.what();
  }
  const std::vector<std::string> steps = steps_to_apply(advice, setup, written);
  report.description = describe_advice(advice, steps);
  report.text = advice_text(advice, steps);
  return report;
}

}  // namespace memstrata::advice
