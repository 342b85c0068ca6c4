#include <cstdlib>

#include "bench/mpi/world.hpp"

namespace memstrata {

int launched_processes() {
  // Open MPI; MPICH, Intel MPI and Flux; a step of Slurm, but not its batch script.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* size = std::getenv(name)) return std::atoi(size);
  }
  // These tell no size, so MPI has to.
  const bool has_rank =
      std::getenv("PMIX_RANK") != nullptr || std::getenv("PALS_RANKID") != nullptr;
  return has_rank ? -1 : 0;
}

}  // namespace memstrata
