#include "bench/cli/help.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "bench/cli/axis_syntax.hpp"
#include "core/base/console.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

std::string values_help() {
  return fmt::format(
      R"(Values are bare, in the order of the axes, or named: axis=value. Each may be a list (1,2,4) or a
range (1..4096x4 multiplies, 8..64+8 adds), up to {} cases in all. Numbers may be written 1e7.
Sizes take KiB, MiB, GiB, kB, MB or GB, or are a share of the device's memory (50%).
A file or a pattern is one value, taken as typed; repeat the axis for several.
)",
      max_cases);
}

constexpr const char* examples = R"(Examples:
  bench                                        measure this machine, summarize and save the results
  bench Stream op=triad S=float                run one benchmark
  bench Latency size=4KiB..1GiB                sweep an axis
  bench --suite=health --benchmark_out=a.json  check this node, and save a baseline
  bench --suite=health --expect=a.json         exit 3 if the node has become slower
  bench --advise=mesh.mtx                      find the fastest order and layout for a mesh

)";

constexpr const char* suites_and_programs = R"(Suites, for --suite:
  quick     A few cases, for a first look
  standard  The default: the memory hierarchy, the GPU's link and the most common kernels
  full      Whole sweeps, for plots
  health    A check for faults that takes seconds, as between jobs
  accept    A verdict on every part of a node
  soak      Full load on the whole node, for --duration
  model     The rates from which bench-predict works
  discover  Infers the sizes of caches, lines and TLBs from latencies

Other programs, each with its own --help:
  bench-report   Draws results as a web page
  bench-compare  Compares results, and finds regressions
  bench-fleet    Finds the faulty nodes among many results
  bench-predict  Predicts a kernel's speed on another machine
  bench-profile  Shows which kernels of your Kokkos program are far from the machine's limits
  bench-convert  Converts meshes and matrices

)";

// Options that other programs have, and what does their job here.
struct ForeignOptions {
  std::vector<std::string_view> names;
  std::string_view own_option;  // The hint applies only to a program that has this option.
  std::string_view hint;
};

const std::vector<ForeignOptions> foreign_options = {
    {{"-o", "--out", "--output", "--output-file", "--save"},
     "--benchmark_out",
     "to save the results, give --benchmark_out=FILE.json (or .csv, .txt)"},
    {{"--json", "--export-json"},
     "--benchmark_format",
     "give --benchmark_format=json to print JSON, or --benchmark_out=FILE.json to save it"},
    {{"--csv", "--export-csv"},
     "--benchmark_format",
     "give --benchmark_format=csv to print CSV, or --benchmark_out=FILE.csv to save it"},
    {{"-t", "-j", "--threads", "--num-threads", "--cores"},
     "--device",
     "set OMP_NUM_THREADS=N, or sweep a family's axis, as in Stream threads=1,2"},
    {{"-r", "-n", "--repetitions", "--repeat", "--reps", "--runs"},
     "--benchmark_repetitions",
     "give --benchmark_repetitions=N to repeat each case and add statistics"},
    {{"--iterations", "--time", "--min-time"},
     "--benchmark_min_time",
     "give --benchmark_min_time=0.5s for seconds, or --benchmark_min_time=10x for iterations"},
    {{"-d", "--gpu"}, "--device", "give --device=N to choose a GPU"},
    {{"--baseline", "--compare"}, "--expect", "give --expect=FILE, or use bench-compare"},
    {{"--quick", "--full"}, "--suite", "give --suite=quick or --suite=full"},
};

}  // namespace

std::string program_help(const Options& options, const std::vector<Family>& families) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(families.size());
  for (const Family& family : families) rows.push_back({family.name, family.summary});
  return fmt::format(
      R"(Measures a node's memory system, and checks every result.

{4}Usage: {0} [options]                           the standard suite, sized for this device
       {0} Family [axis=values...] [options]   a sweep of one family
       {0} Family --help                       its axes

{5}Families:
{1}
{2}
Options:
{3}
Exit codes: 0 passed; 1 a case failed; 2 bad usage, cannot run here, or not decided; 3 a regression
from --expect or a suspect of --suite=accept; 128 + signal interrupted.
)",
      std::filesystem::path(options.command_line.front()).filename().string(),
      wrap_lines(align_columns(rows, "ll", "  ")), values_help(),
      options_help(families, options.offers_advice), options.offers_advice ? examples : "",
      options.offers_advice ? suites_and_programs : "");
}

std::string family_help(const Family& family) {
  std::vector<std::vector<std::string>> rows;
  for (const Axis& axis : family.axes) {
    const bool sweeps_words =
        axis.defaults.empty() && axis.default_rule.empty() && !axis.words.empty();
    const std::string defaults = sweeps_words ? "each of those words" : default_text(axis);
    rows.push_back({std::string(axis.name), std::string(axis.meaning)});
    rows.push_back({"", "  takes " + values_text(axis)});
    const std::string_view told = defaults.empty() ? axis.default_rule : defaults;
    rows.push_back({"", told.empty() ? "  must be given" : fmt::format("  default: {}", told)});
  }
  return wrap_lines(
      fmt::format("{}: {}\n\nAxes, in order:\n{}\n{}With no values, the suite's cases run.\n",
                  family.name, family.summary, align_columns(rows, "ll", "  "), values_help()));
}

std::string option_hint(const std::string& name, const std::vector<std::string>& known) {
  const auto is_known = [&known](std::string_view option) {
    return std::ranges::count(known, option) > 0;
  };
  for (const auto& [names, own_option, hint] : foreign_options) {
    if (is_known(own_option) && std::ranges::count(names, name) > 0)
      return "; " + std::string(hint);
  }
  std::string prefixed = "benchmark_" + name.substr(std::min<std::size_t>(2, name.size()));
  std::ranges::replace(prefixed, '-', '_');
  if (is_known("--" + prefixed)) return "; did you mean --" + prefixed + "?";
  const std::string nearest = suggestion(name, known);
  return nearest.empty() ? "; --help lists the options" : nearest;
}

}  // namespace memstrata
