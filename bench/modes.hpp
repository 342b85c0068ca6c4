#pragma once

#include "bench/run/mode.hpp"

// Each of these modes answers one question, and is defined in the folder of that question.
namespace memstrata {

// --suite=accept: is every part of this node sound?
std::unique_ptr<Mode> make_accept_mode(const Options& options);

// --suite=health, in seconds: has a part of this node failed?
std::unique_ptr<Mode> make_health_mode(const Options& options);

// --suite=soak: does every part stay sound under full load?
std::unique_ptr<Mode> make_soak_mode(const Options& options);

// --suite=model: at which rates does bench-predict take this machine to work?
std::unique_ptr<Mode> make_model_mode(const Options& options);

// --suite=discover: which caches and TLBs does this device really have?
std::unique_ptr<Mode> make_discover_mode();

// --advise: which order and layout should this mesh have?
std::unique_ptr<Mode> make_advice_mode(const Options& options);

// --order-out: what is the permutation of this order?
std::unique_ptr<Mode> make_order_mode(const Options& options);

// Returns the mode of `bench` that answers the question in the options.
inline std::unique_ptr<Mode> choose_mode(const Options& options) {
  if (options.accept) return make_accept_mode(options);
  if (options.soak) return make_soak_mode(options);
  if (options.model) return make_model_mode(options);
  if (options.suite_name == "discover") return make_discover_mode();
  if (!options.advise.empty()) return make_advice_mode(options);
  if (options.suite == Suite::health) return make_health_mode(options);
  if (!options.order_out.empty()) return make_order_mode(options);
  return std::make_unique<Mode>();
}

}  // namespace memstrata
