#pragma once

#include "bench/judge/verdict.hpp"
#include "bench/soak/record.hpp"
#include "kernels/soak/family.hpp"

// Judges a device by its own course over time. docs/nodes.md states the rules.
namespace memstrata::soak {

// Returns the share by which a sound part may trail its own start, or comparable parts.
double tolerance_of(Part part);

// The GPU times its copies itself, so a wait of the launching thread cannot slow a link.
inline bool is_timed_by_host(Part part) { return part == Part::memory || part == Part::cores; }

// Whether other work may have slowed the part in that time.
bool is_disturbed(const Totals& totals, Part part);

// Says how often heat or a brake held the clock down, if that happened.
// The power cap does not count, since a soak aims for it.
Problem throttling_of(const Record& record);

struct Steadiness {
  judge::Answer answer = judge::Answer::cannot_tell;
  std::string reason;
};

// Compares a load's worst stretch with its start. The load must have run.
Steadiness judge_steadiness(const LoadKind& kind, const Figure& metric, const Record& record);

}  // namespace memstrata::soak
