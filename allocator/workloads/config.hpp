#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/family/workload.hpp"

namespace memstrata::alloc {

enum class Test { alloc, churn, fill, drift, write, work, graph };
enum class HeapKind { memstrata, cuda, kokkos, system };

inline constexpr std::int64_t least_mixed = 16;
inline constexpr std::int64_t most_mixed = 4096;

// The parameters of one case of Alloc or a related family.
struct AllocConfig {
  Test test = Test::alloc;
  HeapKind heap = HeapKind::memstrata;
  std::int64_t size = 0;  // 0 means mixed sizes.
  std::int64_t threads = 0;
  std::int64_t heap_size = 0;
  bool cold = false;
  std::uint64_t seed = 0;
  std::int64_t largest = 0;  // This is the size of the largest block.

  // Only Alloc uses these.
  bool shuffled = false;
  bool one_lane = false;

  // Only AllocDrift uses these.
  int steps = 0;
  int fill_percent = 100;
  int keep_percent = 0;

  // This is AllocGraph's graph in CSR form, with a row for each thread.
  std::span<const std::uint32_t> offsets;
  std::span<const std::uint32_t> neighbours;
  bool by_edge = false;  // The lists grow by one edge at a time, and not in batches.

  bool needs_new_heaps() const { return cold || test == Test::fill || test == Test::drift; }

  std::int64_t drift_blocks(int step) const {
    return heap_size / (size << step) * fill_percent / 100;
  }

  // Returns the block size at which AllocFill churns before its second fill.
  std::int64_t other_size() const { return size >= 128 && size <= 512 ? 48 : 256; }
};

std::unique_ptr<Workload> create_on_device_heap(const AllocConfig& test);
std::unique_ptr<Workload> create_on_cuda_heap(const AllocConfig& test);
std::unique_ptr<Workload> create_on_backend(const AllocConfig& test);

}  // namespace memstrata::alloc
