#pragma once

#include <string>

#include "bench/judge/health.hpp"

// A whole suite ends with one screen that says what the machine's memory system can do.
namespace memstrata {

// This is the text of cmake/cuda-kokkos-advice.txt.
extern const char* const cuda_kokkos_advice;

// Returns the size, bandwidth and latency of each level, the GPU's link, and what makes these
// doubtful. `host_has_gpu` says whether the host has an NVIDIA GPU, even if the run did not use it.
std::string summary_text(const judge::Run& run, const std::vector<judge::HealthFinding>& health,
                         bool host_has_gpu);

// Returns commands to try next. `program` is bench as it was typed, and `json_file` is the file
// with the results, or empty.
std::string next_steps(const std::string& program, const std::string& json_file);

}  // namespace memstrata
