#pragma once

#include "bench/predict/prediction.hpp"

namespace memstrata::predict {

// A line for each case, and a column for each model.
std::string machines_table(const std::vector<Prediction>& predictions, const Options& options);

}  // namespace memstrata::predict
