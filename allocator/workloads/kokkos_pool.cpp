#include <bit>

#include "allocator/workloads/fill.hpp"
#include "core/base/stopwatch.hpp"
#include "core/kokkos/kokkos.hpp"

namespace memstrata::alloc {
namespace {

using Pool = Kokkos::MemoryPool<Exec>;

struct PoolAllocator {
  Pool pool;
  KOKKOS_INLINE_FUNCTION void* malloc(std::int64_t bytes) const { return pool.allocate(bytes); }
  KOKKOS_INLINE_FUNCTION void free(void* block, std::int64_t bytes) const {
    pool.deallocate(block, bytes);
  }
};

template <class Function>
struct Summand {
  Function function;
  KOKKOS_INLINE_FUNCTION void operator()(Index i, Index& sum) const { sum += function(i); }
};

class TestedPool {
 public:
  using Allocator = PoolAllocator;
  static int lanes() { return on_gpu ? Teams::vector_length_max() : 1; }

  explicit TestedPool(const Case& test) : case_(test) { renew(); }

  Allocator allocator() const { return {pool_}; }

  void renew() {
    const std::size_t largest = std::bit_ceil<std::size_t>(std::max(case_.size, most_mixed));
    pool_ = {};
    // A malloc may look at every superblock and at every block of one, so both must be few.
    const std::int64_t size = case_.size > 0 ? case_.size : most_mixed;
    const std::int64_t wanted =
        std::min(case_.heap_size / 512, std::max(size * 4096, case_.heap_size / 8192));
    const std::size_t superblock =
        std::clamp<std::size_t>(std::bit_floor<std::size_t>(wanted), largest, 1 << 24);
    // Kokkos would round the size up.
    pool_ = Pool(Memory(), case_.heap_size / superblock * superblock, 16, largest, superblock);
  }

  Problem leak() const {
    Pool::usage_statistics usage{};
    pool_.get_usage_statistics(usage);
    if (usage.consumed_blocks == 0) return {};
    return "the pool has " + std::to_string(usage.consumed_blocks) + " blocks after the last free";
  }

  template <class T>
  std::shared_ptr<T[]> array(Index count) const {
    const auto bytes = allocate<char>("Alloc::table", count * Index{sizeof(T)});
    return {reinterpret_cast<T*>(bytes.data()), [bytes](T*) {}};
  }

  template <class Function>
  void run(const char* label, Index count, const Function& function) const {
    Kokkos::parallel_for(label, Range(0, count), function);
    Exec().fence();
  }

  template <class Function>
  double time(const char* label, Index count, const Function& function) const {
    const Stopwatch stopwatch;
    run(label, count, function);
    return stopwatch.seconds();
  }

  template <class Function>
  Index sum(const char* label, Index count, const Function& function) const {
    Index total = 0;
    Kokkos::parallel_reduce(label, Range(0, count), Summand<Function>{function}, total);
    return total;
  }

 private:
  Case case_;
  Pool pool_;
};

}  // namespace

std::unique_ptr<Workload> create_on_kokkos_pool(const Case& test) {
  return make_workload<TestedPool>(test);
}

}  // namespace memstrata::alloc
