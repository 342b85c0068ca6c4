#include "bench/report/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "bench/cli/exit_code.hpp"
#include "bench/plan/plan.hpp"
#include "bench/report/formats.hpp"
#include "bench/report/progress_line.hpp"
#include "core/base/errors.hpp"

namespace memstrata {
namespace {

bool wants_color(const std::string& choice) {
  if (choice == "auto") return isatty(STDOUT_FILENO) != 0;
  return choice == "true" || choice == "yes" || choice == "1";
}

}  // namespace

Report::Report(const Options& options, const std::vector<Case>& cases, Machine machine,
               Json context)
    : options_(options),
      cases_(cases),
      machine_(std::move(machine)),
      context_(std::move(context)),
      results_(cases.size()) {
  if (!options.out.empty()) file_.emplace(options.out);
  context_["complete"] = false;
  if (options.format == "console") std::cout << context_summary(context_) << std::flush;
}

void Report::begin(const Case& next, const std::string& step) {
  const std::lock_guard lock(mutex_);
  running_ = &next;
  show_progress(fmt::format("[{}/{}] {}{}{}", finished_ + 1, cases_.size(), step,
                            step.empty() ? "" : ": ", next.name));
}

void Report::add(std::vector<Row> rows) {
  const std::lock_guard lock(mutex_);
  const std::size_t index = rows.front().source->index;
  results_[index] = std::move(rows);
  running_ = nullptr;
  ++finished_;

  // Saving as it goes keeps the results of a job that is killed outright. The interval keeps the
  // cost to a twentieth of the run.
  if (file_ && file_->is_replaceable() && since_saving_.seconds() > 20 * saving_seconds_) {
    const Stopwatch saving;
    try {
      save();
    } catch (const UsageError&) {
      // The last attempt, at the end, reports it.
    }
    saving_seconds_ = saving.seconds();
    since_saving_.restart();
  }
  while (finished_in_order_ < cases_.size() && !results_[finished_in_order_].empty()) {
    const std::size_t next = ++finished_in_order_;
    if (next == cases_.size() || cases_[next].family != cases_[next - 1].family) print_tables(next);
  }
}

int Report::finish(const Expectation* expectation, const std::vector<Rank>& roster) {
  const std::lock_guard lock(mutex_);
  context_["complete"] = finished_ == cases_.size();
  Json misses = Json::array();
  if (expectation != nullptr) {
    context_["misses"] = misses = expectation->misses(rows(0, cases_.size(), false), roster);
  }
  write_everything();
  for (const Json& miss : misses) {
    std::cerr << "bench: miss: " << miss.at("text").get<std::string>() << '\n';
  }
  if (expectation != nullptr && misses.empty()) {
    std::cerr << fmt::format("bench: all {} expected cases are within {:g}%\n", expectation->size(),
                             100 * options_.tolerance);
  }
  if (count(Row::Status::failed) > 0) return exit_code::failed;
  if (!misses.empty()) return exit_code::missed;

  // Memory that was free when the cases were planned can be gone by their turn, and another rank
  // can lack what rank 0 has.
  std::vector<Case> outcome = cases_;
  for (Case& one : outcome) {
    const Row& row = results_[one.index].back();
    const auto& spread = results_[one.index].front().spread;
    if (one.obstacle) continue;
    if (row.status == Row::Status::skipped) {
      one.obstacle = row.message;
    } else if (one.request && spread && !spread->absences.empty()) {
      const Spread::Absence& first = spread->absences.front();
      one.obstacle = name_rank(roster, first.rank) + ": " + first.message;
    }
    one.lacks_memory = one.obstacle.has_value();
  }
  require_runnable(outcome);
  return exit_code::passed;
}

void Report::stop(const Problem& failure) {
  mutex_.lock();
  if (written_) return;
  if (failure && running_ != nullptr) {
    results_[running_->index] = {
        {.source = running_, .status = Row::Status::failed, .message = *failure}};
  }
  try {
    write_everything();
  } catch (const UsageError& error) {
    std::cerr << "bench: " << error.what() << '\n';
  }
  std::cerr << fmt::format("bench: stopped after {} of {} cases\n", finished_, cases_.size());
}

std::vector<Row> Report::rows(std::size_t first, std::size_t last, bool aggregates_only) const {
  std::vector<Row> selected;
  for (std::size_t c = first; c < last; ++c) {
    for (const Row& row : results_[c]) {
      const bool summarised = results_[c].size() > 1 && row.statistic.empty();
      if (!summarised || !(aggregates_only || options_.report_aggregates_only)) {
        selected.push_back(row);
      }
    }
  }
  return selected;
}

std::string Report::render(const std::string& format, bool aggregates_only) const {
  const std::vector<Row> all = rows(0, cases_.size(), aggregates_only);
  if (format == "json") return to_json(context_, all, options_.time_unit);
  if (format == "csv") return to_csv(all, options_.time_unit);
  return context_summary(context_) + to_tables(all, machine_, {options_.time_unit, options_.view});
}

std::size_t Report::count(Row::Status status) const {
  return std::count_if(results_.begin(), results_.end(), [status](const std::vector<Row>& rows) {
    return !rows.empty() && rows.front().status == status;
  });
}

void Report::print_tables(std::size_t end) {
  show_progress("");
  if (options_.format != "console") return;
  std::cout << to_tables(rows(printed_, end, options_.display_aggregates_only), machine_,
                         {options_.time_unit, options_.view, wants_color(options_.color)})
            << std::flush;
  printed_ = end;
}

void Report::save() const {
  if (!file_) return;
  // An earlier file gives way only to a measurement or a failure.
  if (file_->existed() && count(Row::Status::passed) + count(Row::Status::failed) == 0) return;
  file_->write(render(options_.out_format, false));
}

void Report::write_everything() {
  written_ = true;
  // The file comes first, since standard output can block; if it fails, the console still has all.
  std::exception_ptr unsaved;
  try {
    save();
  } catch (const UsageError&) {
    unsaved = std::current_exception();
  }
  print_tables(cases_.size());
  if (options_.format == "console") {
    std::cout << fmt::format("\n{} verified, {} failed, {} skipped\n", count(Row::Status::passed),
                             count(Row::Status::failed), count(Row::Status::skipped));
  } else {
    std::cout << render(options_.format, options_.display_aggregates_only);
  }
  std::cout.flush();
  if (unsaved) std::rethrow_exception(unsaved);
}

}  // namespace memstrata
