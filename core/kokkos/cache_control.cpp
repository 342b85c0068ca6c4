#include "core/kokkos/cache_control.hpp"

#include "core/base/errors.hpp"
#include "core/base/random.hpp"
#include "core/cuda/device.hpp"
#include "core/kokkos/kokkos.hpp"

namespace memstrata {
namespace {

// Reads, so that dirty lines are written back now and none is left for the timed kernel to evict.
void read_all(const Array<std::uint64_t>& buffer) {
  std::uint64_t sum = 0;
  Kokkos::parallel_reduce(
      "flush_cache", Range(0, static_cast<Index>(buffer.size())),
      KOKKOS_LAMBDA(Index i, std::uint64_t & partial) { partial += buffer(i); }, sum);
}

}  // namespace

std::function<void()> make_cache_flusher(const Device& device) {
  const Index bytes = beyond_cache * device.last_cache_bytes();
  if (!device.knows_caches())
    throw UsageError("--flush-cache: the size of this device's caches is unknown");
  if (bytes > device.free_bytes / 2) throw UsageError("--flush-cache: too little memory is free");
  const auto buffer = allocate<std::uint64_t>("flush_cache::buffer", bytes / 8);
  const Random random(0, 0);
  Kokkos::parallel_for(
      "flush_cache::fill", Range(0, bytes / 8),
      KOKKOS_LAMBDA(Index i) { buffer(i) = random.bits(i); });
  return [buffer] { read_all(buffer); };
}

std::shared_ptr<void> fetch_single_sectors([[maybe_unused]] bool wanted) {
#ifdef MEMSTRATA_BACKEND_CUDA
  if (wanted) return std::make_shared<cuda::FetchGranularity>(32);
#endif
  return nullptr;
}

}  // namespace memstrata
