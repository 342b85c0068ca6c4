#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "bench/judge/reading.hpp"
#include "bench/predict/model/rates.hpp"

namespace memstrata::predict {

// Says why a result is no model. The message calls the file "it".
struct UnfitModel : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Takes each rate from its case in the run, and says in `warnings` which of those were flagged.
// Throws UnfitModel.
model::Rates read_rates(const judge::Run& run, const Machine& machine,
                        std::vector<std::string>& warnings);

}  // namespace memstrata::predict
