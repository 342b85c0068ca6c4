#include "bench/report/report.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <iostream>
#include <set>
#include <utility>

#include "bench/judge/text.hpp"
#include "bench/report/formats.hpp"
#include "bench/report/summary.hpp"
#include "core/base/console.hpp"
#include "core/base/errors.hpp"
#include "core/base/log.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

constexpr Log logger{"bench"};

bool wants_color(const std::string& choice) {
  if (choice == "auto") return isatty(STDOUT_FILENO) != 0;
  return choice == "true" || choice == "yes" || choice == "1";
}

// In a folder, the file is named after the host and the date. The process's number keeps apart
// those that start in one second, as for each GPU of a node.
std::string output_name(const Options& options, const Json& context) {
  if (!options.out.ends_with('/')) return options.out;
  // A model is made to be sent to others, so it is named after its device instead.
  std::string host = context.at(options.model ? "device_name" : "host_name");
  std::ranges::replace_if(
      host,
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '-' && letter != '.';
      },
      '_');
  std::string date = context.at("date");
  date.erase(date.find('+'));
  std::erase(date, ':');
  return fmt::format("{}{}_{}Z_{}.{}", options.out, host, date, getpid(),
                     extension_of(options.out_format));
}

template <class Write>
Problem failure_of(const std::string& target, const Write& write) {
  try {
    write();
  } catch (const UsageError& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "cannot write " + target + ": ran out of memory";
  }
  return {};
}

}  // namespace

Report::Report(const Options& options, Results results, bool prints_tables,
               std::function<void(Json&)> edit_context)
    : options_(options),
      prints_tables_(prints_tables),
      edit_context_(std::move(edit_context)),
      results_(std::move(results)),
      progress_(options.repetitions),
      finished_(results_.cases.size()) {
  if (options.saves_to_new_file) {
    open_new_file();
  } else if (!options.out.empty()) {
    file_name_ = output_name(options, results_.context);
    file_.emplace(file_name_);
  }
  results_.context["complete"] = false;
  if (options.format == "console") std::cout << context_summary(results_.context) << std::flush;
}

void Report::extend(std::vector<Case>& cases, const std::vector<Case>& more) {
  const std::lock_guard lock(mutex_);
  cases.insert(cases.end(), more.begin(), more.end());
  results_.cases = cases;
  results_.rows.resize(cases.size());
  finished_.resize(cases.size());
  for (std::size_t c = 0; c < cases.size(); ++c) {
    cases[c].index = c;
    for (Row& row : results_.rows[c]) row.source = &cases[c];
  }
}

// Creating the file reserves its name, even against a run on another node of a shared folder. The
// user did not ask for this file, so the run goes on if it cannot be had.
void Report::open_new_file() {
  int descriptor = -1;
  for (int number = 1; descriptor < 0; ++number) {
    file_name_ = fmt::format("memstrata-{}.{}", number, extension_of(options_.out_format));
    descriptor = open(file_name_.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (descriptor < 0 && errno != EEXIST) break;
  }
  Problem problem = fmt::format("cannot write {}: {}", file_name_, std::strerror(errno));
  if (descriptor >= 0) {
    close(descriptor);
    problem = failure_of(file_name_, [this] { file_.emplace(file_name_); });
    if (problem) unlink(file_name_.c_str());
  }
  if (problem) logger.warn({*problem + "; to save the results, give --benchmark_out=FILE"});
}

void Report::begin(const Case& next, const std::string& step) {
  const std::lock_guard lock(mutex_);
  running_ = &next;
  if (!next.obstacle)
    show_progress(progress_.begin(results_.cases, next, step, since_start_.seconds()));
}

void Report::add(std::vector<Row> rows, bool finished) {
  const std::lock_guard lock(mutex_);
  const std::size_t index = rows.front().source->index;
  results_.rows[index] = std::move(rows);
  running_ = nullptr;
  finished_[index] = finished;
  if (finished) progress_.finish(results_.cases, results_.cases[index]);

  // Saving as it goes keeps the results of a job that is killed outright. The interval keeps the
  // cost to a twentieth of the run.
  if (file_ && file_->is_replaceable() && since_saving_.seconds() > 20 * saving_seconds_) {
    const Stopwatch saving;
    try_saving_draft();
    saving_seconds_ = saving.seconds();
    since_saving_.restart();
  }
  while (finished_in_order_ < results_.cases.size() && finished_[finished_in_order_]) {
    const std::size_t next = ++finished_in_order_;
    if (next < results_.cases.size() &&
        results_.cases[next].family == results_.cases[next - 1].family)
      continue;
    failure_of("the tables", [&] {
      results_.flag_family(std::exchange(family_start_, next), next);
      print_tables(next);
    });
  }
}

Problem Report::finish(const Json& more_context, const std::string& closing_text) {
  const std::lock_guard lock(mutex_);
  closing_text_ = closing_text;
  results_.context["complete"] = finished_in_order_ == results_.cases.size();
  results_.context.update(more_context);
  return write_everything();
}

void Report::stop(const Problem& failure, const std::function<Json(const Results&)>& more_context,
                  const std::string& closing_text) {
  mutex_.lock();
  if (written_) return;
  if (failure && running_ != nullptr) {
    results_.rows[running_->index] = {
        {.source = running_, .status = Status::failed, .message = *failure}};
  }
  // Reading the context of a GPU that has failed can hang, so what is known is saved first.
  if (file_ && file_->is_replaceable()) try_saving_draft();
  results_.context.update(more_context(results_));
  closing_text_ = closing_text;
  if (const Problem unsaved = write_everything()) logger.note(*unsaved);
  logger.note(fmt::format("stopped after {} of {} cases", std::ranges::count(finished_, true),
                          results_.cases.size()));
  if (file_ && options_.saves_to_new_file) logger.note("their results are in " + file_name_);
}

std::vector<Row> Report::rows(std::size_t first, std::size_t last, bool aggregates_only) const {
  std::vector<Row> selected;
  for (std::size_t c = first; c < last; ++c) {
    for (const Row& row : results_.rows[c]) {
      const bool summarised = results_.rows[c].size() > 1 && row.statistic.empty();
      if (!summarised || !(aggregates_only || options_.report_aggregates_only)) {
        selected.push_back(row);
      }
    }
  }
  return selected;
}

bool Report::is_omitted(const Case& planned) const {
  return options_.is_whole_suite && planned.obstacle &&
         planned.skip_cause == SkipCause::unsupported;
}

std::string Report::tables(std::size_t first, std::size_t last, bool aggregates_only,
                           bool color) const {
  std::vector<Row> shown = rows(first, last, aggregates_only);
  std::erase_if(shown, [this](const Row& row) { return is_omitted(*row.source); });
  return to_tables(shown, results_.machine, {options_.time_unit, options_.grid_choices, color});
}

// Counts the cases. Those that the tables omit get one line.
std::string Report::tally() const {
  std::size_t omitted = 0;
  std::set<std::string> reasons;
  for (const Case& planned : results_.cases) {
    if (!is_omitted(planned) || !finished_[planned.index]) continue;
    ++omitted;
    reasons.insert(printable(planned.obstacle.value_or("")));
  }
  std::string counts =
      fmt::format("\n{} verified, {} failed, {} skipped\n", results_.count(Status::passed),
                  results_.count(Status::failed), results_.count(Status::skipped) - omitted);
  if (omitted == 0) return counts;
  const std::string start = "Not applicable to this machine: " + judge::counted(omitted, "case");
  const std::string with_reason = fmt::format("{} ({})\n", start, *reasons.begin());
  const bool gives_reason = reasons.size() == 1 && fits_console(with_reason);
  return counts + (gives_reason ? with_reason : start + "; add --list to see why\n");
}

// Names the file and the next commands, below the summary of a whole suite.
std::string Report::last_lines(bool saved) const {
  if (!options_.is_whole_suite || !is_complete()) return "";
  const bool has_json = saved && options_.out_format == "json" && file_->is_replaceable();
  return (saved ? "\nSaved to " + printable(file_name_) + ". "
                : "\nNot saved; --benchmark_out=FILE.json would save the results. ") +
         next_steps(options_.command_line.front(), has_json ? file_name_ : "");
}

std::string Report::render(const std::string& format, bool aggregates_only) const {
  const std::vector<Row> all = rows(0, results_.cases.size(), aggregates_only);
  if (format == "json") {
    Json context = results_.context;
    edit_context_(context);
    return to_json(context, all, options_.time_unit);
  }
  if (format == "csv") return to_csv(all, options_.time_unit);
  return context_summary(results_.context) +
         tables(0, results_.cases.size(), aggregates_only, false) +
         (options_.is_whole_suite ? tally() : "") + closing_text_;
}

void Report::print_tables(std::size_t end) {
  show_progress("");
  const bool ended_without_conclusion = written_ && closing_text_.empty();
  if (options_.format != "console" || !(prints_tables_ || ended_without_conclusion)) return;
  std::cout << tables(printed_, end, options_.display_aggregates_only, wants_color(options_.color))
            << std::flush;
  printed_ = end;
}

bool Report::is_worth_saving() const {
  // An earlier file gives way only to a measurement or a failure.
  if (results_.cases.empty() && results_.context.contains("cuda_error")) return true;
  return !file_->existed() || options_.saves_to_new_file ||
         results_.count(Status::passed) + results_.count(Status::failed) > 0;
}

// The last attempt, at the end, reports a failure.
void Report::try_saving_draft() {
  failure_of(file_name_, [this] {
    if (is_worth_saving()) save_draft();
  });
}

void Report::save_draft() {
  file_->write_draft(render(options_.out_format, false));
  // The name is printed at once, since a process that is killed outright can say nothing.
  if (std::exchange(named_kept_file_, true) || file_->earlier().empty()) return;
  show_progress("");
  logger.note(fmt::format("the earlier {} is kept as {} unless this run completes", options_.out,
                          file_->earlier().string()));
}

void Report::name_older_files() const {
  for (const std::filesystem::path& kept : file_->kept_files()) {
    if (kept == file_->earlier()) continue;
    logger.note(fmt::format("an older {} is still kept as {}", options_.out, kept.string()));
  }
}

Problem Report::write_everything() {
  written_ = true;
  // The file comes first, since standard output can block; if it fails, the console still has all.
  const Problem unsaved = failure_of(file_name_, [this] {
    if (!file_ || !is_worth_saving()) return;
    if (!is_complete()) return save_draft();
    file_->write(render(options_.out_format, false));
  });
  if (unsaved) file_->restore_earlier();
  if (file_ && !is_complete()) name_older_files();
  const Problem unprinted = failure_of("to standard output", [&] {
    print_tables(results_.cases.size());
    if (options_.format == "console") {
      std::cout << tally() << closing_text_ << last_lines(file_ && !unsaved && is_worth_saving());
    } else {
      std::cout << render(options_.format, options_.display_aggregates_only);
    }
  });
  std::cout.flush();
  return unsaved ? unsaved : unprinted;
}

}  // namespace memstrata
