#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "bench/report/progress.hpp"
#include "bench/results/results.hpp"
#include "core/base/output_file.hpp"
#include "core/base/stopwatch.hpp"

namespace memstrata {

// Writes the results as they grow: tables as families finish, the file as cases do.
// `stop` may come from another thread at any time.
class Report {
 public:
  // Without `prints_tables`, the console has them only if the run ends before its conclusion.
  // `edit_context` may change the context of each JSON output.
  // Throws UsageError if the output file cannot be written.
  Report(const Options& options, Results results, bool prints_tables,
         std::function<void(Json&)> edit_context);

  const Results& results() const { return results_; }

  // Appends `more` to `cases`, which are those of the results.
  void extend(std::vector<Case>& cases, const std::vector<Case>& more);

  void begin(const Case& next, const std::string& step);

  // All rows that one case has so far. Until it is `finished`, they are for a run that ends early.
  void add(std::vector<Row> rows, bool finished);

  std::string edit_results(const std::function<std::string(Results&)>& edit) {
    const std::lock_guard lock(mutex_);
    return edit(results_);
  }

  // Writes everything, with more keys for the context and a text below the tables. Returns why some
  // of it could not be written, if so.
  [[nodiscard]] Problem finish(const Json& more_context, const std::string& closing_text);

  // Whether the run reached its end, with every case finished.
  bool is_complete() const { return results_.context.at("complete") == true; }

  // Writes what has been measured, since the process is about to end. With a `failure`, the running
  // case is reported as failed. `more_context` gives the keys that are read at the end of a run.
  // Other threads that use the report afterwards wait for that end.
  void stop(const Problem& failure, const std::function<Json(const Results&)>& more_context,
            const std::string& closing_text);

 private:
  std::vector<Row> rows(std::size_t first, std::size_t last, bool aggregates_only) const;
  bool is_omitted(const Case& planned) const;
  std::string tables(std::size_t first, std::size_t last, bool aggregates_only, bool color) const;
  std::string tally() const;
  std::string last_lines(bool saved) const;
  void open_new_file();
  std::string render(const std::string& format, bool aggregates_only) const;
  void print_tables(std::size_t end);
  bool is_worth_saving() const;
  void try_saving_draft();
  void save_draft();
  void name_older_files() const;
  Problem write_everything();

  const Options& options_;
  bool prints_tables_;
  std::function<void(Json&)> edit_context_;
  std::string closing_text_;
  std::string file_name_;
  std::optional<OutputFile> file_;
  bool named_kept_file_ = false;

  std::mutex mutex_;
  Results results_;
  const Case* running_ = nullptr;
  Progress progress_;
  std::vector<bool> finished_;  // by case
  std::size_t finished_in_order_ = 0;
  std::size_t family_start_ = 0;
  std::size_t printed_ = 0;
  bool written_ = false;
  Stopwatch since_start_;
  Stopwatch since_saving_;
  double saving_seconds_ = 0;
};

}  // namespace memstrata
