#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <set>

// Holds what the two halves of the stand-in for the CUDA runtime share. devices.cpp has the
// devices, their contexts and the errors. work.cpp has memory, streams, events and kernels.
namespace memstrata::stand_in {

// This process's context on one GPU.
struct Context {
  int gpu = 0;
  cudaError_t sticky_error = cudaSuccess;  // It fails every later call, until a reset.
  std::set<int> peers;                     // Access to these GPUs has been enabled.
};

// Ends the running call of the runtime with `error`, unless the condition holds.
void require(bool condition, cudaError_t error);

// Runs the body of a function of the runtime under one lock. An error also becomes the calling
// thread's last error.
cudaError_t api_call(const std::function<void()>& body);

// These return a context, which they start if need be.
Context& context_on(int gpu);
Context& current_context();

// Destroys the memory, streams and events of a context.
void destroy_resources(int gpu);

}  // namespace memstrata::stand_in
