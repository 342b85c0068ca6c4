#pragma once

#include <optional>
#include <span>

#include "bench/advise/schedule.hpp"
#include "bench/results/results.hpp"
#include "kernels/common/indexed/order_output.hpp"

// Turns the rows of measured or predicted cases into the advice that the user reads.
namespace memstrata::advice {

Candidate candidate_of(const Case& planned, std::span<const Row> rows);

struct Report {
  Json description;  // This is the value of the context's key `advice`.
  std::string text;
  Problem unwritten;  // This says why the order could not be written.
  Problem undecided;  // This says which of the advice that was asked for is missing.
};

// Concludes from the candidates, and writes the recommended order to `order_output`, if any.
Report report_on(const std::vector<Candidate>& candidates, const Schedule& schedule,
                 const Setup& setup, const std::optional<indexed::OrderOutput>& order_output);

}  // namespace memstrata::advice
