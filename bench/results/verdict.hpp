#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/results/baseline.hpp"
#include "bench/results/results.hpp"
#include "core/machine/gpu_health.hpp"

// Judges the parts of a node: by what the GPU says of itself, by comparing parts that should be
// alike, and by the baseline if there is one.
namespace memstrata {

struct Verdict {
  // A part gets the last of these that any of its tests gives.
  enum class Word { not_judged, sound, not_measured, cannot_tell, suspect };

  std::string part;
  Word word = Word::not_measured;
  std::vector<std::string> reasons;  // the first gave the word
};

// Of the machine's own GPU, if any, and then of the others on which a case ran.
std::vector<GpuState> gpu_states(const Results& results,
                                 const std::function<GpuHealth(const Device&)>& health_of);

// One for each part, the worst first. Without --suite=accept there are only the GPUs' own.
std::vector<Verdict> judge_parts(const Results& results, const std::vector<GpuState>& gpus,
                                 const Findings& findings = {});

Json describe_verdicts(const std::vector<Verdict>& verdicts);

}  // namespace memstrata
