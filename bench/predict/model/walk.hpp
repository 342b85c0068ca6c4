#pragma once

#include "bench/predict/model/demand.hpp"
#include "bench/predict/model/pattern.hpp"
#include "core/machine/gpu_facts.hpp"

// Follows a kernel's indices to find what they ask of the caches.
namespace memstrata::model {

// Says how a GPU runs a pattern.
struct Teams {
  int size = range_team_size;
  int in_flight = 1;               // A thread has this many loads in flight.
  int other_loads = 0;             // A thread also waits for these, before and after its indices.
  std::int64_t scratch_bytes = 0;  // Each team has this much.
  std::int64_t turns = 1;          // A team takes consecutive groups this many times.
  std::int64_t most_resident = 0;  // If not 0, registers limit a multiprocessor to so many teams.
};

// Adds the pattern's accesses to a demand, which must already have its work and streams. Throws
// Unavailable if a CPU's threads would take cached lines from each other.
void add_accesses(Demand& demand, const Pattern& pattern, const Target& target, const Teams& teams,
                  const Rates& rates);

// Adds only L1's work, for data that stays in L1 or in a GPU team's scratch.
void add_requests(Demand& demand, const Pattern& pattern, const Target& target, const Rates& rates);

// Returns how many of a GPU's loads wait for memory one after another in a pass.
double dependent_loads_of(const Pattern& pattern, const Teams& teams, const Machine& machine);

}  // namespace memstrata::model
