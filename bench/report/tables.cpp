#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "bench/report/formats.hpp"
#include "core/base/console.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

using Rows = std::span<const Row>;

// The file has them all.
void add_rank_notes(std::vector<std::string>& notes, const Spread& spread, const Counters& counters,
                    Figure::Better better) {
  constexpr std::size_t most = 8;
  std::vector<std::size_t> worst_first = spread.outliers;
  std::ranges::sort(worst_first, {}, [&](std::size_t rank) {
    const double value = spread.values[rank].value_or(0);
    return std::pair(better == Figure::Better::higher ? value : -value, rank);
  });
  for (std::size_t n = 0; n < std::min(most, spread.outliers.size()); ++n) {
    const std::size_t rank = worst_first[n];
    const double ratio = spread.values[rank].value_or(0) / counters.at("rank_median");
    notes.push_back(
        fmt::format("outlier: {} {:+.0f}%", name_rank(*spread.rank_list, rank), 100 * (ratio - 1)));
  }
  for (std::size_t n = 0; n < std::min(most, spread.problems.size()); ++n) {
    const auto& [rank, status, message, skip_cause] = spread.problems[n];
    notes.push_back(fmt::format("{} {}: {}", name_rank(*spread.rank_list, rank),
                                status_name(status), printable(message)));
  }
  for (const auto& [count, what] : {std::pair(spread.outliers.size(), "outliers"),
                                    std::pair(spread.problems.size(), "ranks without a result")}) {
    if (count > most) notes.push_back(fmt::format("{} more {}", count - most, what));
  }
}

// A line for each distinct remark, with the number of cases that it concerns.
std::string tally(Rows rows, bool color) {
  std::map<std::string, std::set<const Case*>> notes;
  for (const Row& row : rows) notes[note(row, color)].insert(row.source);
  notes.erase("");
  std::string text;
  for (const auto& [remark, cases] : notes) {
    const std::string subject =
        cases.size() == 1 ? (*cases.begin())->name : fmt::format("{} cases", cases.size());
    text += fmt::format("  {}: {}\n", subject, remark);
  }
  return wrap_lines(text);
}

std::string family_body(Rows rows, const Style& style) {
  const bool all_skipped_alike = std::all_of(rows.begin(), rows.end(), [&rows](const Row& row) {
    return row.status == Status::skipped && row.message == rows.front().message;
  });
  if (all_skipped_alike) return tally(rows, style.color);
  if (const auto& grids = rows.front().source->family->grids; grids && !rows.front().spread) {
    for (const auto& [word, shown] : grids->choices) {
      if (!shown || word != style.grid_choices.at(grids->option)) continue;
      return to_grids(rows, *shown, style.time_unit) + tally(rows, style.color);
    }
  }
  return family_table(rows, style.time_unit, style.color);
}

// What the energies of a table include.
std::string meters(Rows rows) {
  std::set<std::string> lines;
  for (const Row& row : rows) {
    const bool is_value = row.statistic.empty() || row.statistic == "mean";
    if (!is_value || !row.counters.contains("meter_covers_gpu")) continue;
    const auto covers = [&row](const char* counter) { return row.counters.at(counter) > 0; };
    const MeterCoverage coverage{covers("meter_covers_gpu"), covers("meter_covers_cpu"),
                                 covers("meter_covers_dram")};
    lines.insert(fmt::format("  The meter covers {}.\n", coverage.text()));
  }
  return fmt::format("{}", fmt::join(lines, ""));
}

std::string remarks(Rows rows, const Machine& machine) {
  const Family& family = *rows.front().source->family;
  if (!family.remarks) return "";
  std::vector<Sample> samples;
  for (const Row& row : rows) {
    if (row.status == Status::passed && row.stands_for_case() && !row.source->gpu) {
      samples.push_back({row.source->point, row.counters});
    }
  }
  const std::string text = family.remarks(samples, machine);
  return text.empty() ? "" : '\n' + wrap_lines(text);
}

}  // namespace

std::string note(const Row& row, bool color, std::string_view separator) {
  if (row.status == Status::skipped) return "skipped: " + printable(row.message);
  if (row.status == Status::failed) {
    std::string text = "FAILED: " + row.message;
    std::replace(text.begin(), text.end(), '\n', ' ');
    text = printable(text);
    return color ? "\033[31m" + text + "\033[0m" : text;
  }
  if (!row.statistic.empty() && row.statistic != "mean") return "";
  std::vector<std::string> notes;
  for (const judge::Flag& flag : judge::known_flags) {
    const auto found = row.counters.find(std::string(flag.counter));
    if (found == row.counters.end() || found->second <= 0) continue;
    notes.emplace_back(flag.note);
    const auto clock = row.counters.find("running_clock_hz");
    if (found->first == "throttled" && clock != row.counters.end()) {
      notes.back() += fmt::format(" to {:.0f} MHz", clock->second / 1e6);
    }
  }
  if (row.spread)
    add_rank_notes(notes, *row.spread, row.counters, row.source->family->figure.better);
  return fmt::format("{}", fmt::join(notes, separator));
}

std::string case_list(const std::vector<Case>& cases, bool names_only) {
  // Names differ too much in length for a table.
  std::string text;
  for (const Case& planned : cases) {
    text += planned.name;
    if (!names_only && !planned.label.empty()) text += "  " + planned.label;
    if (!names_only && planned.obstacle) text += "  cannot run here: " + *planned.obstacle;
    text += '\n';
  }
  return text;
}

std::string to_tables(const std::vector<Row>& rows, const Machine& machine, const Style& style) {
  std::string text;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto last = std::find_if(first, rows.end(), [first](const Row& row) {
      return row.source->family != first->source->family;
    });
    text +=
        fmt::format("\n{}\n{}{}{}", first->source->family->name, family_body({first, last}, style),
                    meters({first, last}), remarks({first, last}, machine));
    first = last;
  }
  return text;
}

}  // namespace memstrata
