// Shows the first real GPU as two, so that a machine with one can run kernels in a worker and copy
// between "two" GPUs. NVML does not know the second, whose UUID differs in one bit.

#include <cuda_runtime_api.h>
#include <dlfcn.h>

namespace {

thread_local int current_ordinal = 0;

bool exists(int ordinal) { return ordinal == 0 || ordinal == 1; }

// An ordinal that does not exist stays invalid for the real runtime.
int real_ordinal(int ordinal) { return exists(ordinal) ? 0 : -1; }

}  // namespace

// The header's macros rename some functions, so the name is expanded before it is quoted.
#define MEMSTRATA_QUOTED(name) #name
#define MEMSTRATA_REAL(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, MEMSTRATA_QUOTED(name)))

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
  const cudaError_t status = MEMSTRATA_REAL(cudaGetDeviceCount)(count);
  if (status == cudaSuccess) *count = 2;
  return status;
}

cudaError_t cudaSetDevice(int device) {
  if (exists(device)) current_ordinal = device;
  return MEMSTRATA_REAL(cudaSetDevice)(real_ordinal(device));
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_ordinal;
  return cudaSuccess;
}

// Kokkos asks the driver for the device of its stream.
cudaError_t cuCtxGetDevice(int* device) { return cudaGetDevice(device); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  const cudaError_t status = MEMSTRATA_REAL(cudaGetDeviceProperties)(prop, real_ordinal(device));
  prop->uuid.bytes[0] = static_cast<char>(prop->uuid.bytes[0] ^ device);
  return status;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  return MEMSTRATA_REAL(cudaDeviceGetAttribute)(value, attr, real_ordinal(device));
}

cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device, int peerDevice) {
  *canAccessPeer = device != peerDevice ? 1 : 0;
  return cudaSuccess;
}

// The two share one context, which can already address all of its memory and must not end.
cudaError_t cudaDeviceEnablePeerAccess(int /*peerDevice*/, unsigned /*flags*/) {
  return cudaSuccess;
}
cudaError_t cudaDeviceDisablePeerAccess(int /*peerDevice*/) { return cudaSuccess; }
cudaError_t cudaDeviceReset() { return cudaSuccess; }
}
