#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "core/base/errors.hpp"

namespace memstrata::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, which would otherwise fail the next case too.
  const std::string text = std::string("CUDA failed ") + action + ": " + cudaGetErrorString(status);
  // As when another process holds a GPU that is in exclusive-process mode.
  if (status == cudaErrorDevicesUnavailable) throw Unavailable(text);
  throw std::runtime_error(text);
}

// Runs a step on a GPU that a case only borrows. A failure of that GPU skips the case, so that it
// is not laid to the case's own GPU.
template <class Step>
auto borrowing(int gpu, const Step& step) {
  try {
    return step();
  } catch (const std::runtime_error& error) {
    throw Unavailable("GPU " + std::to_string(gpu) + " cannot be used: " + error.what());
  }
}

}  // namespace memstrata::cuda
