#include <cstdlib>

#include "allocator/workloads/fill.hpp"
#include "allocator/workloads/launcher.cuh"
#include "allocator/workloads/own_context.hpp"

namespace memstrata::alloc {
namespace {

// Its heap belongs to the context, which is new whenever a new heap is needed.
class TestedCudaHeap : public Launcher {
 public:
  struct Allocator {
    MEMSTRATA_PORTABLE void* malloc(std::int64_t bytes) const { return ::malloc(bytes); }
    MEMSTRATA_PORTABLE void free(void* block, std::int64_t /*bytes*/) const { ::free(block); }
  };

  explicit TestedCudaHeap(const Case& /*test*/) {}

  Allocator allocator() const { return {}; }
  void renew() const {}
  Problem leak() const { return {}; }  // CUDA does not tell what its heap holds.
};

}  // namespace

std::unique_ptr<Workload> create_on_cuda_heap(const Case& test) {
  return in_own_context(test, make_workload<TestedCudaHeap>);
}

}  // namespace memstrata::alloc
