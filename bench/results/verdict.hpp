#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/results/results.hpp"
#include "core/machine/gpu_health.hpp"

// Judges the parts of a node with no baseline: by what the GPU says of itself, and by comparing
// parts that should be alike.
namespace memstrata {

struct Verdict {
  // A part gets the last of these that any of its tests gives.
  enum class Word { not_measured, not_judged, sound, cannot_tell, suspect };

  std::string part;
  Word word = Word::not_measured;
  std::vector<std::string> reasons;  // the first gave the word
};

// The best state of the GPU's link in the cases that loaded it.
std::optional<Link> loaded_link(const Results& results);

// One for each part, the worst first. Without --suite=accept there are only the GPU's own.
std::vector<Verdict> judge_parts(const Results& results, const GpuHealth& health);

Json describe_verdicts(const std::vector<Verdict>& verdicts);

}  // namespace memstrata
