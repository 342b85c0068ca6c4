#include "bench/cli/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <filesystem>
#include <limits>
#include <random>
#include <utility>

#include "bench/cli/combination.hpp"
#include "bench/cli/help.hpp"
#include "bench/judge/selection.hpp"
#include "core/base/console.hpp"
#include "core/base/errors.hpp"
#include "core/base/output_file.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

const std::map<std::string, Suite> suites = {
    {"quick", Suite::quick},   {"standard", Suite::standard}, {"full", Suite::full},
    {"health", Suite::health}, {"accept", Suite::health},     {"model", Suite::health},
    {"soak", Suite::health},   {"discover", Suite::quick}};

// Google Benchmark's flags that it acts on itself. The others concern selection, timing and
// output, which are this program's.
const std::vector<std::string> forwarded = {"--benchmark_enable_random_interleaving",
                                            "--benchmark_counters_tabular",
                                            "--benchmark_perf_counters", "--v"};

// `text` may end in `unit`.
template <class Number>
Number parse_number(const std::string& option, std::string_view text, Number min, Number max,
                    std::string_view unit = "", std::string_view meaning = "") {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view rest = text.substr(end - text.data());
  if (error != std::errc() || !(rest.empty() || rest == unit) ||
      !(number >= min && number <= max)) {
    throw UsageError(fmt::format("{}={}: it takes a {}number{} from {} to {}", option,
                                 quoted_input(text), std::is_integral_v<Number> ? "whole " : "",
                                 meaning, min, max));
  }
  return number;
}

double parse_seconds(const std::string& option, std::string_view text, double least = 0) {
  return parse_number(option, text, least, 86400.0, "s", " of seconds");
}

// Takes seconds, or a number that ends in s, m or h.
double parse_duration(const std::string& option, std::string_view text) {
  if (text.ends_with('h')) return 3600 * parse_number(option, text, 0.001, 168.0, "h", " of hours");
  if (text.ends_with('m')) {
    return 60 * parse_number(option, text, 0.02, 10'080.0, "m", " of minutes");
  }
  return parse_number(option, text, 0.5, 604'800.0, "s", " of seconds (or 10m, or 2h)");
}

std::string format_by_ending(const std::string& path) {
  const std::string ending = lower_case(std::filesystem::path(path).extension().string());
  if (ending == ".csv") return "csv";
  if (ending == ".txt") return "console";
  if (ending != ".json") require_no_foreign_format(path, ".json, .csv or .txt");
  return "json";
}

// Kokkos 3.4 would not say which option it cannot read.
void check_kokkos_option(const std::string& name, const std::string& argument) {
  for (const char* ending : {"threads", "-device", "-device-id", "-numa"}) {
    if (!name.ends_with(ending)) continue;
    parse_number(name,
                 std::string_view(argument).substr(std::min(name.size() + 1, argument.size())), 0,
                 65'536);
  }
}

class OptionParser {
 public:
  OptionParser(Options& options, const std::vector<Family>& families) {
    app_.set_help_flag();
    app_.allow_extras();
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    add_own(options);
    for (const Family& family : families) {
      if (family.grids) add_grids(family.name, *family.grids, options);
    }
    if (options.offers_advice) {
      app_.add_option("--advise", options.advise,
                      "Rank the orders and layouts of that mesh; takes coords=FILE")
          ->type_name("FILE");
      app_.add_option("--advise-out", options.advise_out, "Write the recommended order there")
          ->type_name("FILE");
      app_.add_option("--order-out", options.order_out, "Write the cases' order of a matrix there")
          ->type_name("FILE");
    }
    add_checks(options);
    add_energy(options);
    add_google_benchmark(options);
  }

  CLI::App& app() { return app_; }
  bool dry_run() const { return dry_run_; }

 private:
  // The callback gets the option's name, for its messages, and its value.
  template <class Callback>
  CLI::Option* add(const std::string& name, const std::string& value, const std::string& help,
                   Callback callback) {
    return app_
        .add_option_function<std::string>(
            name, [=](const std::string& text) { callback(name, text); }, help)
        ->type_name(value);
  }

  void word(const std::string& name, std::string& target, const std::string& help,
            const std::vector<std::string>& words) {
    app_.add_option(name, target, help)
        ->type_name("")
        ->transform(CLI::IsMember(words, CLI::ignore_case));
  }

  void add_own(Options& options) {
    app_.add_flag("-h,--help", options.help, "Show this text; after a family, its axes");
    app_.add_flag("--version", options.version, "Show the version and the backend");
    app_.add_flag("--info", options.info, "Describe the device, the host and the build");
    app_.add_flag("--list", options.list, "List the selected cases without running them");
    add("--suite", "", "The suite to run; default standard",
        [&options](auto&, const std::string& name) {
          options.suite = suites.at(name);
          options.suite_name = name;
          options.accept = name == "accept";
          options.model = name == "model";
          options.soak = name == "soak";
        })
        ->transform(CLI::IsMember(suites, CLI::ignore_case));
    add("--duration", "TIME", "Length of --suite=soak, such as 90s, 10m or 2h; default 5m",
        [&options](auto& name, auto& text) { options.soak_seconds = parse_duration(name, text); });
    add("--device", "N", "The GPU, among those visible",
        [&options](auto& name, auto& text) { options.device = parse_number(name, text, 0, 1023); });
    add("--host-peak", "GB/s", "Peak bandwidth of the host's DRAM; default from its DIMMs",
        [&options](auto& name, auto& text) {
          options.host_peak = 1e9 * parse_number(name, text, 1.0, 1e5, "GB/s", " of GB/s");
        });
    add("--seed", "N", "Seed of all input data; default 1", [&options](auto& name, auto& text) {
      options.seed = parse_number(name, text, std::uint64_t{0}, std::uint64_t{1} << 53);
    });
    app_.add_flag("--flush-cache", options.flush_cache, "Empty the caches before every pass");
  }

  void add_grids(const std::string& family, const Grids& grids, Options& options) {
    std::vector<std::string> words;
    words.reserve(grids.choices.size());
    for (const auto& choice : grids.choices) words.push_back(choice.first);
    word(grids.option, options.grid_choices[grids.option] = words.at(0),
         fmt::format("What {}'s table shows; default {}", family, words[0]), words);
  }

  void add_checks(Options& options) {
    app_.add_option("--expect", options.expect, "Exit 3 if a metric is worse than in that baseline")
        ->type_name("FILE");
    add("--tolerance", "PERCENT", "For --expect (default by metric) and outliers among ranks (10%)",
        [&options](auto& name, auto& text) {
          options.tolerance = judge::parse_percent(text, name);
          options.expect_tolerance = options.tolerance;
        });
    add("--rank-timeout", "TIME", "How long a rank may lag behind rank 0; default 300s",
        [&options](auto& name, auto& text) {
          options.rank_timeout_seconds = parse_seconds(name, text, 0.1);
        });
  }

  void add_energy(Options& options) {
    EnergyOptions& energy = options.energy;
    app_.add_flag("--energy", energy.every_case, "Add watts and joules to every case");
    add("--energy-tolerance", "PERCENT", "How far steady power may stray; default 10%",
        [&options](auto& name, auto& text) {
          options.energy.tolerance = judge::parse_percent(text, name);
        });
    add("--energy-window", "TIME", "Seconds of each energy sample; default 2s",
        [&energy](auto& name, auto& text) {
          energy.window_seconds = parse_seconds(name, text, 0.1);
        });
    app_.add_option("--energy-trace", energy.trace_folder,
                    "Write each sample's readings there as CSV")
        ->type_name("DIR");
    app_.add_option("--energy-powercap", energy.powercap_folder,
                    "The CPUs' energy counters; default " + energy.powercap_folder)
        ->type_name("DIR");
  }

  void add_google_benchmark(Options& options) {
    app_.add_option("--benchmark_filter", options.filter,
                    "Only cases whose name or label matches; -REGEX for the others")
        ->type_name("REGEX");
    app_.add_flag("--benchmark_list_tests", options.list_names, "List the selected cases' names");
    add("--benchmark_min_time", "TIME", "Seconds of timing (default 0.25s), or iterations (10x)",
        [&timing = options.timing](auto& name, std::string_view text) {
          if (text.ends_with('x')) {
            timing.iterations =
                parse_number<std::int64_t>(name, text, 1, 1'000'000'000, "x", " of iterations");
          } else {
            timing.min_seconds = parse_seconds(name, text);
          }
        });
    add("--benchmark_min_warmup_time", "TIME", "Seconds of warm-up; default 0.05s",
        [&options](auto& name, auto& text) {
          options.timing.warm_up_seconds = parse_seconds(name, text);
        });
    add("--benchmark_repetitions", "N", "Repeat each case and add statistics",
        [&options](auto& name, auto& text) {
          options.repetitions = parse_number(name, text, 1, 10'000);
        });
    app_.add_flag("--benchmark_dry_run", dry_run_, "One iteration of each case");
    app_.add_option(
            "--benchmark_out", options.out,
            "Write the results to a file too; in FOLDER/, named after the host and the date")
        ->type_name("FILE");
    word("--benchmark_out_format", options.out_format,
         "Format of the file; default by its ending, or json", {"json", "csv", "console"});
    word("--benchmark_format", options.format, "Format of standard output; default console",
         {"console", "json", "csv"});
    word("--benchmark_time_unit", options.time_unit, "Unit of times", {"ns", "us", "ms", "s"});
    word("--benchmark_color", options.color, "Show failures in red",
         {"auto", "true", "false", "yes", "no", "1", "0"});
    app_.add_flag("--benchmark_report_aggregates_only", options.report_aggregates_only,
                  "Write only the statistics of repetitions");
    app_.add_flag("--benchmark_display_aggregates_only", options.display_aggregates_only,
                  "The same, on standard output only");
    add("--benchmark_context", "KEY=VALUE,...", "Add to the results' context",
        [&options](auto& name, auto& text) {
          for (const std::string& pair : split(text, ',')) {
            const std::size_t mark = pair.find('=');
            if (mark == 0 || mark == std::string::npos) {
              throw UsageError(name + ": " + quoted_input(pair) + " is not KEY=VALUE");
            }
            options.context[pair.substr(0, mark)] = pair.substr(mark + 1);
          }
        })
        ->multi_option_policy(CLI::MultiOptionPolicy::Join)
        ->delimiter(',');

    // Google Benchmark reads each flag from the environment too.
    for (CLI::Option* option : app_.get_options()) {
      const std::string name = option->get_single_name();
      if (!name.starts_with("benchmark_")) continue;
      std::string variable = name;
      for (char& letter : variable) letter = static_cast<char>(std::toupper(letter));
      option->envname(variable);
    }
  }

  CLI::App app_;
  bool dry_run_ = false;
};

[[noreturn]] void refuse_option(const std::string& name, CLI::App& app) {
  std::vector<std::string> names = forwarded;
  for (const CLI::Option* option : app.get_options()) names.push_back(option->get_name());
  throw UsageError("unknown option " + quoted_input(name) + option_hint(name, names));
}

// As from a shell's variable that is not set: `--expect "$FILE"`, or `--expect $FILE --list`.
void require_values(const std::vector<std::string>& arguments, const CLI::App& app) {
  for (std::size_t a = 1; a < arguments.size(); ++a) {
    const std::string& name = arguments[a];
    const std::string value = a + 1 < arguments.size() ? arguments[a + 1] : "";
    if (!name.starts_with("--") || name == "--benchmark_filter") continue;
    const CLI::Option* option = app.get_option_no_throw(name);
    if (option != nullptr && option->get_expected_max() > 0 &&
        (value.empty() || value.starts_with("--"))) {
      throw UsageError(name + " has no value");
    }
  }
}

}  // namespace

Options parse_options(const std::vector<std::string>& command_line,
                      const std::vector<Family>& families, bool offers_advice) {
  std::random_device random;
  // The letter in front keeps a spreadsheet from reading it as a number.
  Options options{.command_line = command_line,
                  .run_id = fmt::format("r{:08x}{:08x}", random(), random()),
                  .offers_advice = offers_advice};
  OptionParser parser(options, families);
  require_values(command_line, parser.app());
  std::vector<std::string> reversed(command_line.rbegin(), command_line.rend() - 1);
  // CLI11 would take the next argument for the value that `--option=` leaves empty.
  std::erase_if(reversed, [](const std::string& argument) {
    if (!argument.starts_with("--") || argument.find('=') + 1 != argument.size()) return false;
    if (argument == "--benchmark_filter=") return true;
    throw UsageError(argument + " has no value");
  });
  try {
    parser.app().parse(reversed);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const std::string& argument : parser.app().remaining()) {
    const std::string name = argument.substr(0, argument.find('='));
    // A library would echo it.
    if (name.starts_with("--") && printable(argument) != argument) {
      throw UsageError(quoted_input(argument) + " holds a control character");
    }
    if (name.starts_with("--kokkos-")) {
      check_kokkos_option(name, argument);
      options.kokkos_arguments.push_back(argument);
      if (name == "--kokkos-help") options.kokkos_help = true;
    } else if (std::find(forwarded.begin(), forwarded.end(), name) != forwarded.end()) {
      options.benchmark_arguments.push_back(argument);
    } else if (name.size() > 1 && name[0] == '-' && (name[1] < '0' || name[1] > '9')) {
      refuse_option(name, parser.app());
    } else {
      options.words.push_back(argument);
    }
  }
  if (parser.app().count("--benchmark_out_format") == 0)
    options.out_format = format_by_ending(options.out);
  combine_options(options, parser.dry_run(),
                  [&parser](const char* name) { return parser.app().count(name) > 0; });
  return options;
}

std::string options_help(const std::vector<Family>& families, bool offers_advice) {
  Options unused{.offers_advice = offers_advice};
  OptionParser parser(unused, families);
  std::string text;
  const auto add = [&text](const std::string& usage, const std::string& description) {
    constexpr std::size_t usage_width = 32;
    const bool has_own_line = usage.size() > usage_width;
    if (has_own_line) text += "  " + usage + '\n';
    text += fmt::format("  {:{}}  {}\n", has_own_line ? "" : usage, usage_width, description);
  };
  for (const CLI::Option* option : parser.app().get_options()) {
    std::string value = option->get_expected_max() > 0 ? "=" + option->get_type_name() : "";
    std::erase(value, ':');
    if (option->get_name() == "--suite") value = "=NAME";
    add(option->get_name() + value, option->get_description());
  }
  add("--benchmark_enable_random_interleaving", "Shuffle the repetitions of all cases");
  add("--kokkos-*", "Passed to Kokkos; see --kokkos-help");
  return wrap_lines(text);
}

}  // namespace memstrata
