#include "bench/cli/help.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "bench/cli/axis_syntax.hpp"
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

}  // namespace

std::string program_help(const Options& options, const std::vector<Family>& families) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(families.size());
  for (const Family& family : families) rows.push_back({family.name, family.summary});
  return fmt::format(
      R"(Measures a node's memory system, and checks every result.

Usage: {0} [options]                           the standard suite, sized for this device
       {0} Family [axis=values...] [options]   a sweep of one family
       {0} Family --help                       its axes

Families:
{1}
{2}
Options:
{3}
Exit codes: 0 passed; 1 a case failed; 2 bad usage, cannot run here, or not decided; 3 a regression
from --expect or a suspect of --suite=accept; 128 + signal interrupted.
)",
      std::filesystem::path(options.command_line.front()).filename().string(),
      align_columns(rows, "ll", "  "), values_help(),
      options_help(families, options.offers_advice));
}

std::string family_help(const Family& family) {
  std::vector<std::vector<std::string>> rows;
  for (const Axis& axis : family.axes) {
    const std::string defaults = default_text(axis);
    rows.push_back({std::string(axis.name), std::string(axis.meaning)});
    rows.push_back({"", "  takes " + axis.range_text()});
    const std::string_view told = defaults.empty() ? axis.default_rule : defaults;
    rows.push_back({"", told.empty() ? "  must be given" : fmt::format("  default: {}", told)});
  }
  return fmt::format("{}: {}\n\nAxes, in order:\n{}\n{}With no values, the suite's cases run.\n",
                     family.name, family.summary, align_columns(rows, "ll", "  "), values_help());
}

}  // namespace memstrata
