#pragma once

#include <map>
#include <optional>
#include <string>

// These functions tell a process's place in a parallel job without starting MPI.
namespace memstrata {

using Environment = std::map<std::string, std::string>;

Environment own_environment();

// A process's place in an MPI job.
struct Job {
  std::optional<int> rank;
  int ranks = 1;
  int ranks_on_host = 1;  // It is 0 if the launcher does not say.
  int ranks_on_gpu = 1;
};

// Reads the variables of Open MPI, MPICH, Intel MPI, Cray's PALS and Slurm.
Job job_in(const Environment& variables);

}  // namespace memstrata
