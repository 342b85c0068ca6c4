#pragma once

#include <filesystem>

#include "bench/advise/ranking.hpp"
#include "bench/advise/schedule.hpp"

namespace memstrata::advice {

// What follows from the candidates, to which it points.
struct Advice {
  std::vector<Ranking> rankings;
  std::vector<std::string> notes;
  std::vector<std::string> recommendation;  // These are its sentences.
  // This candidate has the recommended order. It is null if no order can be recommended.
  const Candidate* order = nullptr;
  Problem undecided;  // This says which of the advice that was asked for is missing.
};

Advice conclude(const std::vector<Candidate>& candidates, const Schedule& schedule,
                const Setup& setup);

// Returns the lines that tell how to apply the advice. The order has been written to `order_files`,
// if there are any.
std::vector<std::string> steps_to_apply(const Advice& advice, const Setup& setup,
                                        const std::vector<std::filesystem::path>& order_files);

}  // namespace memstrata::advice
