#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/family/workload.hpp"

namespace memstrata::alloc {

enum class Test { alloc, churn, fill, drift, write, work, graph };
enum class HeapKind { memstrata, cuda, kokkos };

inline constexpr std::int64_t least_mixed = 16;
inline constexpr std::int64_t most_mixed = 4096;

struct Case {
  Test test = Test::alloc;
  HeapKind heap = HeapKind::memstrata;
  std::int64_t size = 0;  // 0 for mixed
  std::int64_t threads = 0;
  std::int64_t heap_size = 0;
  bool cold = false;
  std::uint64_t seed = 0;
  std::int64_t largest = 0;  // block, where that is neither `size` nor a mixed one

  // Of Alloc.
  bool shuffled = false;
  bool one_lane = false;

  // Of AllocDrift.
  int steps = 0;
  int fill_percent = 100;
  int keep_percent = 0;

  // Of AllocGraph, in compressed rows, with a row for each thread.
  std::span<const std::uint32_t> offsets;
  std::span<const std::uint32_t> neighbours;

  bool needs_new_heaps() const { return cold || test == Test::fill || test == Test::drift; }

  std::int64_t drift_blocks(int step) const {
    return heap_size / (size << step) * fill_percent / 100;
  }

  // What AllocFill churns at before its second fill.
  std::int64_t other_size() const { return size >= 128 && size <= 512 ? 48 : 256; }
};

std::unique_ptr<Workload> create_on_device_heap(const Case& test);
std::unique_ptr<Workload> create_on_cuda_heap(const Case& test);
std::unique_ptr<Workload> create_on_kokkos_pool(const Case& test);

}  // namespace memstrata::alloc
