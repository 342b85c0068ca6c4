#pragma once

#include <span>
#include <vector>

#include "bench/measure/outcome.hpp"
#include "bench/plan/plan.hpp"
#include "bench/results/context.hpp"

namespace memstrata {

// A row is a repetition, a statistic over the repetitions, or the reason that there is none.
struct Row {
  const Case* source = nullptr;
  Status status = Status::passed;
  std::string message;
  std::string statistic;  // It is mean, median, stddev or cv, or empty for a repetition.
  std::int64_t repetitions = 1;
  std::int64_t repetition = 0;
  std::int64_t iterations = 0;  // For a statistic, this counts the repetitions.
  double seconds = 0;           // This is the time of one iteration.
  double cpu_seconds = 0;
  Counters counters;
  std::optional<Spread> spread;  // It is set only under MPI.
  std::string bottleneck;        // It is set only in a prediction.
  SkipCause skip_cause = SkipCause::unsupported;
  std::string details;  // See Workload::details.

  // Its values are ratios, whatever their names say.
  bool is_relative() const { return statistic == "cv"; }
  bool stands_for_case() const { return repetitions == 1 || statistic == "median"; }
};

// Returns a case's repetitions and, if there are several, their statistics. A case that did not
// pass has one row. `tolerance` is for the outliers among ranks.
std::vector<Row> rows_of(const Case& planned, const std::vector<Outcome>& outcomes,
                         double tolerance);

// What a command has measured so far. Every writer reads this.
struct Results {
  Json context;
  Machine machine;
  std::span<const Case> cases;
  std::vector<std::vector<Row>> rows =
      decltype(rows)(cases.size());  // A case's entry is empty until it has run.

  std::size_t count(Status status) const;

  // Lets the family of the cases from `first` to before `last` flag them.
  void flag_family(std::size_t first, std::size_t last);

  // Returns the cases, each with the obstacle that it met at its turn. Memory that was free when
  // they were planned can be gone by then, and another rank can lack what rank 0 has.
  std::vector<Case> cases_as_run() const;
};

}  // namespace memstrata
