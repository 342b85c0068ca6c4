#pragma once

#include "bench/accept/mode.hpp"
#include "bench/advise/mode.hpp"
#include "bench/predict/suite.hpp"
#include "bench/soak/mode.hpp"

namespace memstrata {

// Returns the mode of `bench` that answers the question in the options.
inline std::unique_ptr<Mode> choose_mode(const Options& options) {
  if (options.accept) return accept::make_mode(options);
  if (options.soak) return soak::make_mode(options);
  if (options.model) return predict::make_model_mode(options);
  if (!options.advise.empty()) return advice::make_mode(options);
  if (options.suite == Suite::health) return accept::make_health_mode(options);
  return std::make_unique<Mode>();
}

}  // namespace memstrata
