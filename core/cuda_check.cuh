#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace memstrata::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, which would otherwise fail the next case too.
  throw std::runtime_error(std::string("CUDA failed ") + action + ": " +
                           cudaGetErrorString(status));
}

}  // namespace memstrata::cuda
