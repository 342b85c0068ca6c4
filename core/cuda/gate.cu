#include "core/cuda/gate.cuh"

#include "core/cuda/device.hpp"

namespace memstrata::cuda {
namespace {

__global__ void hold(volatile Gate::Flags* flags) {
  const std::uint64_t deadline = global_time() + 5'000'000'000;
  while (flags->open == 0) {
    if (global_time() > deadline) {
      flags->expired = 1;
      return;
    }
  }
}

}  // namespace

Gate::Gate() : flags_(allocate<Flags>(Space::pinned, 1)) { flags_[0].expired = 0; }

void Gate::close(const Stream& stream) {
  flags_[0].open = 0;
  hold<<<1, 1, 0, stream.get()>>>(flags_.get());
  check_launches();
}

void Gate::open() { flags_[0].open = 1; }

void Gate::check_held() const {
  if (flags_[0].expired == 0) return;
  throw std::runtime_error(
      "the host could not enqueue work ahead of the GPU; does a profiler or "
      "CUDA_LAUNCH_BLOCKING make launches wait?");
}

}  // namespace memstrata::cuda
