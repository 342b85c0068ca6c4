#pragma once

#include "bench/advise/report.hpp"
#include "bench/predict/model_file.hpp"
#include "bench/results/results.hpp"

namespace memstrata::predict {

// Holds the cases of a command as planned for one model's machine.
struct Prediction {
  ModelFile model;
  std::vector<Case> cases;
  std::vector<Row> rows;                 // Each row points to its case.
  std::optional<advice::Report> report;  // Only --advise gives one.

  // Fills in the rows. A case that the model does not cover is skipped, with that reason.
  void predict(const Setup& setup);

  // Fills in the rows of the cases that the schedule finds worth it, and the report.
  void advise(const advice::Schedule& schedule, const Setup& setup,
              const std::optional<indexed::OrderOutput>& order_output);
};

// Returns the families that the model covers, with the columns of a prediction. Their plans create
// no workload, and refuse what needs the machine itself.
std::vector<Family> predicted_families();

// The text of a prediction is made to be sent to others, so it names no host, no card and no
// folder. `format` is one of the values of --benchmark_format.
std::string prediction_text(const Prediction& prediction, const std::string& format,
                            const Options& options);

// Returns a table with a line for each case and a column for each model.
std::string machines_table(const std::vector<Prediction>& predictions, const Options& options);

}  // namespace memstrata::predict
