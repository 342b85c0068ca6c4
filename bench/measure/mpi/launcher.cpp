#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>

#include "bench/measure/mpi/world.hpp"

namespace memstrata {
namespace {

int to_count(const char* text) { return static_cast<int>(std::strtol(text, nullptr, 10)); }

// `srun --pty bash` leaves its step's variables to every command typed into that shell. A task that
// a launcher starts from there inherits SLURM_PTY_PORT too, but has no terminal.
bool typed_into_slurm_shell() {
  const char* task = std::getenv("SLURM_TASK_PID");
  const bool is_the_task = task != nullptr && task == std::to_string(getpid());
  return std::getenv("SLURM_PTY_PORT") != nullptr && !is_the_task &&
         std::ifstream("/dev/tty").is_open();
}

// sbatch, typed into that shell, hands those variables on to its script. Only the title of the
// script's parent, "slurmstepd: [17.batch]", tells it from a task of a step.
bool submitted_from_slurm_shell() {
  const char* task = std::getenv("SLURM_TASK_PID");
  if (task == nullptr || std::getenv("SLURM_PTY_PORT") == nullptr) return false;
  std::ifstream status(std::string("/proc/") + task + "/status");
  std::string word;
  while (status >> word && word != "PPid:") {
  }
  if (!(status >> word)) return false;
  std::ifstream parent("/proc/" + word + "/cmdline");
  std::string title;
  std::getline(parent, title, '\0');
  return title.starts_with("slurmstepd") && title.find(".batch]") != std::string::npos;
}

}  // namespace

int launched_processes() {
  if (const char* size = std::getenv("OMPI_COMM_WORLD_SIZE")) return to_count(size);
  // Slurm can set the others, but only the mpiexec of MPICH and Intel MPI sets this one.
  const bool by_mpiexec = std::getenv("MPI_LOCALNRANKS") != nullptr;
  if (!by_mpiexec && submitted_from_slurm_shell()) return 0;
  if (!by_mpiexec && typed_into_slurm_shell()) {
    // A wrapper that `srun --pty` starts looks the same, and then the other tasks wait in vain.
    const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
    if (tasks != nullptr && tasks != std::string("1")) {
      std::cerr << "bench: in a shell from srun --pty it runs alone; for a job, use srun bench\n";
    }
    return 0;
  }
  // MPICH, Intel MPI and Flux; a step of Slurm, but not its batch script.
  for (const char* name : {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* size = std::getenv(name)) return to_count(size);
  }
  // These tell no size, so MPI has to.
  const bool has_rank =
      std::getenv("PMIX_RANK") != nullptr || std::getenv("PALS_RANKID") != nullptr;
  return has_rank ? -1 : 0;
}

}  // namespace memstrata
