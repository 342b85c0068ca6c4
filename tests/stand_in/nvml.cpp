// Stands in for the functions of NVML that memstrata calls. The layouts and numbers are nvml.h's,
// which a build need not have.

#include <algorithm>
#include <array>
#include <cstdio>
#include <span>

#include "tests/stand_in/node.hpp"

namespace memstrata::stand_in {
namespace {

enum NvmlStatus { nvml_success, invalid_argument = 2, not_supported, not_found = 6, too_small };

struct FieldValue {
  unsigned field, scope;
  long long timestamp, latency;
  int type, status;
  unsigned long long value;
};

struct ProcessInfo {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance, compute_instance;
};

struct PciInfo {
  std::array<char, 16> legacy_text;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> text;
};

// A handle points to the entry of its GPU.
std::array<char, 64> handles;
int gpu_of(const void* handle) {
  return static_cast<int>(static_cast<const char*>(handle) - handles.data());
}

template <class Result, class Value>
int answer(void* result, Value value) {
  *static_cast<Result*>(result) = static_cast<Result>(value);
  return nvml_success;
}

int tell(void* result, const char* name, const void* handle, double scale = 1) {
  return answer<unsigned>(result, scale * setting(name, gpu_of(handle)));
}

int link_status(const void* handle, unsigned link) {
  const auto links = static_cast<unsigned>(setting("nvlinks", gpu_of(handle)));
  return links == 0 ? not_supported : link < links ? nvml_success : invalid_argument;
}

std::optional<double> field_value(int gpu, unsigned field, unsigned scope) {
  enum : unsigned { memory_temperature = 82, link_speed = 90, link_count, instant_power = 186 };
  if (field == memory_temperature) return setting("memory_celsius", gpu);
  if (field == link_count) return setting("nvlinks", gpu);
  if (field == link_speed && setting("nvlinks", gpu) > 0) return nvlink_megabytes_per_second;
  if (field == instant_power && setting("in_module", gpu) != 0) return scope == 1 ? 3e5 : 2e5;
  return {};
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return nvml_success; }
int nvmlShutdown() { return nvml_success; }

int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  std::snprintf(text, size, "580.1");
  return nvml_success;
}

int nvmlDeviceGetCount_v2(unsigned* count) { return answer<unsigned>(count, setting("gpus")); }

int nvmlDeviceGetHandleByUUID(const char* uuid, void** handle) {
  for (int gpu = 0; gpu < whole_setting("gpus"); ++gpu) {
    if (uuid_of(gpu) == uuid) return answer<void*>(static_cast<void*>(handle), &handles.at(gpu));
  }
  return not_found;
}

int nvmlDeviceGetFieldValues(void* handle, int count, void* values) {
  for (FieldValue& field : std::span(static_cast<FieldValue*>(values), count)) {
    const auto value = field_value(gpu_of(handle), field.field, field.scope);
    field.status = value ? nvml_success : not_supported;
    field.value = static_cast<unsigned>(value.value_or(0));
  }
  return nvml_success;
}

int nvmlDeviceGetTotalEnergyConsumption(void* /*handle*/, unsigned long long* millijoules) {
  return answer<unsigned long long>(millijoules, 2500);
}

int nvmlDeviceGetTemperature(void* handle, int /*sensor*/, unsigned* celsius) {
  return tell(celsius, "celsius", handle);
}

int nvmlDeviceGetClockInfo(void* handle, int /*clock*/, unsigned* megahertz) {
  return tell(megahertz, "clock_mhz", handle);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void* handle, unsigned long long* reasons) {
  return answer<unsigned long long>(reasons, setting("throttle_reasons", gpu_of(handle)));
}

int nvmlDeviceGetEnforcedPowerLimit(void* handle, unsigned* milliwatts) {
  return tell(milliwatts, "power_limit", handle, 1000);
}

int nvmlDeviceGetPowerManagementDefaultLimit(void* /*handle*/, unsigned* milliwatts) {
  return answer<unsigned>(milliwatts, 700'000);
}

int nvmlDeviceGetTotalEccErrors(void* handle, int uncorrected, int aggregate,
                                unsigned long long* count) {
  const int gpu = gpu_of(handle);
  const std::string name = uncorrected != 0 ? "ecc_uncorrected" : "ecc_corrected";
  const double in_run = setting(name + "_per_copy", gpu) * activity_on(gpu).copies;
  const double earlier = aggregate != 0 ? setting("earlier_" + name, gpu) : 0;
  return answer<unsigned long long>(count, earlier + setting(name, gpu) + in_run);
}

int nvmlDeviceGetMemoryErrorCounter(void* handle, int uncorrected, int aggregate, int location,
                                    unsigned long long* count) {
  constexpr int sram = 7;
  const bool is_modelled = uncorrected != 0 && aggregate != 0 && location == sram;
  return answer<unsigned long long>(
      count, is_modelled ? setting("earlier_ecc_uncorrected_sram", gpu_of(handle)) : 0);
}

int nvmlDeviceGetRemappedRows(void* handle, unsigned* corrected, unsigned* uncorrected,
                              unsigned* pending, unsigned* failed) {
  tell(corrected, "remapped_corrected", handle);
  tell(uncorrected, "remapped_uncorrected", handle);
  tell(pending, "remap_pending", handle);
  return tell(failed, "remap_failed", handle);
}

int nvmlDeviceGetComputeRunningProcesses_v3(void* handle, unsigned* count, void* list) {
  std::vector<unsigned> processes = processes_on(gpu_of(handle));
  // A container shows one number for all the processes that it hides.
  if (!processes.empty()) processes.push_back(processes.front());
  const bool fits = processes.size() <= *count;
  *count = processes.size();
  if (!fits) return too_small;
  std::ranges::transform(processes, static_cast<ProcessInfo*>(list),
                         [](unsigned pid) { return ProcessInfo{.pid = pid}; });
  return nvml_success;
}

int nvmlDeviceGetMaxPcieLinkGeneration(void* /*handle*/, unsigned* generation) {
  return answer<unsigned>(generation, 5);
}

int nvmlDeviceGetMaxPcieLinkWidth(void* handle, unsigned* width) {
  return tell(width, "max_link_width", handle);
}

int nvmlDeviceGetCurrPcieLinkGeneration(void* handle, unsigned* generation) {
  if (!activity_on(gpu_of(handle)).woke_link) return answer<unsigned>(generation, 1);
  return tell(generation, "link_generation", handle);
}

int nvmlDeviceGetCurrPcieLinkWidth(void* handle, unsigned* width) {
  return tell(width, "link_width", handle);
}

int nvmlDeviceGetPcieReplayCounter(void* handle, unsigned* count) {
  return tell(count, "pcie_replays", handle);
}

int nvmlDeviceGetPciInfo_v3(void* handle, void* info) {
  return answer<PciInfo>(info, PciInfo{.bus = static_cast<unsigned>(gpu_of(handle))});
}

int nvmlDeviceGetTopologyCommonAncestor(void* first, void* second, int* level) {
  enum : int { single_switch = 10, numa_node = 40, system = 50 };
  const int a = gpu_of(first);
  const int b = gpu_of(second);
  if (switch_of(a) == switch_of(b)) return answer<int>(level, single_switch);
  return answer<int>(level, socket_of(a) == socket_of(b) ? numa_node : system);
}

int nvmlDeviceGetNvLinkState(void* handle, unsigned link, int* is_active) {
  if (const int status = link_status(handle, link)) return status;
  const int gpu = gpu_of(handle);
  return answer<int>(is_active, link < setting("nvlinks", gpu) - setting("nvlinks_down", gpu));
}

int nvmlDeviceGetNvLinkRemoteDeviceType(void* handle, unsigned link, int* type) {
  enum : int { gpu, nvswitch = 2 };
  if (const int status = link_status(handle, link)) return status;
  return answer<int>(type, nvlink_end(gpu_of(handle), static_cast<int>(link)) ? gpu : nvswitch);
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(void* handle, unsigned link, void* info) {
  constexpr int bus_of_switch = 255;
  if (const int status = link_status(handle, link)) return status;
  const int bus = nvlink_end(gpu_of(handle), static_cast<int>(link)).value_or(bus_of_switch);
  return answer<PciInfo>(info, PciInfo{.bus = static_cast<unsigned>(bus)});
}
}

}  // namespace memstrata::stand_in
