#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "tests/stand_in/node.hpp"
#include "tests/stand_in/runtime.hpp"

namespace memstrata::stand_in {
namespace {

struct Failure {
  cudaError_t error;
};

thread_local int current_ordinal = 0;
thread_local cudaError_t last_error = cudaSuccess;
std::map<int, Context> contexts;

// As in CUDA, the first call decides which GPUs the process sees.
const std::vector<int>& gpus() {
  static const std::vector<int> visible = visible_gpus();
  return visible;
}

int gpu_with_ordinal(int ordinal) {
  require(ordinal >= 0 && ordinal < std::ssize(gpus()), cudaErrorInvalidDevice);
  return gpus()[ordinal];
}

bool can_access(int gpu, int peer) {
  return gpu != peer && setting("peer_access", gpu) != 0 && setting("peer_access", peer) != 0;
}

// Returns the name and the text of an error.
std::pair<const char*, const char*> describe(cudaError_t error) {
#define MEMSTRATA_ERROR(name, text) \
  if (error == (name)) return {#name, text}
  MEMSTRATA_ERROR(cudaSuccess, "no error");
  MEMSTRATA_ERROR(cudaErrorInvalidValue, "invalid argument");
  MEMSTRATA_ERROR(cudaErrorMemoryAllocation, "out of memory");
  MEMSTRATA_ERROR(cudaErrorDevicesUnavailable, "CUDA-capable device(s) is/are busy or unavailable");
  MEMSTRATA_ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected");
  MEMSTRATA_ERROR(cudaErrorInvalidDevice, "invalid device ordinal");
  MEMSTRATA_ERROR(cudaErrorECCUncorrectable, "uncorrectable ECC error encountered");
  MEMSTRATA_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle");
  MEMSTRATA_ERROR(cudaErrorIllegalAddress, "an illegal memory access was encountered");
  MEMSTRATA_ERROR(cudaErrorPeerAccessAlreadyEnabled, "peer access is already enabled");
  MEMSTRATA_ERROR(cudaErrorPeerAccessNotEnabled, "peer access has not been enabled");
  MEMSTRATA_ERROR(cudaErrorNotSupported, "the stand-in does not model this call");
  MEMSTRATA_ERROR(cudaErrorSystemNotReady, "system not yet initialized");
#undef MEMSTRATA_ERROR
  return {"unrecognized error code", "unrecognized error code"};
}

}  // namespace

void require(bool condition, cudaError_t error) {
  if (!condition) throw Failure{error};
}

cudaError_t api_call(const std::function<void()>& body) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  try {
    static const auto start_error = static_cast<cudaError_t>(whole_setting("cuda_error"));
    require(start_error == cudaSuccess, start_error);
    require(!gpus().empty(), cudaErrorNoDevice);
    body();
    return cudaSuccess;
  } catch (const Failure& failure) {
    return last_error = failure.error;
  }
}

Context& context_on(int gpu) {
  if (!contexts.contains(gpu)) {
    const auto error = static_cast<cudaError_t>(whole_setting("context_error", gpu));
    require(error == cudaSuccess, error);
    const int mode = whole_setting("compute_mode", gpu);
    require(mode == cudaComputeModeDefault ||
                (mode != cudaComputeModeProhibited && processes_on(gpu).empty()),
            cudaErrorDevicesUnavailable);
    set_has_context(gpu, true);
    contexts[gpu].gpu = gpu;
  }
  Context& context = contexts[gpu];
  require(context.sticky_error == cudaSuccess, context.sticky_error);
  return context;
}

Context& current_context() { return context_on(gpu_with_ordinal(current_ordinal)); }

extern "C" {

const char* cudaGetErrorName(cudaError_t error) { return describe(error).first; }
const char* cudaGetErrorString(cudaError_t error) { return describe(error).second; }

cudaError_t cudaPeekAtLastError() {
  api_call([] {
    if (contexts.contains(gpu_with_ordinal(current_ordinal))) current_context();
  });
  return last_error;
}

cudaError_t cudaGetLastError() {
  cudaPeekAtLastError();
  return std::exchange(last_error, cudaSuccess);
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaGetDeviceCount(int* count) {
  return api_call([&] { *count = static_cast<int>(gpus().size()); });
}

cudaError_t cudaGetDevice(int* device) {
  return api_call([&] { *device = current_ordinal; });
}

// Since CUDA 12 this starts the context.
cudaError_t cudaSetDevice(int device) {
  return api_call([&] {
    const int gpu = gpu_with_ordinal(device);
    current_ordinal = device;
    if (!contexts.contains(gpu)) context_on(gpu);
  });
}

cudaError_t cudaDeviceReset() {
  return api_call([] {
    const int gpu = gpu_with_ordinal(current_ordinal);
    destroy_resources(gpu);
    contexts.erase(gpu);
    for (auto& [other, context] : contexts) context.peers.erase(gpu);
    set_has_context(gpu, false);
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return api_call([&] {
    const int gpu = gpu_with_ordinal(device);
    *prop = {};
    std::snprintf(prop->name, sizeof prop->name, "NVIDIA H100 80GB HBM3");
    const int host_number = whole_setting("host");
    prop->uuid.bytes[0] = static_cast<char>(host_number / 256);
    prop->uuid.bytes[1] = static_cast<char>(host_number);
    prop->uuid.bytes[3] = static_cast<char>(gpu);
    prop->pciDomainID = 0xffff;  // No real card tells its NUMA node at this address.
    prop->pciBusID = gpu;
    prop->major = 9;
    prop->multiProcessorCount = 132;
    prop->warpSize = 32;
    prop->totalGlobalMem = static_cast<std::size_t>(setting("memory_gib", gpu) * (1 << 30));
    prop->sharedMemPerMultiprocessor = std::size_t{228} << 10;
    prop->l2CacheSize = 50 << 20;
    prop->memoryBusWidth = memory_bus_bits;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  return api_call([&] {
    const std::map<cudaDeviceAttr, int> values = {
        {cudaDevAttrComputeMode, whole_setting("compute_mode", gpu_with_ordinal(device))},
        {cudaDevAttrClockRate, 1'980'000},
        {cudaDevAttrMemoryClockRate, memory_kilohertz},
        {cudaDevAttrSingleToDoublePrecisionPerfRatio, 2}};
    require(values.contains(attr), cudaErrorNotSupported);
    *value = values.at(attr);
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device, int peerDevice) {
  return api_call([&] {
    *canAccessPeer = can_access(gpu_with_ordinal(device), gpu_with_ordinal(peerDevice)) ? 1 : 0;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags) {
  return api_call([&] {
    const int peer = gpu_with_ordinal(peerDevice);
    Context& own = current_context();
    require(flags == 0, cudaErrorInvalidValue);
    require(can_access(own.gpu, peer), cudaErrorInvalidDevice);
    context_on(peer);
    require(own.peers.insert(peer).second, cudaErrorPeerAccessAlreadyEnabled);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice) {
  return api_call([&] {
    const int peer = gpu_with_ordinal(peerDevice);
    require(current_context().peers.erase(peer) > 0, cudaErrorPeerAccessNotEnabled);
  });
}

// Each node of a fleet needs a name of its own.
int gethostname(char* name, std::size_t len) noexcept {
  std::snprintf(name, len, "node%d", whole_setting("host"));
  return 0;
}
}

}  // namespace memstrata::stand_in
