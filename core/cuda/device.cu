#include "core/cuda/device.hpp"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <set>
#include <string_view>

#include "core/cuda/check.cuh"
#include "core/machine/gpu_facts.hpp"

namespace memstrata::cuda {
namespace {

// As nvidia-smi and NVML spell it.
std::string uuid_text(const cudaUUID_t& uuid) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
    text += {digits[byte / 16], digits[byte % 16]};
  }
  return text;
}

std::string version_text(cudaError_t (*query)(int*)) {
  int version = 0;
  check(query(&version), "to tell its version");
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

void add_peers(Device& device, int own) {
  std::vector<PeerAccess> gpus(device_count(), PeerAccess::none);
  for (int other = 0; other < std::ssize(gpus); ++other) {
    int reachable = 0;
    int mode = 0;
    if (other == own) continue;
    check(cudaDeviceCanAccessPeer(&reachable, own, other), "to find a peer");
    check(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, other), "to find a peer");
    if (reachable == 0 || mode == cudaComputeModeProhibited) continue;
    gpus[other] = mode == cudaComputeModeDefault ? PeerAccess::shared : PeerAccess::exclusive;
    device.peers.push_back(other);
  }
  device.peer = choose_peer(own, gpus);
}

std::optional<int> numa_node(const cudaDeviceProp& card) {
  char path[64];
  std::snprintf(path, sizeof(path), "/sys/bus/pci/devices/%04x:%02x:%02x.0/numa_node",
                card.pciDomainID, card.pciBusID, card.pciDeviceID);
  int node = 0;
  if (std::ifstream(path) >> node && node >= 0) return node;
  return {};
}

std::string error_text(cudaError_t status) {
  cudaGetLastError();
  return std::string(cudaGetErrorString(status)) + " (" + cudaGetErrorName(status) + ", error " +
         std::to_string(status) + ")";
}

void end_context(int ordinal, int own) {
  if (cudaSetDevice(ordinal) == cudaSuccess) cudaDeviceReset();
  cudaSetDevice(own);
}

std::set<int> lasting_contexts;

Device describe(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "to describe the device");
  // CUDA 13 has the clocks as attributes only.
  const auto hertz = [ordinal](cudaDeviceAttr attribute) -> std::optional<double> {
    int kilohertz = 0;
    check(cudaDeviceGetAttribute(&kilohertz, attribute, ordinal), "to read a clock");
    if (kilohertz <= 0) return {};
    return kilohertz * 1e3;
  };

  Device device;
  device.name = properties.name;
  device.uuid = uuid_text(properties.uuid);
  device.is_gpu = true;
  device.ordinal = ordinal;
  device.units = properties.multiProcessorCount;
  device.memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem);
  // CUDA does not tell the size of L1. Shared memory can take nearly all of it, so gives a bound.
  device.caches = {
      {1, static_cast<std::int64_t>(properties.sharedMemPerMultiprocessor), device.units},
      {2, properties.l2CacheSize, 1}};
  device.line_bytes = 128;
  device.sector_bytes = 32;
  device.warp_width = properties.warpSize;
  device.bypasses_l1 = true;
  device.shares_host_memory = properties.integrated != 0;
  device.concurrent_managed_access = properties.concurrentManagedAccess != 0;
  device.pageable_access = properties.pageableMemoryAccess != 0;
  device.has_memory_pools = properties.memoryPoolsSupported != 0;
  add_peers(device, ordinal);
  device.numa_node = numa_node(properties);
  device.clock_hz = hertz(cudaDevAttrClockRate);
  device.memory_clock_hz = hertz(cudaDevAttrMemoryClockRate);
  if (device.memory_clock_hz && properties.memoryBusWidth > 0) {
    // Two transfers a clock.
    device.peak_bytes_per_second = 2 * *device.memory_clock_hz * properties.memoryBusWidth / 8;
  }
  int ratio = 0;
  check(cudaDeviceGetAttribute(&ratio, cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal),
        "to describe the device");
  add_nvidia_throughput(device, 10 * properties.major + properties.minor, ratio);
  return device;
}

}  // namespace

int device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

std::optional<std::string> start_error(bool address_space_is_limited) {
  int number = 0;
  const cudaError_t status = cudaGetDeviceCount(&number);
  if (status == cudaSuccess) return {};
  const bool has_driver =
      status != cudaErrorStubLibrary && cudaDriverGetVersion(&number) == cudaSuccess && number > 0;
  // A list that names a GPU twice makes the device invalid.
  const bool is_hidden = std::getenv("CUDA_VISIBLE_DEVICES") != nullptr &&
                         (status == cudaErrorNoDevice || status == cudaErrorInvalidDevice);
  const bool is_of_system =
      status == cudaErrorSystemNotReady || status == cudaErrorSystemDriverMismatch;
  std::string text = error_text(status);
  if (!has_driver || is_hidden || (address_space_is_limited && !is_of_system)) return {};
  return text;
}

std::optional<std::string> context_error(int ordinal) {
  const cudaError_t status = cudaSetDevice(ordinal);
  std::string text = error_text(status);
  const bool is_taken =
      status == cudaErrorDevicesUnavailable || status == cudaErrorMemoryAllocation;
  if (status == cudaSuccess || status == cudaErrorInvalidDevice || is_taken) return {};
  return text;
}

int current_device() {
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "to name the current device");
  return ordinal;
}

void select_device(int ordinal) { check(cudaSetDevice(ordinal), "to select the device"); }

Device describe_device() {
  Device device = describe(current_device());
  device.free_bytes = free_bytes();
  return device;
}

std::vector<Device> describe_other_devices() {
  std::vector<Device> others;
  for (int ordinal = 0; ordinal < device_count(); ++ordinal) {
    if (ordinal != current_device()) others.push_back(describe(ordinal));
  }
  return others;
}

std::shared_ptr<void> open_device(int ordinal, bool lasting) {
  const int own = current_device();
  const OnDevice there(ordinal);
  int mode = 0;
  check(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, ordinal), "to use the other GPU");
  if (ordinal == own) return nullptr;
  if (lasting && mode == cudaComputeModeDefault) lasting_contexts.insert(ordinal);
  if (lasting_contexts.contains(ordinal)) return nullptr;
  return {nullptr, [own, ordinal](void*) { end_context(ordinal, own); }};
}

void close_other_devices() {
  for (const int ordinal : lasting_contexts) end_context(ordinal, current_device());
  lasting_contexts.clear();
}

// This starts a context there, so it is what finds that another process holds the GPU.
OnDevice::OnDevice(int ordinal) : previous_(current_device()) {
  const cudaError_t status = cudaSetDevice(ordinal);
  if (status != cudaSuccess) cudaSetDevice(previous_);
  check(status, "to use the other GPU");
}

OnDevice::~OnDevice() { cudaSetDevice(previous_); }

std::int64_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "to tell the free memory");
  return static_cast<std::int64_t>(free);
}

void check_launches() { check(cudaGetLastError(), "to launch a kernel"); }

void synchronize() {
  check_launches();
  check(cudaDeviceSynchronize(), "while the device ran");
}

std::string runtime_version() { return version_text(cudaRuntimeGetVersion); }

std::string driver_version() { return version_text(cudaDriverGetVersion); }

FetchGranularity::FetchGranularity(std::size_t bytes) {
  check(cudaDeviceGetLimit(&previous_, cudaLimitMaxL2FetchGranularity), "to read the fetch size");
  check(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, bytes), "to set the fetch size");
}

// A failure here stays the last error, which the next check_launches reports.
FetchGranularity::~FetchGranularity() {
  cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, previous_);
}

}  // namespace memstrata::cuda
