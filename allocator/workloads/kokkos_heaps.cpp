#include <bit>
#include <cstdlib>

#include "allocator/workloads/own_heap.hpp"
#include "allocator/workloads/workloads.hpp"
#include "core/base/stopwatch.hpp"
#include "core/kokkos/kokkos.hpp"
#include "memstrata/kokkos_heap.hpp"

// These heaps are tested with Kokkos kernels, on the backend's device.
namespace memstrata::alloc {
namespace {

template <class Function>
struct Summand {
  Function function;
  KOKKOS_INLINE_FUNCTION void operator()(Index i, Index& sum) const { sum += function(i); }
};

struct Scan {
  const Index* from;
  Index* to;
  KOKKOS_INLINE_FUNCTION void operator()(Index i, Index& sum, bool writes) const {
    if (writes) to[i] = sum;
    sum += from[i];
  }
};

// The part of a TestedHeap that runs Kokkos kernels.
class KokkosLauncher {
 public:
  static int lanes() { return on_gpu ? Teams::vector_length_max() : 1; }

  template <class T>
  std::shared_ptr<T[]> array(Index count) const {
    const auto bytes = allocate<char>("Alloc::table", count * Index{sizeof(T)});
    return {reinterpret_cast<T*>(bytes.data()), [bytes](T*) {}};
  }

  template <class T>
  std::shared_ptr<T[]> upload(std::span<const T> values) const {
    auto copy = array<T>(std::ssize(values));
    Kokkos::deep_copy(Array<T>(copy.get(), values.size()),
                      Array<const T, Kokkos::HostSpace>(values.data(), values.size()));
    return copy;
  }

  double scan(const Index* from, Index* to, Index count) const {
    const Stopwatch stopwatch;
    Kokkos::parallel_scan("Alloc::scan", Range(0, count), Scan{from, to});
    Exec().fence();
    return stopwatch.seconds();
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
};

using Pool = Kokkos::MemoryPool<Exec>;

struct PoolAllocator {
  Pool pool;
  std::int64_t largest;  // The pool aborts on a larger request.
  KOKKOS_INLINE_FUNCTION void* malloc(std::int64_t bytes) const {
    return bytes > largest ? nullptr : pool.allocate(bytes);
  }
  KOKKOS_INLINE_FUNCTION void free(void* block, std::int64_t bytes) const {
    pool.deallocate(block, bytes);
  }
};

class TestedPool : public KokkosLauncher {
 public:
  using Allocator = PoolAllocator;

  explicit TestedPool(const AllocConfig& test) : config_(test) { renew(); }

  Allocator allocator() const { return {pool_, static_cast<Index>(pool_.max_block_size())}; }
  double creation_seconds() const { return creation_seconds_; }

  void renew() {
    const std::size_t largest =
        std::bit_ceil<std::size_t>(std::max({config_.size, config_.largest, most_mixed}));
    pool_ = {};
    const Stopwatch creation;
    // A malloc may look at every superblock and at every block of one, so both must be few.
    const std::int64_t size = config_.size > 0 ? config_.size : most_mixed;
    const std::int64_t wanted =
        std::min(config_.heap_size / 512, std::max(size * 4096, config_.heap_size / 8192));
    const std::size_t superblock =
        std::max(largest, std::min<std::size_t>(std::bit_floor<std::size_t>(wanted), 1 << 24));
    const std::size_t least = std::max<std::size_t>(16, superblock >> 20);
    // The size is rounded down here, since Kokkos would round it up.
    pool_ = Pool(Memory(), config_.heap_size / superblock * superblock, least, largest, superblock);
    Exec().fence();
    creation_seconds_ = creation.seconds();
  }

  Problem leak() const {
    Pool::usage_statistics usage{};
    pool_.get_usage_statistics(usage);
    if (usage.consumed_blocks == 0) return {};
    return "the pool has " + std::to_string(usage.consumed_blocks) + " blocks after the last free";
  }

 private:
  AllocConfig config_;
  Pool pool_;
  double creation_seconds_ = 0;
};

// This is a template so that a GPU backend compiles nothing of it.
template <class Launcher>
class TestedSystemHeap : public Launcher {
 public:
  struct Allocator {
    KOKKOS_INLINE_FUNCTION void* malloc(std::int64_t bytes) const { return ::malloc(bytes); }
    KOKKOS_INLINE_FUNCTION void free(void* block, std::int64_t /*bytes*/) const { ::free(block); }
  };

  explicit TestedSystemHeap(const AllocConfig& /*test*/) {}

  // The process has only this heap, and its other code allocates there too. So the cases that need
  // a new heap are skipped, and a leak cannot be seen.
  static Allocator allocator() { return {}; }
  static void renew() {}
  static double creation_seconds() { return 0; }
  static Problem leak() { return {}; }
};

}  // namespace

std::unique_ptr<Workload> create_on_backend(const AllocConfig& test) {
  if constexpr (!on_gpu) {
    if (test.heap == HeapKind::system) return make_workload<TestedSystemHeap<KokkosLauncher>>(test);
    if (test.heap == HeapKind::memstrata) {
      return make_workload<TestedOwnHeap<KokkosHeap<Memory>, KokkosLauncher>>(test);
    }
  }
  return make_workload<TestedPool>(test);
}

}  // namespace memstrata::alloc
