#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>

#include "bench/mpi/world.hpp"

namespace memstrata {
namespace {

// `srun --pty bash` leaves its step's variables to every command typed into that shell. A task that
// a launcher starts from there inherits SLURM_PTY_PORT too, but has no terminal.
bool typed_into_slurm_shell() {
  const char* task = std::getenv("SLURM_TASK_PID");
  const bool is_the_task = task != nullptr && task == std::to_string(getpid());
  return std::getenv("SLURM_PTY_PORT") != nullptr && !is_the_task &&
         std::ifstream("/dev/tty").is_open();
}

}  // namespace

int launched_processes() {
  if (const char* size = std::getenv("OMPI_COMM_WORLD_SIZE")) return std::atoi(size);
  // Slurm can set the others, but only the mpiexec of MPICH and Intel MPI sets this one.
  if (std::getenv("MPI_LOCALNRANKS") == nullptr && typed_into_slurm_shell()) return 0;
  // MPICH, Intel MPI and Flux; a step of Slurm, but not its batch script.
  for (const char* name : {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* size = std::getenv(name)) return std::atoi(size);
  }
  // These tell no size, so MPI has to.
  const bool has_rank =
      std::getenv("PMIX_RANK") != nullptr || std::getenv("PALS_RANKID") != nullptr;
  return has_rank ? -1 : 0;
}

}  // namespace memstrata
