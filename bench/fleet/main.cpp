#include <fmt/format.h>

#include <iostream>

#include "bench/fleet/files.hpp"
#include "bench/fleet/formats.hpp"
#include "bench/fleet/options.hpp"
#include "bench/fleet/page.hpp"
#include "bench/judge/text.hpp"
#include "core/base/errors.hpp"
#include "core/base/log.hpp"
#include "core/base/output_file.hpp"
#include "core/base/text.hpp"

namespace memstrata::fleet {
namespace {

constexpr Log logger{"bench-fleet"};

std::string render(const Verdict& verdict, Format format) {
  constexpr std::array writers{to_text, to_json, to_csv, to_hosts, to_prometheus};
  return writers.at(static_cast<std::size_t>(format))(verdict);
}

OutputFile open_output(const Options& options, std::vector<std::filesystem::path> inputs) {
  inputs.insert(inputs.end(), options.baselines.begin(), options.baselines.end());
  require_no_input(options.output, "-o", std::move(inputs));
  // A list of hosts has no mark of its own, so it counts only when another is to be written.
  const bool writes_hosts = options.format == Format::hosts && !options.output_is_page;
  const auto is_own = [writes_hosts](std::string_view start) {
    return is_text_csv_or_prometheus(start) || is_own_json(start) || PageWriter::wrote(start) ||
           (writes_hosts && is_host_list(start));
  };
  require_same_kind(options.output, {"an output of bench-fleet", is_own});
  return OutputFile(options.output);
}

// Says on standard error what the format has no place for.
void log_omissions(const Verdict& verdict, Format format) {
  if (format == Format::text || format == Format::json) return;
  for (const std::string& note : verdict.notes) logger.note(note);
  if (format != Format::hosts) return;
  for (const std::string& note : drain_list(verdict).notes) logger.note(note);
}

int conclude(const Verdict& verdict) {
  if (!verdict.suspects.empty()) return exit_code::regression;
  const std::vector<std::string> questions = verdict.open_questions();
  if (verdict.judged_hosts.empty()) {
    return logger.error(
        "it could judge no host; give it more results, or a comparable baseline "
        "with --expect",
        exit_code::usage);
  }
  if (questions.empty()) return exit_code::passed;
  return logger.error("cannot tell whether every host is sound: " + judge::joined(questions, ", "),
                      exit_code::usage);
}

int run(const Options& options) {
  if (options.help) {
    std::cout << help_text;
    return exit_code::passed;
  }
  const judge::Tolerances tolerances(options.tolerances);
  const ResultFiles files = find_results(options.paths);
  const auto page = options.output_is_page ? std::optional(PageWriter()) : std::nullopt;
  auto output =
      options.output.empty() ? std::nullopt : std::optional(open_output(options, files.paths));
  const Baselines baselines(options.baselines, tolerances);
  for (const judge::Run& baseline : baselines.runs())
    logger.warn(judge::baseline_warnings(baseline));

  const Fleet fleet = read_fleet(files, options.short_hosts, baselines);
  for (const std::string& cause : fleet.left_out) logger.note("left out: " + cause);
  if (fleet.files == 0) {
    throw UsageError(
        "found no result that it can read; in a folder it seeks *.json, compressed or not");
  }
  const Verdict verdict = judge_fleet(fleet, tolerances, baselines, options.silent_days);
  const std::string text = render(verdict, options.format);
  if (page) {
    output->write(page->draw(describe_page(verdict)));
  } else if (output && options.format == Format::hosts) {
    const std::string kept = write_host_list(verdict, options.output, *output);
    if (!kept.empty())
      logger.note(fmt::format("{} held a list that may be someone else's; it is now {}",
                              options.output, kept));
  } else if (output) {
    output->write(text);
  }
  if (page || !output) std::cout << text;
  if (!std::cout.flush()) throw UsageError("cannot write to standard output");
  log_omissions(verdict, options.format);
  return conclude(verdict);
}

}  // namespace
}  // namespace memstrata::fleet

int main(int argc, char** argv) {
  using namespace memstrata::fleet;
  return logger.exit_code_of([&] { return run(parse_options(argc, argv)); });
}
