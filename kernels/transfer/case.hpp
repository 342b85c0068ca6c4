#pragma once

#include <cstdint>
#include <memory>

#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"

namespace memstrata::transfer {

enum class Direction { h2d, d2h, both, d2d, peer };
enum class Memory { pinned, pageable, managed, device };

struct Case {
  Direction direction = Direction::h2d;
  std::int64_t size = 0;
  bool by_kernel = false;
  Memory memory = Memory::pinned;
  Device device;
  std::uint64_t seed = 0;
  std::optional<int> memory_node;  // where the host's buffer must lie
  int home_gpu = 0;                // whose context the program keeps; `device` may be another
  bool names_gpu = false;          // as in a sweep over all GPUs, which keeps their contexts too

  // Whether the driver would move the host's pages to the GPU, after which no copy crosses the
  // link. With HMM or on GH200, pageable memory that a kernel touches moves like managed memory.
  bool pages_can_migrate() const {
    return memory == Memory::managed ||
           (memory == Memory::pageable && by_kernel && device.pageable_access);
  }
};

std::unique_ptr<Workload> create_workload(const Case& transfer);

}  // namespace memstrata::transfer
