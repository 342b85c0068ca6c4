#pragma once

#include "bench/run/mode.hpp"

namespace memstrata::accept {

// --suite=accept answers: is every part of this node sound?
std::unique_ptr<Mode> make_mode(const Options& options);

// --suite=health answers in seconds: has a part of this node failed?
std::unique_ptr<Mode> make_health_mode(const Options& options);

}  // namespace memstrata::accept
