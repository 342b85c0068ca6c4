#include <fmt/format.h>

#include <iostream>
#include <map>

#include "bench/cli/help.hpp"
#include "bench/measure/limits.hpp"
#include "bench/predict/command.hpp"
#include "bench/predict/prediction.hpp"
#include "bench/report/formats.hpp"
#include "bench/results/build_info.hpp"
#include "core/base/errors.hpp"
#include "core/base/log.hpp"
#include "core/base/output_file.hpp"
#include "core/family/files.hpp"

namespace memstrata::predict {
namespace {

constexpr Log logger{"bench-predict", exhausted_resource};

// Returns an output for each model, or none. It refuses before any file is read, so that a mistake
// costs no wait.
std::vector<OutputFile> open_outputs(const Command& command) {
  if (command.options.out.empty()) return {};
  std::vector<OutputFile> outputs;
  for (const std::string& model : command.models) {
    const std::string path = command.output_of(model);
    require_no_input(path, "--benchmark_out", {command.models.begin(), command.models.end()});
    // This protects the meshes too, since no mesh is a prediction.
    require_same_kind(path, output_kind(Output::prediction));
    outputs.emplace_back(path);
  }
  return outputs;
}

// Models from different folders can have one name. Each of those gets its number in the command.
std::vector<Prediction> read_models(const std::vector<std::string>& paths) {
  std::vector<Prediction> predictions;
  std::map<std::string, int> uses;
  for (const std::string& path : paths) {
    predictions.push_back({read_model(path)});
    ++uses[predictions.back().model.name];
  }
  for (std::size_t index = 0; index < predictions.size(); ++index) {
    std::string& name = predictions[index].model.name;
    if (uses[name] > 1) name += fmt::format(" ({})", index + 1);
  }
  return predictions;
}

std::optional<indexed::OrderOutput> open_order_output(const Command& command,
                                                      const advice::Schedule& schedule,
                                                      const Setup& setup) {
  const Options& options = command.options;
  if (options.advise_out.empty()) return {};
  const bool has_elements = schedule.mesh(setup).has_elements();
  std::vector<std::filesystem::path> inputs = setup.files.paths();
  inputs.emplace_back(command.models.front());
  return indexed::OrderOutput(options.advise_out, "--advise-out", has_elements, inputs,
                              command.output_of(command.models.front()));
}

void require_complete(const Prediction& prediction) {
  if (const auto& report = prediction.report) {
    if (report->unwritten) throw UsageError(*report->unwritten);
    if (report->undecided) throw UsageError(*report->undecided);
  } else if (const Case* unserved = first_unserved(prediction.cases)) {
    throw UsageError(fmt::format("no prediction for {} from {}: {}", unserved->name,
                                 prediction.model.path, unserved->obstacle.value_or("")));
  }
}

void predict_all(const Command& command, const std::vector<Family>& families) {
  const Options& options = command.options;
  const bool only_lists = options.list || options.list_names;
  const auto outputs = only_lists ? std::vector<OutputFile>() : open_outputs(command);
  Files files(show_progress);
  const auto setup_of = [&](const Prediction& prediction) {
    return Setup{prediction.model.rates.machine, options.seed, files};
  };
  std::optional<advice::Schedule> schedule;
  if (!options.advise.empty()) schedule.emplace(options.advise, options.advise_words);
  std::vector<Prediction> predictions = read_models(command.models);
  for (Prediction& prediction : predictions) {
    logger.warn(prediction.model.warnings);
    const Setup setup = setup_of(prediction);
    prediction.cases =
        plan_cases(command.selections, families, options, setup,
                   schedule ? std::optional(schedule->requests(setup, true)) : std::nullopt);
    if (only_lists) std::cout << case_list(prediction.cases, options.list_names);
  }
  if (only_lists) return;

  for (Prediction& prediction : predictions) {
    const Setup setup = setup_of(prediction);
    if (schedule) {
      prediction.advise(*schedule, setup, open_order_output(command, *schedule, setup));
    } else {
      prediction.predict(setup);
    }
    std::cout << prediction_text(prediction, options.format, options)
              << (predictions.size() > 1 ? "\n" : "");
  }
  if (predictions.size() > 1 && !schedule) std::cout << machines_table(predictions, options);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    // An earlier file is worth more than one without a number.
    if (std::ranges::count(predictions[index].rows, Status::passed, &Row::status) == 0) continue;
    outputs[index].write(prediction_text(predictions[index], options.out_format, options));
  }
  std::ranges::for_each(predictions, require_complete);
}

int run(const std::vector<std::string>& command_line) {
  adapt_to_limits();
  const std::vector<Family> families = predicted_families();
  const Command command = parse_command(command_line, families);
  if (command.options.version) {
    std::cout << fmt::format("memstrata {} ({})\n", build_info::version, build_info::commit);
  } else if (command.options.help) {
    if (command.selections.empty()) std::cout << help(families);
    for (const Selection& selection : command.selections) {
      std::cout << family_help(*selection.family);
    }
  } else {
    predict_all(command, families);
  }
  return exit_code::passed;
}

}  // namespace
}  // namespace memstrata::predict

int main(int argc, char** argv) {
  using namespace memstrata::predict;
  return logger.exit_code_of([&] { return run({argv, argv + argc}); });
}
