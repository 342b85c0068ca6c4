#pragma once

#include "bench/results/results.hpp"
#include "core/family/adviser.hpp"

namespace memstrata {

std::vector<Candidate> candidates_of(const Results& results);

// The context's key `advice`.
Json describe_advice(const Advice& advice);

}  // namespace memstrata
