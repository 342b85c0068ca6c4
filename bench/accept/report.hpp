#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/judge/health.hpp"
#include "bench/run/mode.hpp"
#include "core/machine/topology.hpp"

// Turns verdicts on single tests into one verdict for each part of a node, and reports those.
namespace memstrata::accept {

struct NodePart {
  std::string name;  // Verdicts on parts of one name are merged.
  judge::Part kind = judge::Part::host;
  std::optional<int> gpu;
  std::optional<int> numa_node;
};

NodePart part_of_gpu(judge::Part kind, int ordinal);

// `what` precedes the node in the name, as "memory of" does.
NodePart part_of_node(const NumaNode& node, const char* what,
                      judge::Part kind = judge::Part::socket_memory);

struct Verdict {
  // A part gets the last of these that any of its tests gives.
  enum class Word { not_judged, sound, not_measured, cannot_tell, suspect };

  NodePart part;
  Word word = Word::not_measured;
  std::vector<std::string> reasons;  // The first reason decided the verdict.
  judge::Source source = judge::Source::comparable_parts;
};

// Returns a verdict for each part, the worst first, from its tests and the findings on its health.
std::vector<Verdict> merge_by_part(const std::vector<Verdict>& of_tests,
                                   const std::vector<judge::HealthFinding>& health);

// Returns why the verdicts are too little evidence for a pass, if so.
Problem why_undecided(const std::vector<Verdict>& verdicts);

// Merges the verdicts, and gives the conclusion its table, its key `verdict` and its exit code. If
// the console does not print that table, the suspects are named on standard error.
void report_verdicts(const std::vector<Verdict>& of_tests, const Measured& measured,
                     bool prints_table, Conclusion& conclusion);

}  // namespace memstrata::accept
