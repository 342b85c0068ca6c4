#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "bench/compare/formats.hpp"
#include "bench/judge/reading.hpp"
#include "core/base/console.hpp"
#include "core/base/errors.hpp"
#include "core/base/log.hpp"
#include "core/base/text.hpp"

namespace memstrata::compare {
namespace {

constexpr double default_tolerance = 0.05;
constexpr Log messages{"bench-compare"};

struct Options {
  std::vector<std::string> paths;  // The first is the baseline.
  std::string format;
  std::string output;
  std::string filter;
  std::vector<std::string> tolerances;
  std::string noise;
  bool every_case = false;
  bool fail_on_regression = false;
};

// Returns the arguments in CLI11's order, the last first. An empty value, as from a shell variable
// that is not set, is refused, since CLI11 would take the next argument in its place.
std::vector<std::string> checked_arguments(std::vector<std::string> arguments) {
  std::erase(arguments, "--filter=");
  std::string previous;
  for (const std::string& argument : arguments) {
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      throw UsageError(argument + " has no value");
    }
    if (argument.empty() && previous != "--filter") {
      throw UsageError((previous.starts_with('-') ? previous : "an argument") + " has no value");
    }
    previous = argument;
  }
  std::ranges::reverse(arguments);
  return arguments;
}

// Returns nothing once it has printed the help.
std::optional<Options> parse_options(const std::vector<std::string>& arguments) {
  Options options;
  CLI::App app("Compares results of bench, or profiles, with a baseline, case by case.",
               messages.program);
  app.footer("Exit codes: 0 compared, 2 bad usage or input, or undecided, 3 a regression.");
  const auto add_text = [&app](const char* name, std::string& value, const char* type,
                               const char* meaning) {
    app.add_option(name, value, meaning)->type_name(type)->take_last();
  };
  app.add_option("FILE", options.paths,
                 "The baseline A.json, and then each B.json to compare with it")
      ->type_name("");
  add_text("--format", options.format, "FORMAT",
           "text, markdown, csv or latex; by default the ending of -o chooses, or else text");
  add_text("-o,--output", options.output, "FILE", "Write to this file in place of standard output");
  add_text("--filter", options.filter, "REGEX",
           "Keep the cases whose name or label matches; --filter=-REGEX drops them");
  app.add_flag("--all", options.every_case, "List every case, and not only those that changed");
  app.add_option("--tolerance", options.tolerances,
                 "A smaller difference counts as none; default 5%, or under --fail-on-regression "
                 "6% for memory bandwidth and 25% for PCIe. With TEXT=, only in the cases "
                 "whose name or label holds that text. The last matching one applies")
      ->type_name("[TEXT=]PERCENT")
      ->allow_extra_args(false);
  add_text("--noise", options.noise, "PERCENT",
           "The standard deviation to assume for a case that ran once");
  app.add_flag("--fail-on-regression", options.fail_on_regression,
               "Exit 3 if a case is slower, failed or is missing, or the run shows a fault of "
               "its node, and 2 if something is undecided");
  try {
    app.parse(checked_arguments(arguments));
  } catch (const CLI::CallForHelp&) {
    std::cout << wrap_lines(app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see --help", error.what()));
  }
  if (options.paths.size() < 2) {
    throw UsageError("give a baseline and at least one result to compare with it; see --help");
  }
  return options;
}

std::string ending_of(const std::filesystem::path& path) {
  return lower_case(path.extension().string());
}

const Format& chosen_format(const Options& options) {
  for (const Format& format : formats) {
    if (options.format.empty() ? ending_of(options.output) == format.ending
                               : lower_case(options.format) == format.name) {
      return format;
    }
  }
  if (options.format.empty()) {
    require_no_foreign_format(options.output, ".txt, .csv, .md or .tex");
    return formats.front();
  }
  throw UsageError(fmt::format("--format: {} is none of text, markdown, csv and latex",
                               quoted_input(options.format)));
}

std::optional<OutputFile> open_output(const Options& options) {
  if (options.output.empty()) return std::nullopt;
  const std::filesystem::path path = options.output;
  require_no_input(path, "-o", {options.paths.begin(), options.paths.end()});
  // Other programs would take such a file for a result.
  if (ending_of(path) == ".json") {
    throw UsageError(options.output + " is the name of a result; name another");
  }
  require_same_kind(path, comparison_kind());
  return OutputFile(path);
}

std::vector<Comparison> compare_all(const std::vector<judge::Run>& runs,
                                    const judge::BaselineRules& rules, bool is_gate) {
  const judge::Run& baseline = runs.front();
  std::vector<Comparison> comparisons;
  for (auto run = runs.begin() + 1; run != runs.end(); ++run) {
    // A gate must not take another size for the one that it was told to watch.
    const bool by_role = !is_gate && judge::machines_differ(baseline, *run);
    // A fault of the node, such as lost memory, can change the names of all cases.
    if (comparisons.emplace_back(baseline, *run, rules, by_role).pairs.empty() &&
        !run->cases.empty() && !(is_gate && shows_fault(comparisons.back()))) {
      throw UsageError(fmt::format(
          "{} and {} have no case in common: they start with {} and {}. bench --suite=quick has "
          "the same cases on every machine",
          baseline.path, run->path, baseline.cases.front().name, run->cases.front().name));
    }
  }
  return comparisons;
}

// A kernel's calls can differ in their work, so a stated noise replaces their spread.
void take_as_one_run(judge::Run& profile) {
  for (judge::CaseResult& result : profile.cases) {
    if (result.sample) result.sample = judge::summarize({result.sample->median});
  }
}

int compare_files(const Options& options) {
  const Format& format = chosen_format(options);
  const judge::Filter filter(options.filter, "--filter");
  judge::BaselineRules rules{.tolerances = judge::Tolerances(options.tolerances),
                             .tolerance_of_others = default_tolerance,
                             .judges_single_runs = false};
  // Only a gate must bear with a link's noise. A plain comparison shows every clear difference.
  if (!options.fail_on_regression) rules.default_tolerance = default_tolerance;
  if (!options.noise.empty()) rules.assumed_noise = judge::parse_percent(options.noise, "--noise");
  const std::optional<OutputFile> output = open_output(options);

  std::vector<judge::Run> runs = judge::read_runs(options.paths);
  if (runs.front().cases.empty()) judge::require_baseline(runs.front());
  rules.tolerances.require_cases(judge::cases_of(runs.front()));
  for (judge::Run& run : runs) {
    if (run.is_profile() != runs.front().is_profile()) {
      throw UsageError(
          fmt::format("only one of {} and {} is a profile", runs.front().path, run.path));
    }
    if (options.fail_on_regression && !run.is_profile()) judge::require_measured(run);
    if (run.is_profile() && rules.assumed_noise) take_as_one_run(run);
    if (!run.cases.empty()) filter.apply(run);
  }
  const std::vector<Comparison> comparisons = compare_all(runs, rules, options.fail_on_regression);
  const std::string text = format.render(comparisons, options.every_case);
  if (output) {
    output->write(text);
  } else {
    std::cout << text << std::flush;
  }
  for (const Comparison& comparison : comparisons) {
    if (format.lacks_contexts) std::cerr << text_block(context_block(comparison));
  }
  if (!options.fail_on_regression) return exit_code::passed;
  return runs.front().is_profile() ? run_profile_gate(comparisons, messages)
                                   : run_gate(comparisons, rules, messages);
}

}  // namespace
}  // namespace memstrata::compare

int main(int argc, char** argv) {
  using namespace memstrata;
  std::signal(SIGXFSZ, SIG_IGN);  // A write beyond ulimit -f then fails with a message.
  return compare::messages.exit_code_of([&] {
    const auto options = compare::parse_options({argv + 1, argv + argc});
    return options ? compare::compare_files(*options) : exit_code::passed;
  });
}
