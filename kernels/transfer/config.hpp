#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"

namespace memstrata::transfer {

enum class Direction { h2d, d2h, both, d2d, peer, exchange };
enum class Memory { pinned, pageable, managed, device };

// A sequence of copies that one GPU makes in one direction, which is h2d, d2h, d2d or peer.
struct Route {
  Direction direction = Direction::h2d;
  int gpu = 0;
  std::vector<int> peers;        // A pass of direction=peer copies to each of these in turn.
  std::optional<int> numa_node;  // The host's buffer should lie on this node.
};

// The parameters of one case of Transfer.
struct CopyConfig {
  Direction direction = Direction::h2d;
  std::int64_t size = 0;
  bool by_kernel = false;
  Memory memory = Memory::pinned;
  Device device;
  std::uint64_t seed = 0;
  // The host's buffer must lie on this NUMA node.
  std::optional<int> memory_node;
  // The program keeps this GPU's context. `device` may be another GPU.
  int home_gpu = 0;
  // A case that names its GPU keeps its other contexts too, as a sweep over all GPUs needs.
  bool keeps_contexts = false;
  // With traffic=all, these GPUs make the same copies while those of `device` are timed.
  std::vector<Device> busy_gpus;

  // Returns whether the driver would move the host's pages to the GPU, after which no copy crosses
  // the link. With HMM or on GH200, pageable memory that a kernel touches moves like managed
  // memory.
  bool pages_can_migrate() const {
    return memory == Memory::managed ||
           (memory == Memory::pageable && by_kernel && device.pageable_access);
  }
};

// Each timed route is measured while all other routes are busy, and the rates are added.
struct Routes {
  std::vector<Route> timed;
  std::vector<Route> background;
};

Routes routes_of(const CopyConfig& transfer);

// Adds up the seconds of each timed route over batches of copies, and gives one time for all.
class LaneTimes {
 public:
  // Returns by how much the joint time grew. The batches' own joint times would add up to less
  // wherever the routes take turns at being slow, and so give more than the sum of their rates.
  double add(const std::vector<double>& batch) {
    seconds_.resize(batch.size());
    double rates = 0;
    for (std::size_t lane = 0; lane < batch.size(); ++lane)
      rates += 1 / (seconds_[lane] += batch[lane]);
    const double before = joint_;
    joint_ = static_cast<double>(batch.size()) / rates;
    return joint_ - before;
  }

  double of_lane(std::size_t lane) const { return seconds_.at(lane); }

 private:
  std::vector<double> seconds_;
  double joint_ = 0;  // In this time, the sum of the routes' rates would move all their bytes.
};

std::unique_ptr<Workload> create_workload(const CopyConfig& transfer);

}  // namespace memstrata::transfer
