#pragma once

// This header names the parts of Kokkos that we use, and hides how versions 3.4 to 5 differ.
// Only files that CMake lists under KOKKOS may include it.

#include <Kokkos_Core.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "core/base/sizes.hpp"
#include "core/kokkos/target.hpp"
#include "core/machine/host_memory.hpp"

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#define MEMSTRATA_DEVICE_CODE
#define MEMSTRATA_UNROLL _Pragma("unroll")
#define MEMSTRATA_NO_UNROLL _Pragma("unroll 1")
#else
#define MEMSTRATA_UNROLL
#define MEMSTRATA_NO_UNROLL
#endif

namespace memstrata {
inline namespace MEMSTRATA_FORM {

// Translates an option that Kokkos renamed in 3.7 for the version at hand.
inline std::string kokkos_option(const std::string& argument) {
#if KOKKOS_VERSION < 30700
  for (const auto& [now, then] : {std::pair("--kokkos-num-threads=", "--kokkos-threads="),
                                  std::pair("--kokkos-tools-libs=", "--kokkos-tools-library=")}) {
    if (argument.starts_with(now)) return then + argument.substr(argument.find('=') + 1);
  }
#endif
  return argument;
}

using Index = std::int64_t;
template <class Space = Exec>
using RangeOn = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;
using Range = RangeOn<>;

// The bound keeps a kernel's registers few enough for the largest team.
inline constexpr int max_gpu_team = 1024;
using Teams = BoundedTeams<max_gpu_team>;
using Team = Teams::member_type;

// This policy has teams of at most `Threads`, with so few registers that a multiprocessor holds all
// the threads that it can. A kernel that waits on memory needs that occupancy. Other GPUs than
// these refuse the bound, or give it another meaning.
#if defined(KOKKOS_ARCH_VOLTA) || defined(KOKKOS_ARCH_AMPERE80) || defined(KOKKOS_ARCH_HOPPER) || \
    defined(KOKKOS_ARCH_BLACKWELL100)
template <int Threads>
using FullOccupancyTeams = BoundedTeams<Threads, 2048 / Threads>;
#else
template <int Threads>
using FullOccupancyTeams = BoundedTeams<Threads>;
#endif

// This space runs kernels on the host's CPUs. In a GPU build it is Kokkos' host backend.
using HostExec = std::conditional_t<on_gpu, Kokkos::DefaultHostExecutionSpace, Exec>;

// Returns a CPU policy with a team for each thread, and at least `least` teams, so that a team's
// number always means the same thread. Kernels that want fewer let the other teams return.
inline Teams team_per_thread(int least = 1) {
  return {on_gpu ? least : std::max<int>(least, Exec().concurrency()), 1};
}

template <class T, class Space = Memory>
using Array = Kokkos::View<T*, Space>;

// Allocates without touching the memory, so that the kernel which fills it places its pages.
template <class View, class... Extents>
View allocate_view(const std::string& label, Extents... extents) {
  View view(Kokkos::view_alloc(Kokkos::WithoutInitializing, label),
            static_cast<std::size_t>(extents)...);
  if (std::is_same_v<typename View::memory_space, Kokkos::HostSpace>) {
    prefer_huge_pages(view.data(), view.span() * sizeof(typename View::value_type));
  }
  return view;
}

template <class T, class Space = Memory>
Array<T, Space> allocate(const std::string& label, Index count) {
  return allocate_view<Array<T, Space>>(label, count);
}

// Allocates an array that starts on a multiple of `alignment` bytes.
template <class T>
Array<T> allocate_at_multiple(const std::string& label, Index count, Index alignment) {
  if (count == 0) return allocate<T>(label, count);
  constexpr Index bytes = sizeof(T);
  const auto padded = allocate<T>(label, count + alignment / bytes);
  const auto past = static_cast<Index>(reinterpret_cast<std::uintptr_t>(padded.data()) % alignment);
  const Index first = (alignment - past) / bytes;
  return Kokkos::subview(padded, std::pair(first, first + count));
}

// Allocates an aligned array on a GPU, and a plain one on a CPU. Kokkos' own arrays start after a
// header of 128 bytes, which costs an H100's DRAM 1% in reads and 3% in scatters.
template <class T>
Array<T> allocate_aligned(const std::string& label, Index count, Index alignment = 4 * kib) {
  return on_gpu ? allocate_at_multiple<T>(label, count, alignment) : allocate<T>(label, count);
}

// Returns the seconds in which the device does that many passes, launched back to back.
template <class Pass>
double time_passes(int passes, const Pass& pass) {
  Exec().fence();
  const Kokkos::Timer timer;
  for (int n = 0; n < passes; ++n) pass();
  Exec().fence();
  return timer.seconds();
}

// Asks a CPU to start loading a line. A GPU hides latency with threads instead.
KOKKOS_FORCEINLINE_FUNCTION void prefetch([[maybe_unused]] const void* address) {
#ifndef MEMSTRATA_DEVICE_CODE
  __builtin_prefetch(address, 0, 2);
#endif
}

// Calls the function for each index, unrolled, in code that also runs on a GPU.
template <int Count, class Function>
KOKKOS_FORCEINLINE_FUNCTION void for_each_of(const Function& function) {
  if constexpr (Count > 1) for_each_of<Count - 1>(function);
  function(Count - 1);
}

// Returns `count` elements of the team's fastest scratch, which is shared memory on a GPU.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T* team_scratch(const Team& team, std::size_t count) {
  void* memory = team.team_scratch(0).get_shmem_aligned(count * sizeof(T), alignof(T));
#ifdef __CUDA_ARCH__
  __builtin_assume(__isShared(memory));  // Else the loads are generic ones, which are slower.
#endif
  return static_cast<T*>(memory);
}

template <class T>
std::size_t team_scratch_bytes(Index count) {
  return static_cast<std::size_t>(count) * sizeof(T) + alignof(T);
}

// Returns the most that team_scratch can give, whatever the alignment and the size of the team.
inline Index most_team_scratch() { return Teams::scratch_size_max(0) - 64; }

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata
