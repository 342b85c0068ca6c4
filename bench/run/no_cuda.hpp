#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "bench/measure/mpi/protocol.hpp"
#include "bench/results/results.hpp"

// A node whose GPUs are listed although CUDA cannot start is faulty, so a check of the node must
// say so in its file and its exit code.
namespace memstrata {

// Its text is CUDA's own message.
struct NoCuda : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws NoCuda if the options ask for a check of the node and CUDA cannot start. With a `device`,
// CUDA must also be able to start a context there.
void require_cuda(const Options& options, std::optional<int> device = {});

// Returns the results of such a check on rank 0, which have a context and no cases.
Results results_without_cuda(const NoCuda& error, Leader& leader, const Options& options);

// Returns the state of a rank other than 0 that `error` kept from starting.
Follower follower_without_backend(const std::exception& error);

}  // namespace memstrata
