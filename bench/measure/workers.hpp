#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "bench/measure/case_runner.hpp"
#include "bench/measure/messages.hpp"

// Kokkos serves one GPU in a process. So to run kernels on several GPUs, the program starts itself
// again for each of the others, and sends these workers the cases to measure.
namespace memstrata {

// Where a worker runs.
struct WorkerPlace {
  std::optional<int> gpu;
  std::string cpus;  // It may use these CPUs, such as "0-15".
  int threads = 1;   // Its host backend has this many.
};

// The first process's end of a worker. The worker never outlives this object or the process.
class Worker {
 public:
  Worker(const Options& options, const WorkerPlace& place);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Makes the worker start on these repetitions. At most a few dozen sendings may be unanswered.
  void send(const std::vector<Order>& orders);

  // Returns whether `receive` would not have to wait.
  bool has_answer() const;

  // Waits for the outcome of the next repetition. If the worker could not start, has died or gives
  // no answer in time, this and every later outcome is a failure that says so.
  Outcome receive();

 private:
  int end();

  double timeout_seconds_;
  pid_t process_ = 0;
  int socket_ = -1;
  Problem loss_;  // This says why no more outcomes will come.
};

// Returns where this process is to run if it is a worker, and binds it to those CPUs.
std::optional<WorkerPlace> take_worker_place();

// In a worker, these measure the orders until the first process has no more, or else answer each
// order with the reason that nothing can be measured.
void serve_orders(OrderReader& reader, CaseRunner& runner);
void refuse_orders(const Outcome& reason);

}  // namespace memstrata
