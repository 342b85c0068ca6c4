#pragma once

// A multiprocessor of an H100 has 228 KiB of shared memory, but Kokkos 4 refuses to launch a team
// with more than 48 KiB. Its sums over vector lanes also take a warp's groups of lanes one after
// another. So on CUDA this header launches the teams itself, on Kokkos' stream. On other backends
// they are Kokkos' own teams.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

#include "core/kokkos/kokkos.hpp"

#ifdef MEMSTRATA_BACKEND_CUDA
#include "core/cuda/check.cuh"
#endif

namespace memstrata {
inline namespace MEMSTRATA_FORM {

// Describes a launch. A team's threads form groups of `lanes`, which is a power of two up to the
// width of a warp. large_team_scratch in core/machine/gpu_facts.hpp is the limit of the scratch.
struct LargeTeams {
  int teams = 0;
  int threads = 0;  // This counts all lanes of a team, and is a multiple of the warp's width.
  int lanes = 1;
  Index scratch_bytes = 0;
};

// Kernels take their sizes in 32 bits, and their numbers of lanes as logarithms.
KOKKOS_INLINE_FUNCTION std::uint32_t narrow(Index size) { return static_cast<std::uint32_t>(size); }
inline std::uint32_t log2_of(int lanes) { return narrow(std::countr_zero(narrow(lanes))); }

struct alignas(16) ScratchWord {
  std::byte bytes[16];
};

#ifdef MEMSTRATA_BACKEND_CUDA

class LargeTeam {
 public:
  // A kernel may use other numbers of lanes than its launch names.
  static constexpr bool takes_any_lanes = true;

  __device__ std::uint32_t number() const { return blockIdx.x; }
  __device__ void barrier() const { __syncthreads(); }

  // Returns the number of the thread's group within the team.
  __device__ std::uint32_t group(std::uint32_t log_lanes = 0) const {
    return threadIdx.x >> log_lanes;
  }

  template <class T>
  __device__ T* scratch() const {
    extern __shared__ ScratchWord large_team_scratch_words[];
    return reinterpret_cast<T*>(large_team_scratch_words);
  }

  // Calls visit(lane) for each lane of the group.
  template <class Visit>
  __device__ void each_lane(std::uint32_t log_lanes, const Visit& visit) const {
    visit(threadIdx.x & ((1U << log_lanes) - 1));
  }

  // Stores the sum of part(lane) over the group, unless `result` is null. A warp's groups must all
  // call this together.
  template <class T, class Part>
  __device__ void store_sum(std::uint32_t log_lanes, T* result, const Part& part) const {
    const std::uint32_t lane = threadIdx.x & ((1U << log_lanes) - 1);
    T sum = part(lane);
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t step = (1U << log_lanes) / 2; step > 0; step /= 2) sum += across(sum, step);
    if (lane == 0 && result != nullptr) *result = sum;
  }

 private:
  template <class T>
  __device__ static T across(T value, std::uint32_t step) {
    if constexpr (std::is_arithmetic_v<T>) {
      return __shfl_xor_sync(~0U, value, step);
    } else {
      return {across(value.real(), step), across(value.imag(), step)};
    }
  }
};

template <int MostThreads, int Resident, class Kernel>
__global__ __launch_bounds__(MostThreads, Resident) void run_large_team(const Kernel kernel) {
  kernel(LargeTeam());
}

#define MEMSTRATA_TEAM_FUNCTION __device__ __forceinline__

#else

// This has the same members as CUDA's.
struct LargeTeam {
  static constexpr bool takes_any_lanes = false;

  const Team& team;
  ScratchWord* words;

  KOKKOS_INLINE_FUNCTION std::uint32_t number() const { return team.league_rank(); }
  KOKKOS_INLINE_FUNCTION void barrier() const { team.team_barrier(); }
  KOKKOS_INLINE_FUNCTION std::uint32_t group(std::uint32_t /*log_lanes*/ = 0) const {
    return team.team_rank();
  }

  template <class T>
  KOKKOS_INLINE_FUNCTION T* scratch() const {
    return reinterpret_cast<T*>(words);
  }

  template <class Visit>
  KOKKOS_INLINE_FUNCTION void each_lane(std::uint32_t log_lanes, const Visit& visit) const {
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, 1U << log_lanes), visit);
  }

  template <class T, class Part>
  KOKKOS_INLINE_FUNCTION void store_sum(std::uint32_t log_lanes, T* result,
                                        const Part& part) const {
    T sum(0);
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, 1U << log_lanes),
        [&](std::uint32_t lane, T& own) { own += part(lane); }, sum);
    if (result != nullptr) Kokkos::single(Kokkos::PerThread(team), [&] { *result = sum; });
  }
};

#define MEMSTRATA_TEAM_FUNCTION KOKKOS_FORCEINLINE_FUNCTION

#endif

// Calls kernel(LargeTeam) in each thread. With `Lean`, a thread has so few registers that a
// multiprocessor holds all the threads that it can. Kokkos Tools see a parallel_for.
template <bool Lean, class Kernel>
void launch_large_teams(const std::string& label, const LargeTeams& size, const Kernel& kernel) {
  if (size.teams == 0) return;
  using Policy = std::conditional_t<Lean, FullOccupancyTeams<max_gpu_team>, Teams>;
#ifdef MEMSTRATA_BACKEND_CUDA
  constexpr int resident = std::max(Policy::launch_bounds::minBperSM, 1U);
  const auto function = run_large_team<max_gpu_team, resident, Kernel>;
  const auto bytes = static_cast<int>(size.scratch_bytes);
  static int allowed_bytes = 0;
  if (bytes > allowed_bytes) {
    cuda::check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
                "to give a team its shared memory");
    allowed_bytes = bytes;
  }
  const Exec space;
  std::uint64_t id = 0;
  Kokkos::Tools::beginParallelFor(label, Kokkos::Tools::Experimental::device_id(space), &id);
  function<<<size.teams, size.threads, bytes, space.cuda_stream()>>>(kernel);
  Kokkos::Tools::endParallelFor(id);
  cuda::check(cudaGetLastError(), "to launch a kernel");
#else
  const Index words = divide_up(size.scratch_bytes, sizeof(ScratchWord));
  Policy policy(size.teams, size.threads / size.lanes, size.lanes);
  if (words > 0)
    policy.set_scratch_size(
        0, Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<ScratchWord>(words))));
  Kokkos::parallel_for(
      label, policy, KOKKOS_LAMBDA(const Team& team) {
        kernel(LargeTeam{team, words > 0 ? team_scratch<ScratchWord>(team, words) : nullptr});
      });
#endif
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata
