#include "memstrata/device_heap.cuh"

#include "allocator/workloads/launcher.cuh"
#include "allocator/workloads/own_heap.hpp"
#include "allocator/workloads/workloads.hpp"

namespace memstrata::alloc {

std::unique_ptr<Workload> create_on_device_heap(const AllocConfig& test) {
  return make_workload<TestedOwnHeap<DeviceHeap, Launcher>>(test);
}

}  // namespace memstrata::alloc
