#include "bench/run/thread_binding.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/kokkos/backend.hpp"

namespace memstrata {
namespace {

std::vector<std::string> own_arguments() {
  std::vector<std::string> arguments;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) arguments.push_back(word);
  return arguments;
}

}  // namespace

Environment binding_variables(const Environment& given, const std::vector<std::string>& arguments,
                              bool uses_gpu) {
  const auto is_set = [&given](const char* name) {
    return given.contains(name) && !given.at(name).empty();
  };
  if (is_set("OMP_PROC_BIND") || is_set("KMP_AFFINITY")) return {};
  // The user's list of places implies this value, but Kokkos warns unless it is spelled out.
  if (is_set("OMP_PLACES") || is_set("GOMP_CPU_AFFINITY")) return {{"OMP_PROC_BIND", "true"}};

  // Processes that may share CPUs would all bind their main thread to the first of them. That holds
  // for the ranks of one host, and for a process that has been given one GPU of several.
  const auto chooses_gpu = [](const std::string& argument) {
    return argument.starts_with("--device") || argument.starts_with("--kokkos-device");
  };
  // Slurm lists a job's GPUs in these variables even if the job has them all, which is no choice.
  const auto selects_gpu = [&](const char* name) {
    return is_set(name) &&
           !(is_set("SLURM_JOB_ID") && given.at(name).find(',') != std::string::npos);
  };
  const bool has_chosen_gpu = std::ranges::any_of(arguments, chooses_gpu) ||
                              is_set("KOKKOS_DEVICE_ID") || selects_gpu("CUDA_VISIBLE_DEVICES") ||
                              selects_gpu("ROCR_VISIBLE_DEVICES") ||
                              selects_gpu("HIP_VISIBLE_DEVICES") || selects_gpu("ZE_AFFINITY_MASK");
  if (job_in(given).ranks_on_host != 1 || (uses_gpu && has_chosen_gpu)) {
    return {{"OMP_PROC_BIND", "false"}};
  }
  return {{"OMP_PROC_BIND", "spread"}, {"OMP_PLACES", "threads"}};
}

void start_with_bound_threads() {
  if (!kokkos_has_openmp) return;
  std::vector<std::string> arguments = own_arguments();
  const Environment variables = binding_variables(own_environment(), arguments, has_gpu_backend);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  // If the user gave the places, the runtime has already bound this thread to the first of them. A
  // restarted program would inherit that binding, and have no other CPUs.
  if (!variables.contains("OMP_PLACES")) return;

  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](auto& word) { return word.data(); });
  // Under the link's own name, the process would be listed as "exe".
  std::error_code unknown;
  execv(std::filesystem::read_symlink("/proc/self/exe", unknown).c_str(), pointers.data());
  // The threads are unbound after all, so the results must not record these variables.
  for (const auto& variable : variables) unsetenv(variable.first.c_str());
}

}  // namespace memstrata
