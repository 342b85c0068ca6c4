#pragma once

#include "bench/results/context.hpp"
#include "bench/soak/record.hpp"
#include "bench/soak/targets.hpp"

// Turns the records of a soak into rows, time series and a table.
namespace memstrata::soak {

// Returns a repetition for each window in which the load ran. After a wrong result, an ECC fault or
// an early end, it returns one outcome that says so. It is empty if nothing is known yet.
std::vector<Outcome> outcomes_of(const LoadKind& kind, const Figure& metric, const Record& record);

// Returns the context's key `soak`.
Json describe_timelines(const std::vector<Target>& targets, const std::vector<Record>& records);

// Returns a table with a line for each target.
std::string summary_table(const std::vector<Target>& targets, const std::vector<Record>& records);

}  // namespace memstrata::soak
