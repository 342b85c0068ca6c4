#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <vector>

// Models how long copies take. No real time passes.
namespace memstrata::stand_in {

// Stands for the host's memory where a GPU's number is expected.
inline constexpr int host = -1;

// One direction of a link or of a switch, or a GPU's memory. Copies that use it at the same time
// get equal shares.
struct Resource {
  std::string name;
  double bytes_per_second = 0;
};

// Returns what a copy uses. Between GPUs without peer access, it goes through the host's memory.
std::span<const Resource> resources_of_copy(int from, int to, bool has_peer_access);

// One piece of a stream's work.
struct Operation {
  double bytes = 0;
  std::span<const Resource> resources;
  std::function<void(double seconds)> when_done;  // It may be empty.
};

using Queue = std::deque<Operation>;

// Empties the queues, which all start at the same moment.
void run_queues(const std::vector<Queue*>& queues);

}  // namespace memstrata::stand_in
