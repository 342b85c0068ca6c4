#include <cstdlib>

#include "allocator/workloads/launcher.cuh"
#include "allocator/workloads/native_heap.hpp"
#include "allocator/workloads/workloads.hpp"

namespace memstrata::alloc {
namespace {

// CUDA's heap belongs to the context, so a new heap needs a new context.
class TestedCudaHeap : public Launcher {
 public:
  struct Allocator {
    MEMSTRATA_PORTABLE void* malloc(std::int64_t bytes) const { return ::malloc(bytes); }
    MEMSTRATA_PORTABLE void free(void* block, std::int64_t /*bytes*/) const { ::free(block); }
  };

  // The first launch of a kernel that calls malloc makes the heap.
  explicit TestedCudaHeap(const AllocConfig& /*test*/) {
    const Stopwatch creation;
    run("Alloc::create", 0, TryBlock<Allocator>{{}, 1});
    creation_seconds_ = creation.seconds();
  }

  Allocator allocator() const { return {}; }
  void renew() const {}
  double creation_seconds() const { return creation_seconds_; }
  Problem leak() const { return {}; }  // CUDA does not tell what its heap holds.

 private:
  double creation_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Workload> create_on_cuda_heap(const AllocConfig& test) {
  return in_own_context(test.heap_size, test.needs_new_heaps(),
                        [test] { return make_workload<TestedCudaHeap>(test); });
}

}  // namespace memstrata::alloc
