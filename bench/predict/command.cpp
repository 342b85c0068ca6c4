#include "bench/predict/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "bench/cli/help.hpp"
#include "bench/report/formats.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata::predict {
namespace {

// These are the options of bench that need no measurement.
const std::vector<std::vector<std::string>> accepted = {
    {"--help", "This text; after a family, its axes"},
    {"--version", "The version"},
    {"--list", "The selected cases, without predicting them"},
    {"--suite", "quick, standard, full or health"},
    {"--advise", "Rank the orders and layouts of that mesh; takes coords=FILE"},
    {"--advise-out", "Write the recommended order there"},
    {"--seed", "Of the indices; default 1"},
    {"--benchmark_filter", "Only cases whose name or label matches; -REGEX for the others"},
    {"--benchmark_list_tests", "The selected cases' names"},
    {"--benchmark_out", "Write the predictions to a file too; in FOLDER/, named after each model"},
    {"--benchmark_out_format", "Of the file: json, csv or console; by default as its name ends"},
    {"--benchmark_format", "Of standard output: console, json or csv"},
    {"--benchmark_time_unit", "Of times: ns, us, ms or s"}};

void require_accepted(const std::vector<std::string>& command_line) {
  std::vector<std::string> names;
  names.reserve(accepted.size());
  for (const auto& row : accepted) names.push_back(row[0]);
  for (const std::string& argument : command_line) {
    const std::string name = argument.substr(0, argument.find('='));
    if (!name.starts_with("--") || std::ranges::count(names, name) > 0) continue;
    throw UsageError("a prediction has no option " + quoted_input(name) + option_hint(name, names));
  }
}

// A word that is no path and no file may be a misspelt family, which the selection then reports.
bool names_model(const std::string& word, const std::vector<Family>& families) {
  if (starts_selection(word, families)) return word.ends_with(".json");
  std::error_code unknown;
  return word.find_first_of("./") != std::string::npos || std::filesystem::exists(word, unknown);
}

}  // namespace

std::string Command::output_of(const std::string& model) const {
  if (!options.out.ends_with('/')) return options.out;
  return fmt::format("{}{}_predicted.{}", options.out, std::filesystem::path(model).stem().string(),
                     extension_of(options.out_format));
}

Command parse_command(const std::vector<std::string>& command_line,
                      const std::vector<Family>& families) {
  require_accepted(command_line);
  Command command{parse_options(command_line, families, true)};
  Options& options = command.options;
  const bool advises = !options.advise.empty() && !options.help;
  std::vector<std::string>& words = advises ? options.advise_words : options.words;
  const auto selection = std::ranges::find_if_not(words, [&](const std::string& word) {
    const bool is_setting =
        advises && word.find('=') != std::string::npos && !word.ends_with(".json");
    return !is_setting && names_model(word, families);
  });
  command.models = {words.begin(), selection};
  words.erase(words.begin(), selection);
  command.selections = parse_selections(options.words, families);
  if (options.help || options.version) return command;
  if (command.models.empty()) {
    throw UsageError("give a model first; bench --suite=model --benchmark_out=FILE makes one");
  }
  if (options.accept || options.model || options.soak || options.suite_name == "discover") {
    throw UsageError("--suite=" + options.suite_name + " needs the machine itself");
  }
  if (command.models.size() > 1 && options.format != "console") {
    throw UsageError("several models make several files; give --benchmark_out=FOLDER/");
  }
  if (command.models.size() > 1 && !options.advise_out.empty()) {
    throw UsageError("--advise-out takes the order for one machine; give one model");
  }
  std::set<std::string> outputs;
  for (const std::string& model : command.models) {
    if (options.out.empty() || outputs.insert(command.output_of(model)).second) continue;
    throw UsageError(
        fmt::format("two predictions would go to {}; give models with different names, and "
                    "--benchmark_out=FOLDER/",
                    command.output_of(model)));
  }
  return command;
}

std::string help(const std::vector<Family>& families) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(families.size());
  for (const Family& family : families) rows.push_back({family.name, family.summary});
  return fmt::format(
      R"(Predicts what bench would measure on another machine. It runs no kernel, and needs no GPU.

Usage: bench-predict MODEL... [Family [axis=values...]]... [options]
       bench-predict MODEL... --advise=FILE [coords=FILE] [options]
       bench-predict Family --help

A model is the result of bench --suite=model on that machine. Cases are selected as for bench.

Families:
{}
Options:
{}
Exit codes: 0 predicted, 2 bad usage or outside what the model covers.
)",
      align_columns(rows, "ll", "  "), align_columns(accepted, "ll", "  "));
}

}  // namespace memstrata::predict
