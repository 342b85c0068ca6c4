#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <vector>

#include "bench/cli/options.hpp"
#include "bench/plan/case.hpp"
#include "bench/results/context.hpp"
#include "bench/results/expectation.hpp"
#include "core/base/output_file.hpp"
#include "core/base/stopwatch.hpp"

namespace memstrata {

// Collects the results and writes them out: tables as families finish, the file as cases do.
// `stop` may come from another thread at any time.
class Report {
 public:
  // Throws UsageError if the output file cannot be written.
  Report(const Options& options, const std::vector<Case>& cases, Machine machine, Json context);

  void begin(const Case& next, const std::string& step = "");

  // All rows of one case.
  void add(std::vector<Row> rows);

  // Writes everything, with the misses of an expectation if there is one. Returns the exit code.
  int finish(const Expectation* expectation, const std::vector<Rank>& roster);

  // Writes the finished cases, since the process is about to end. With a `failure`, the running
  // case is reported as failed. Other threads that use the report afterwards wait for that end.
  void stop(const Problem& failure);

 private:
  std::vector<Row> rows(std::size_t first, std::size_t last, bool aggregates_only) const;
  std::string render(const std::string& format, bool aggregates_only) const;
  std::size_t count(Row::Status status) const;
  void print_tables(std::size_t end);
  void save() const;
  void write_everything();

  const Options& options_;
  const std::vector<Case>& cases_;
  Machine machine_;
  Json context_;
  std::optional<OutputFile> file_;

  std::mutex mutex_;
  std::vector<std::vector<Row>> results_;  // by case; empty until it has finished
  const Case* running_ = nullptr;
  std::size_t finished_ = 0;
  std::size_t finished_in_order_ = 0;
  std::size_t printed_ = 0;
  bool written_ = false;
  Stopwatch since_saving_;
  double saving_seconds_ = 0;
};

}  // namespace memstrata
