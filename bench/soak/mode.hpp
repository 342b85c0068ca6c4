#pragma once

#include "bench/run/mode.hpp"

namespace memstrata::soak {

// --suite=soak answers: does every part of this node stay sound under full load?
std::unique_ptr<Mode> make_mode(const Options& options);

}  // namespace memstrata::soak
