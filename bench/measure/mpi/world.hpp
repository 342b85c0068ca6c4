#pragma once

#include <optional>
#include <string>
#include <vector>

namespace memstrata {

// The processes that a launcher started together. Without a launcher it is this one, and MPI is
// never started. Rank 0 speaks and the others answer, and no wait is without a deadline.
class World {
 public:
  // Throws UsageError if several processes were started that cannot reach each other.
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();  // NOLINT(performance-trivially-destructible): only in a build without MPI.

  int rank() const { return rank_; }
  int size() const { return size_; }
  int local_rank() const { return local_rank_; }  // among those on this host
  int local_size() const { return local_size_; }

  // For rank 0. The answers are by rank, and empty for a rank that gave none in time.
  void tell(const std::string& message) const;
  std::vector<std::optional<std::string>> collect(std::string own, double timeout_seconds) const;

  // For the others. `listen` gives nothing if rank 0 said nothing in time.
  std::optional<std::string> listen(double timeout_seconds) const;
  void answer(const std::string& message) const;

  // Ends all processes.
  [[noreturn]] void abort(int exit_code) const;

 private:
  [[maybe_unused]] bool started_ = false;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
};

// Returns whether a World of several processes has started.
bool is_mpi_job();

// How many processes the launcher says it has started; 0 without one, and -1 if it does not say.
int launched_processes();

}  // namespace memstrata
