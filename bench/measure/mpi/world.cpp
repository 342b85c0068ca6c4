#include "bench/measure/mpi/world.hpp"

#include <mpi.h>

#include <cstdlib>
#include <iostream>
#include <thread>
#include <utility>

#include "core/base/errors.hpp"
#include "core/base/stopwatch.hpp"

// An MPI call that fails ends the job, by MPI's default.
namespace memstrata {
namespace {

constexpr int tag = 0;

void send(const std::string& message, int rank) {
  MPI_Send(message.data(), static_cast<int>(message.size()), MPI_CHAR, rank, tag, MPI_COMM_WORLD);
}

// Sleeps between looks, so as to leave the cores to the ranks that are still measuring.
// MPI_ANY_SOURCE is replaced by the sender.
std::optional<std::string> receive(int& rank, const Stopwatch& waiting, double timeout_seconds) {
  for (;;) {
    int arrived = 0;
    MPI_Status status;
    MPI_Iprobe(rank, tag, MPI_COMM_WORLD, &arrived, &status);
    if (arrived != 0) {
      rank = status.MPI_SOURCE;
      int length = 0;
      MPI_Get_count(&status, MPI_CHAR, &length);
      std::string message(length, ' ');
      MPI_Recv(message.data(), length, MPI_CHAR, rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      return message;
    }
    if (waiting.seconds() > timeout_seconds) return {};
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

// With srun's default, --mpi=none, Open MPI 4 ends the process inside MPI_Init, and advises to
// rebuild it. An MPI that is linked to Slurm's own PMI library does start, so this is no error.
void warn_if_srun_offers_no_pmi() {
  const char* task = std::getenv("SLURM_PROCID");
  if (task == nullptr || task != std::string("0")) return;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMIX_RANK", "PALS_RANKID"}) {
    if (std::getenv(name) != nullptr) return;
  }
  std::cerr << "bench: warning: if MPI cannot start, give srun --mpi=pmix or --mpi=pmi2, or set "
               "SLURM_MPI_TYPE\n";
}

}  // namespace

World::World() {
  const int launched = launched_processes();
  if (launched == 0 || launched == 1) return;
  warn_if_srun_offers_no_pmi();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  if (size_ == 1 && launched > 1) {
    MPI_Finalize();
    throw UsageError(
        "several processes were launched, but MPI sees only this one; use the launcher of the MPI "
        "that bench was built with, or srun's --mpi option");
  }
  started_ = true;
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &local_rank_);
  MPI_Comm_size(host, &local_size_);
  MPI_Comm_free(&host);
}

World::~World() {
  if (started_) MPI_Finalize();
}

// Down a binary tree, so that the ranks of a large job still start together.
void World::tell(const std::string& message) const {
  for (const int child : {2 * rank_ + 1, 2 * rank_ + 2}) {
    if (child < size_) send(message, child);
  }
}

std::optional<std::string> World::listen(double timeout_seconds) const {
  int parent = (rank_ - 1) / 2;
  std::optional<std::string> message = receive(parent, Stopwatch(), timeout_seconds);
  if (message) tell(*message);
  return message;
}

void World::answer(const std::string& message) const { send(message, 0); }

std::vector<std::optional<std::string>> World::collect(std::string own,
                                                       double timeout_seconds) const {
  std::vector<std::optional<std::string>> answers(size_);
  answers.front() = std::move(own);
  const Stopwatch waiting;
  // In the order of arrival, so that MPI never searches its queue.
  for (int left = size_ - 1; left > 0; --left) {
    int rank = MPI_ANY_SOURCE;
    std::optional<std::string> message = receive(rank, waiting, timeout_seconds);
    if (!message) break;
    answers.at(rank) = std::move(message);
  }
  return answers;
}

void World::abort(int exit_code) const {
  if (started_) MPI_Abort(MPI_COMM_WORLD, exit_code);
  std::_Exit(exit_code);
}

bool is_mpi_job() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

}  // namespace memstrata
