#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/compare/formats.hpp"
#include "core/base/errors.hpp"
#include "core/base/units.hpp"

// Compares two profiles, whose rows are the parts of one run's time.
namespace memstrata::compare {
namespace {

using judge::Answer;
using judge::CaseResult;

// A row below this share of both runs is listed only with --all, and does not reach the gate.
constexpr double least_share_of_run = 0.01;

// The same kernel, copy or memory space in both profiles. Either side may be null.
struct Line {
  const CaseResult* before;
  const CaseResult* after;
  const Pair* pair = nullptr;

  const CaseResult& either() const { return after != nullptr ? *after : *before; }
  bool is_time() const { return either().metric.counter == "seconds"; }
  static double seconds(const CaseResult* side) {
    return side != nullptr ? side->counter("seconds") : 0;
  }
  double change() const { return seconds(after) - seconds(before); }

  bool is_minor() const {
    const auto is_small = [](const CaseResult* side) {
      return side == nullptr || (side->counters.contains("run_fraction") &&
                                 side->counter("run_fraction") < least_share_of_run);
    };
    return is_small(before) && is_small(after);
  }
};

// The greatest change of time comes first.
std::vector<Line> lines_of(const Comparison& comparison) {
  std::vector<Line> lines;
  lines.reserve(comparison.pairs.size());
  for (const Pair& pair : comparison.pairs) lines.push_back({pair.before, pair.after, &pair});
  for (const CaseResult* result : comparison.only_in_baseline) lines.push_back({result, nullptr});
  for (const CaseResult* result : comparison.only_in_run) lines.push_back({nullptr, result});
  std::ranges::stable_sort(lines, std::greater(), [](const Line& line) {
    return std::pair(line.either().axes.empty(), std::abs(line.change()));
  });
  return lines;
}

std::string row_title(const CaseResult& result) {
  std::vector<std::string> path;
  for (const char* name : {"regions", "label"}) {
    if (const judge::AxisValue* axis = result.axis(name)) path.push_back(axis->text());
  }
  if (!path.empty()) return judge::joined(path, "/");
  return result.axes.empty() ? "the whole run" : "peak of " + result.axes.front().text();
}

// Returns "A" if both sides say that, and else "A -> B".
template <class Describe>
std::string on_both_sides(const Line& line, const Describe& describe) {
  const std::string before = line.before != nullptr ? describe(*line.before) : "";
  const std::string after = line.after != nullptr ? describe(*line.after) : "";
  if (before == after || line.pair == nullptr) return after.empty() ? before : after;
  return fmt::format("{} -> {}", before.empty() ? "-" : before, after.empty() ? "-" : after);
}

std::string verdict_of(const Line& line) {
  if (line.pair == nullptr) return line.after != nullptr ? "new" : "gone";
  return line.pair->judgement.change == judge::Change::unsure ? "" : line.pair->verdict();
}

std::vector<std::string> cells_of(const Line& line) {
  const auto value = [](const CaseResult* side) {
    return side != nullptr ? judge::quantity_text(side->counter(side->metric.counter), side->metric)
                           : "";
  };
  const auto calls = [](const CaseResult& side) {
    return side.counter("calls") > 0 ? fmt::format("{:.0f}", side.counter("calls")) : "";
  };
  const auto of_limit = [](const CaseResult& side) {
    const double fraction = side.counter("limit_fraction");
    return fraction > 0 ? fmt::format("{:.0f}%", 100 * fraction) : "";
  };
  const auto ratio = line.pair != nullptr ? line.pair->trusted_ratio() : std::nullopt;
  const std::string change =
      (line.change() < 0 ? "-" : "+") + format_seconds(std::abs(line.change()));
  return {row_title(line.either()),
          on_both_sides(line, calls),
          value(line.before),
          value(line.after),
          line.change() != 0 ? change : "",
          ratio ? judge::number_text(*ratio, 3) : "",
          on_both_sides(line, of_limit),
          verdict_of(line)};
}

void require_whole_profiles(const Comparison& comparison) {
  const auto refuse = [&comparison](const std::string& cause) {
    throw UsageError(fmt::format("--fail-on-regression cannot compare {} with {}: {}",
                                 comparison.run.path, comparison.baseline.path, cause));
  };
  for (const judge::Run* side : {&comparison.baseline, &comparison.run}) {
    if (!side->complete() || side->context["exit_code"].number() != 0) {
      refuse("the program of " + side->name + " did not end well");
    }
  }
  if (judge::machines_differ(comparison.baseline, comparison.run)) {
    refuse("they differ in their device, backend or threads");
  }
}

}  // namespace

Block profile_block(const Comparison& comparison, bool every_case) {
  const std::string& before = comparison.baseline.name;
  const std::string& after = comparison.run.name;
  Block block{
      fmt::format("The greatest change of time comes first; the ratio is {} / {}", after, before),
      {{"kernel or copy", "calls", before, after, "change", "ratio", "of its limit", "verdict"}},
      "lrrrrrrl"};
  std::size_t minor = 0;
  for (const Line& line : lines_of(comparison)) {
    if (line.is_minor() && !every_case) {
      ++minor;
    } else {
      block.rows.push_back(cells_of(line));
    }
  }
  if (minor > 0) block.line += fmt::format("; --all adds {} below 1% of the run", minor);
  judge::drop_empty_columns(block.rows, block.alignment);
  return block;
}

int run_profile_gate(const std::vector<Comparison>& comparisons, const Log& log) {
  Answer worst = Answer::pass;
  for (const Comparison& comparison : comparisons) {
    require_whole_profiles(comparison);
    // A new kernel shows in the time of the whole run.
    for (const Line& line : lines_of(comparison)) {
      if (line.pair == nullptr || line.is_minor() || !line.is_time()) continue;
      const Answer answer = line.pair->judgement.answer();
      if (answer == Answer::pass) continue;
      worst = std::max(worst, answer);
      log.note(fmt::format("{}: {}: {}",
                           answer == Answer::regression ? "regression" : "cannot tell",
                           comparison.run.name, row_title(line.either())));
    }
  }
  if (worst == Answer::cannot_tell) {
    log.note("a profile is one run, so give --noise, or a --tolerance that is well above it");
  }
  return judge::exit_code_for(worst);
}

}  // namespace memstrata::compare
