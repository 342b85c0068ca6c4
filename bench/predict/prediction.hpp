#pragma once

#include "bench/predict/model_file.hpp"
#include "bench/results/results.hpp"

namespace memstrata::predict {

// The cases of a command on one model's machine.
struct Prediction {
  ModelFile model;
  std::vector<Case> cases;
  std::vector<Row> rows;  // one for each case, to which it points

  // Also gives the cases that the model does not cover that obstacle.
  void predict(const Setup& setup);

  // In one of --benchmark_format's.
  std::string text(const std::string& format, const Options& options) const;
};

// The families, with the columns of a prediction.
std::vector<Family> predicted_families();

}  // namespace memstrata::predict
