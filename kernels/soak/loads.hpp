#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "core/family/workload.hpp"
#include "core/kokkos/placed.hpp"

// The loads that a case of Soak puts on one device. Each checks all of its own results.
namespace memstrata::soak {

// What a load has done in some time.
struct Tally {
  double amount = 0;  // It counts bytes, or floating-point operations.
  double seconds = 0;
  double errors = 0;  // It counts wrong words, or wrong checksums.

  Tally& operator+=(const Tally& more) {
    amount += more.amount;
    seconds += more.seconds;
    errors += more.errors;
    return *this;
  }
};

// A load that occupies the device's cores, in launches of a few milliseconds.
struct KernelLoad {
  double amount = 0;             // One launch does this much.
  std::function<void()> launch;  // It waits for the kernel.
  // Returns the errors since the last call. At least one launch must lie between two calls.
  std::function<std::int64_t()> take_errors;
};

// A load that runs on a GPU's copy engines, beside its kernels.
struct LinkLoad {
  std::function<void(double seconds)> start;  // It enqueues copies for about that long.
  std::function<Tally()> finish;              // It waits for them, and checks the data.
};

struct MemoryConfig {
  std::int64_t bytes = 0;
  std::int64_t launch_bytes = 0;  // One launch rewrites at most this much of it.
  int threads = 1;                // On a CPU, each of these owns a contiguous share.
  Placement placement;
  std::uint64_t seed = 0;
};

struct ArithmeticConfig {
  std::int64_t items = 0;    // One launch computes this many checksums.
  int steps = 0;             // Each takes this many steps, which is a multiple of 64 up to 4096.
  int threads = 1;           // On a CPU, these share the items.
  bool uses_doubles = true;  // Where a GPU has few units for them, the others would wait and cool.
  std::uint64_t seed = 0;
};

// Each kernel is compiled for the CPU and for the GPU, as core/kokkos/form.hpp explains.
inline namespace for_cpu {
KernelLoad create_memory_load(const MemoryConfig& config);
KernelLoad create_arithmetic_load(const ArithmeticConfig& config);
}  // namespace for_cpu
inline namespace for_gpu {
KernelLoad create_memory_load(const MemoryConfig& config);
KernelLoad create_arithmetic_load(const ArithmeticConfig& config);
}  // namespace for_gpu

// Copies blocks of `bytes` between the current GPU and the host, or else its `peer`. Throws
// Unavailable if that GPU admits no second process. It is defined only in a build with CUDA.
LinkLoad create_link_load(std::int64_t bytes, std::optional<int> peer, std::uint64_t seed);

// A link load has this many buffers at its far end, and twice as many on its own GPU.
inline constexpr int link_relays = 2;

}  // namespace memstrata::soak
