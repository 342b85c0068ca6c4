#pragma once

#include "bench/results/context.hpp"

namespace memstrata::predict {

// Returns the part of a context that may be sent to others, as models and predictions are.
Json shareable_context(const Json& context);

}  // namespace memstrata::predict
