#include "bench/fleet/options.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <array>
#include <filesystem>
#include <map>

#include "core/base/errors.hpp"
#include "core/base/output_file.hpp"
#include "core/base/text.hpp"
#include "core/base/words.hpp"

namespace memstrata::fleet {
namespace {

constexpr double most_days = 36500;

Format format_named(const std::string& name) {
  const std::map<std::string, Format> formats{{"text", Format::text},
                                              {"json", Format::json},
                                              {"csv", Format::csv},
                                              {"hosts", Format::hosts},
                                              {"prometheus", Format::prometheus}};
  const auto found = formats.find(lower_case(name));
  if (found != formats.end()) return found->second;
  throw UsageError(
      fmt::format("--format: {} is not text, json, csv, hosts or prometheus", quoted_input(name)));
}

double days_of(const std::string& text) {
  const double days = input::real_number(text).value_or(0);
  if (days > 0 && days <= most_days) return days;
  throw UsageError(fmt::format("--silent-after: {} is not a number above 0 and at most {}",
                               quoted_input(text), most_days));
}

void choose_format(const std::optional<Format>& given, Options& options) {
  const std::string ending = lower_case(std::filesystem::path(options.output).extension().string());
  options.output_is_page = ending == ".html" || ending == ".htm";
  if (ending == ".json") options.format = Format::json;
  if (ending == ".csv") options.format = Format::csv;
  if (ending == ".prom") options.format = Format::prometheus;
  if (!given && !options.output_is_page && options.format == Format::text) {
    require_no_foreign_format(options.output, ".txt, .json, .csv, .prom or .html");
  }
  options.format = given.value_or(options.format);
}

}  // namespace

const std::string_view help_text = R"(Usage: bench-fleet [OPTION...] PATH...

Finds the nodes that are faulty, or slower than comparable ones or than they were.
Each PATH is a result of bench, or a folder of them.

  --format=FORMAT             text, json, csv, hosts or prometheus; by default
                              text, or what the ending of -o says
  -o, --output=FILE           write there in place of standard output; FILE.html
                              is a page, and is written in addition
  --expect=FILE               a baseline to judge against too; one for each
                              kind of device
  --tolerance=[TEXT=]PERCENT  a smaller loss makes no suspect; default 3%, and
                              as in bench --expect against a baseline. With
                              TEXT=, only in the cases whose name or label
                              holds that text. The last match applies
  --silent-after=DAYS         when a host has stopped reporting; default 1.5
                              times the usual interval
  --short-hosts               cut host names at their first dot
  -h, --help                  show this help

Exit codes: 0 every host passes, 2 bad usage or cannot tell, 3 a suspect.
)";

Options parse_options(int argc, char** argv) {
  constexpr std::array<option, 8> known{{{"format", required_argument, nullptr, 'f'},
                                         {"output", required_argument, nullptr, 'o'},
                                         {"expect", required_argument, nullptr, 'e'},
                                         {"tolerance", required_argument, nullptr, 't'},
                                         {"silent-after", required_argument, nullptr, 'd'},
                                         {"short-hosts", no_argument, nullptr, 's'},
                                         {"help", no_argument, nullptr, 'h'},
                                         {}}};
  // The "-" makes getopt return each path in its place, with this code.
  constexpr int path = 1;
  Options options;
  std::optional<Format> format;
  for (int first = optind, code = 0;
       (code = getopt_long(argc, argv, "-:o:h", known.data(), nullptr)) != -1; first = optind) {
    const std::string word = quoted_input(argv[first]);
    if (code == '?') throw UsageError(fmt::format("{} is no option; see --help", word));
    // An empty value often comes from a shell variable that is not set.
    if (code == ':' || (optarg != nullptr && *optarg == '\0')) {
      throw UsageError(code == path ? "a path is empty" : word + " has no value");
    }
    if (code == path) options.paths.emplace_back(optarg);
    if (code == 'f') format = format_named(optarg);
    // getopt would take the "=" of -o=FILE for a part of the name.
    if (code == 'o') options.output = word.starts_with("'-o=") ? optarg + 1 : optarg;
    if (code == 'e') options.baselines.emplace_back(optarg);
    if (code == 't') options.tolerances.emplace_back(optarg);
    if (code == 'd') options.silent_days = days_of(optarg);
    if (code == 's') options.short_hosts = true;
    if (code == 'h') options.help = true;
  }
  options.paths.insert(options.paths.end(), argv + optind, argv + argc);
  if (options.paths.empty() && !options.help) {
    throw UsageError("name results of bench, or folders of them; see --help");
  }
  choose_format(format, options);
  return options;
}

}  // namespace memstrata::fleet
