#include "bench/results/results.hpp"

#include <cmath>

#include "bench/measure/mpi/merge.hpp"
#include "core/base/statistics.hpp"

namespace memstrata {
namespace {

double statistic_of(const std::string& statistic, const std::vector<double>& values) {
  if (statistic == "median") return median(values);
  const double middle = mean(values);
  if (statistic == "mean") return middle;
  double squares = 0;
  for (const double value : values) squares += (value - middle) * (value - middle);
  const double deviation =
      std::sqrt(squares / std::max(static_cast<double>(values.size()) - 1, 1.0));
  return statistic == "stddev" || deviation == 0 ? deviation : deviation / middle;
}

Row summary_of(const std::string& statistic, std::span<const Row> repetitions, double tolerance) {
  std::vector<double> seconds;
  std::vector<double> cpu_seconds;
  std::vector<Spread> spreads;
  std::map<std::string, std::vector<double>> counters;
  for (const Row& row : repetitions) {
    seconds.push_back(row.seconds);
    cpu_seconds.push_back(row.cpu_seconds);
    if (row.spread) spreads.push_back(*row.spread);
    for (const auto& [name, value] : row.counters) counters[name].push_back(value);
  }
  Row row{.source = repetitions.front().source,
          .statistic = statistic,
          .repetitions = std::ssize(repetitions),
          .iterations = std::ssize(repetitions),
          .seconds = statistic_of(statistic, seconds),
          .cpu_seconds = statistic_of(statistic, cpu_seconds)};
  for (const auto& [name, values] : counters) {
    const double value = statistic_of(statistic, values);
    if (!is_mask(name) && std::isfinite(value)) row.counters[name] = value;
  }
  if (!spreads.empty() && (statistic == "mean" || statistic == "median")) {
    row.spread = spread_over(spreads, statistic == "median", tolerance);
  }
  return row;
}

void copy_flags(const Counters& counters, std::vector<Row>& rows) {
  for (const judge::Flag& flag : judge::known_flags) {
    const auto set = counters.find(std::string(flag.counter));
    if (set == counters.end()) continue;
    for (Row& row : rows) {
      if (row.statistic != "stddev" && !row.is_relative()) row.counters.insert(*set);
    }
  }
}

}  // namespace

std::vector<Row> rows_of(const Case& planned, const std::vector<Outcome>& outcomes,
                         double tolerance) {
  if (const Outcome& last = outcomes.back(); last.status != Status::passed) {
    Row row{.source = &planned,
            .status = last.status,
            .message = last.message,
            .counters = last.counters,
            .spread = last.spread,
            .skip_cause = last.skip_cause,
            .details = last.details};
    // A fault test's counters say what it found.
    if (planned.plan.is_fault_test && last.status == Status::failed) return {row};
    std::erase_if(row.counters, [](const auto& any) { return !any.first.starts_with("rank_"); });
    return {row};
  }
  std::vector<Row> rows;
  for (const Outcome& outcome : outcomes) {
    const auto iterations = static_cast<double>(outcome.iterations);
    rows.push_back({.source = &planned,
                    .repetitions = std::ssize(outcomes),
                    .repetition = std::ssize(rows),
                    .iterations = outcome.iterations,
                    .seconds = outcome.seconds / iterations,
                    .cpu_seconds = outcome.cpu_seconds / iterations,
                    .counters = outcome.counters,
                    .spread = outcome.spread,
                    .details = outcome.details});
  }
  if (outcomes.size() == 1) return rows;
  for (const char* statistic : {"mean", "median", "stddev", "cv"}) {
    rows.push_back(summary_of(statistic, {rows.data(), outcomes.size()}, tolerance));
  }
  return rows;
}

std::size_t Results::count(Status status) const {
  return std::ranges::count_if(rows, [status](const std::vector<Row>& of_case) {
    return !of_case.empty() && of_case.front().status == status;
  });
}

void Results::flag_family(std::size_t first, std::size_t last) {
  const Family& family = *cases[first].family;
  if (!family.flag) return;
  std::map<std::optional<int>, std::vector<std::size_t>> passed_by_gpu;
  for (std::size_t c = first; c < last; ++c) {
    const auto row = std::ranges::find_if(rows[c], &Row::stands_for_case);
    if (row != rows[c].end() && row->status == Status::passed)
      passed_by_gpu[cases[c].gpu].push_back(c);
  }
  for (const auto& [gpu, passed] : passed_by_gpu) {
    std::vector<Sample> samples;
    for (const std::size_t c : passed) {
      samples.push_back(
          {cases[c].point, std::ranges::find_if(rows[c], &Row::stands_for_case)->counters});
    }
    family.flag(samples);
    for (std::size_t s = 0; s < samples.size(); ++s)
      copy_flags(samples[s].counters, rows[passed[s]]);
  }
}

std::vector<Case> Results::cases_as_run() const {
  std::vector<Case> as_run(cases.begin(), cases.end());
  for (Case& planned : as_run) {
    if (planned.obstacle) continue;
    const Row& row = rows[planned.index].at(0);
    if (row.status == Status::skipped) {
      planned.obstacle = row.message;
    } else if (planned.sweep_point && row.spread && !row.spread->problems.empty()) {
      const Spread::RankProblem& first = row.spread->problems.front();
      planned.obstacle = name_rank(*row.spread->rank_list, first.rank) + ": " + first.message;
    }
    planned.lacks_memory = planned.obstacle.has_value();
  }
  return as_run;
}

}  // namespace memstrata
